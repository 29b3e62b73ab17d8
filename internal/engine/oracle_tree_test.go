package engine_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The paths that workspaces are made of. They are few, so that edits keep meeting checks.
var (
	plainPaths = []string{
		"top.txt", "src/x.txt", "src/y.txt", "src/z.log", "src/old/x.txt",
		"pkg/p/x.txt", "pkg/p/-a b.txt", "pkg/p/z.log", "pkg/q/x.txt", "pkg/q/é.txt",
	}
	linkPaths   = []string{"src/l.txt", "pkg/q/l.txt"} // each is a file, or a link to a plain path
	filePaths   = slices.Concat(plainPaths, linkPaths)
	docPaths    = []string{"guide.md", "notes.md"}
	headings    = []string{"one", "two", "three"}
	ignoreRules = []string{"*.log", "/src/y.txt", "old/", "*.out"}
	// words all have one length. A check fails if it reads "bad".
	words = []string{"aaa", "bbb", "ccc", "bad"}
)

const (
	folderLink  = "cur"         // leads to a folder in pkg
	pointerPath = "pointer"     // holds the path of another file
	shifterPath = "pkg/p/thing" // a file or a folder
	dataPath    = "data.json"
)

type node struct {
	kind fs.FileMode // 0 for a regular file
	text string      // the content, or a link's target
	exec bool
}

// tree is the oracle's own picture of a workspace. It shares no code with the product.
type tree map[string]node

func readTree(root string) tree {
	t := tree{}
	check(filepath.WalkDir(root, func(abs string, d fs.DirEntry, err error) error {
		if err != nil || abs == root {
			return err
		}
		n := node{kind: d.Type()}
		switch {
		case d.Name() == ".revalidate":
			return fs.SkipDir
		case n.kind == fs.ModeSymlink:
			n.text = must(os.Readlink(abs))
		case n.kind == 0:
			n.text, n.exec = string(must(os.ReadFile(abs))), must(d.Info()).Mode()&0o100 != 0
		}
		t[filepath.ToSlash(abs[len(root)+1:])] = n
		return nil
	}))
	return t
}

func (t tree) paths() []string { return slices.Sorted(maps.Keys(t)) }

func (t tree) has(p string) bool {
	_, ok := t[p]
	return ok
}

// physical resolves the link to a folder, if p goes through it.
func (t tree) physical(p string) string {
	if rest, ok := strings.CutPrefix(p, folderLink+"/"); ok && t.has(folderLink) {
		return t[folderLink].text + "/" + rest
	}
	return p
}

// final returns the path that opening p opens.
func (t tree) final(p string) string {
	if p = t.physical(p); t[p].kind == fs.ModeSymlink {
		return path.Join(path.Dir(p), t[p].text)
	}
	return p
}

func (t tree) text(p string) string { return strings.TrimSpace(t[t.final(p)].text) }

func (t tree) anyBad(paths ...string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return t.text(p) == "bad" })
}

// file describes all that counts about a whole file.
func (t tree) file(p string) string {
	return fmt.Sprintf("%s=%v %v %v %v;", p, t.has(t.physical(p)), t[t.physical(p)], t.has(t.final(p)), t[t.final(p)])
}

// way describes the folders on the way to p, which a trace may count when p is missing.
func (t tree) way(p string) string {
	return fmt.Sprint(p, t.folders(t.physical(p)), t.folders(t.final(p)))
}

func (t tree) folders(p string) (there []bool) {
	for p = path.Dir(p); p != "."; p = path.Dir(p) {
		there = append(there, t.has(p))
	}
	return there
}

func (t tree) ignored(p string) bool {
	on := func(rule string) bool { return slices.Contains(strings.Fields(t[".gitignore"].text), rule) }
	return on("*"+path.Ext(p)) || on("/"+p) || on("old/") && strings.HasPrefix(p+"/", "src/old/")
}

// glob returns the files that a pattern matches, less those that the exclusion does.
func (t tree) glob(pattern, exclusion string) []string {
	base, _ := doublestar.SplitPattern(pattern)
	var found []string
	for p, n := range t {
		names := []string{p}
		if rest, ok := strings.CutPrefix(p, t[folderLink].text+"/"); ok {
			names = append(names, folderLink+"/"+rest)
		}
		for _, name := range names {
			if n.kind != fs.ModeDir && globMatches(pattern, exclusion, name) && (!t.ignored(name) || t.ignored(base)) {
				found = append(found, name)
			}
		}
	}
	slices.Sort(found)
	return found
}

func globMatches(pattern, exclusion, p string) bool {
	return doublestar.MatchUnvalidated(pattern, p) && !doublestar.MatchUnvalidated(exclusion, p)
}

func (t tree) files(paths []string) string {
	var b strings.Builder
	for _, p := range paths {
		b.WriteString(t.file(p))
	}
	return b.String()
}

// listing describes the names and types in a folder, less ignored entries that none of the read paths leads to.
func (t tree) listing(dir string, read []string) string {
	entries := []string{fmt.Sprint(t.has(dir))}
	for _, p := range t.paths() {
		opened := slices.ContainsFunc(read, func(name string) bool { return t.final(name) == p })
		if path.Dir(p) == dir && (!t.ignored(p) || t.ignored(dir) || opened) {
			entries = append(entries, p, t[p].kind.String())
		}
	}
	return strings.Join(entries, ",")
}

type section struct{ heading, word string }

func (t tree) sections(doc string) []section {
	var all []section
	for fields := range slices.Chunk(strings.Fields(t[doc].text), 3) {
		all = append(all, section{fields[1], fields[2]})
	}
	return all
}

func (t tree) data() map[string]string {
	values := map[string]string{}
	if t.has(dataPath) {
		check(json.Unmarshal([]byte(t[dataPath].text), &values))
	}
	return values
}

// check and must are for the oracle's own file operations, whose failure says nothing of the product.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
