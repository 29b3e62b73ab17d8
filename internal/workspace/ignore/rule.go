package ignore

import "strings"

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
