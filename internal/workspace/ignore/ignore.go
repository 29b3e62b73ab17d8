// Package ignore tells what git would ignore, given the content of .gitignore files. It reads no file.
//
// Matching is by bytes and tells case apart, as git does on Linux, so that a workspace has the same
// files everywhere. A "**" that shares its segment with other text is a plain "*", as git's manual
// says, although git itself may let "a**/b" span folders.
//
// The matcher of go-git (v5.19) is not used because its answers differ from git's for "[!a]", for
// POSIX classes and for "a/**/b/c" against a/b/x/b/c, and because it takes tens of microseconds per
// file with a .gitignore of 200 lines.
package ignore

import (
	"math/bits"
	"slices"
	"strings"
)

// Rules is a chain of .gitignore files, from a folder up to the workspace's root. It never changes,
// so it is safe for concurrent use. A nil *Rules ignores nothing.
type Rules struct {
	parent *Rules
	dir    string
	blocks []block // in the order written
}

// A block holds up to 64 rules, and for each byte the set of those that can match a name which starts
// with it, ends with it, or is in a folder that ends with it. Intersecting the three sets leaves few
// rules to try, however long the file is.
type block struct {
	rules               []rule
	first, last, folder [256]uint64
}

// With returns the rules extended by the .gitignore of dir, which overrides those added before it.
// The folder is relative to the workspace and written with "/"; the root is "".
func (r *Rules) With(dir string, gitignore []byte) *Rules {
	rules := parse(string(gitignore))
	if len(rules) == 0 {
		return r
	}
	blocks := make([]block, 0, (len(rules)+63)/64)
	for chunk := range slices.Chunk(rules, 64) {
		b := block{rules: chunk}
		for i := range chunk {
			first, last := chunk[i].name.ends()
			for c := range first.all {
				b.first[c] |= 1 << i
			}
			for c := range last.all {
				b.last[c] |= 1 << i
			}
			for c := range chunk[i].folderEnds().all {
				b.folder[c] |= 1 << i
			}
		}
		blocks = append(blocks, b)
	}
	return &Rules{parent: r, dir: dir, blocks: blocks}
}

// Ignores reports whether the entry name of the folder dir is ignored, given that dir itself is not.
// A link is no folder, whatever it leads to. Ignores does not allocate.
func (r *Rules) Ignores(dir, name string, isDir bool) bool {
	if name == "" {
		return false
	}
	for ; r != nil; r = r.parent {
		below, ok := relative(r.dir, dir)
		if !ok {
			continue
		}
		if rule := r.lastMatch(below, name, isDir); rule != nil {
			return !rule.negated
		}
	}
	return false
}

func (r *Rules) lastMatch(dir, name string, isDir bool) *rule {
	folderEnd := byte(noFolder)
	if dir != "" {
		folderEnd = dir[len(dir)-1]
	}
	for i := range slices.Backward(r.blocks) {
		b := &r.blocks[i]
		for candidates := b.first[name[0]] & b.last[name[len(name)-1]] & b.folder[folderEnd]; candidates != 0; {
			j := bits.Len64(candidates) - 1
			if b.rules[j].matches(dir, name, isDir) {
				return &b.rules[j]
			}
			candidates &^= 1 << j
		}
	}
	return nil
}

// relative returns the path from base to dir, if dir is base or lies under it.
func relative(base, dir string) (string, bool) {
	rest, ok := strings.CutPrefix(dir, base)
	if !ok || base == "" || rest == "" {
		return rest, ok
	}
	return strings.CutPrefix(rest, "/")
}

// A rule is one line of a .gitignore.
type rule struct {
	name glob
	// folders has to match the way from the .gitignore to the entry, unless anywhere is set.
	// A nil element stands for any number of folders.
	folders  []*glob
	anywhere bool

	negated, onlyFolders bool
}

// parse drops the lines that can match nothing, which is what git makes of malformed ones.
func parse(gitignore string) []rule {
	var rules []rule
	for line := range strings.SplitSeq(strings.TrimPrefix(gitignore, "\ufeff"), "\n") {
		line, _, _ = strings.Cut(strings.TrimSuffix(line, "\r"), "\x00")
		if line == "" || line[0] == '#' {
			continue
		}
		if r, ok := parseRule(trimSpaces(line)); ok {
			rules = append(rules, r)
		}
	}
	return rules
}

// trimSpaces removes trailing spaces, but not one that is escaped.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	return line[:min(len(trimmed)+backslashes%2, len(line))]
}

func parseRule(pattern string) (r rule, ok bool) {
	pattern, r.negated = strings.CutPrefix(pattern, "!")
	pattern, r.onlyFolders = strings.CutSuffix(pattern, "/")
	r.anywhere = !strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(pattern, "/")
	for {
		g, rest, ok := parseGlob(pattern)
		if !ok {
			return r, false
		}
		written := pattern[:len(pattern)-len(rest)]
		if len(written) > 1 && strings.Trim(written, "*") == "" {
			r.folders = append(r.folders, nil)
			// Only "**/" can stand for nothing. Before the end or an escaped slash it is "**/*".
			if strings.HasPrefix(rest, "/") {
				pattern = rest[1:]
				continue
			}
		}
		if rest == "" {
			r.name = g
			r.anywhere = r.anywhere || len(r.folders) == 1 && r.folders[0] == nil
			return r, true
		}
		r.folders = append(r.folders, &g)
		_, pattern, _ = strings.Cut(rest, "/")
	}
}

// noFolder stands for the last byte of the empty path.
const noFolder = '/'

// folderEnds returns the bytes that the way to a matching entry can end with.
func (r *rule) folderEnds() byteSet {
	switch n := len(r.folders); {
	case r.anywhere || n > 0 && r.folders[n-1] == nil:
		return byteSet{}.inverse()
	case n == 0:
		return only(noFolder)
	default:
		_, last := r.folders[n-1].ends()
		return last
	}
}

func (r *rule) matches(dir, name string, isDir bool) bool {
	return (isDir || !r.onlyFolders) && r.name.matches(name) && (r.anywhere || matchFolders(r.folders, dir))
}

// matchFolders goes back only to the latest "**" on a mismatch. Whatever an earlier one could take
// in addition, the latest can take too, so the time is at most the product of the two lengths.
func matchFolders(pattern []*glob, dir string) bool {
	at, retry, retryDir := 0, -1, ""
	for dir != "" {
		folder, rest, _ := strings.Cut(dir, "/")
		switch {
		case at < len(pattern) && pattern[at] == nil:
			at++
			retry, retryDir = at, dir
		case at < len(pattern) && pattern[at].matches(folder):
			at, dir = at+1, rest
		case retry >= 0:
			_, retryDir, _ = strings.Cut(retryDir, "/")
			at, dir = retry, retryDir
		default:
			return false
		}
	}
	for at < len(pattern) && pattern[at] == nil {
		at++
	}
	return at == len(pattern)
}
