package engine_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// sandbox is a random workspace on disk, and the edits to it.
type sandbox struct {
	dice
	t     *testing.T
	root  string
	kinds []checkKind
	// now is how things stand before an edit, and past how they stood before each earlier one.
	now  moment
	past []moment
}

type moment struct {
	tree        tree
	checks      []modelCheck
	commitments string
}

func (s *sandbox) abs(p string) string { return filepath.Join(s.root, p) }

// put replaces whatever is at p.
func (s *sandbox) put(p string, n node) {
	check(os.RemoveAll(s.abs(p)))
	check(os.MkdirAll(filepath.Dir(s.abs(p)), 0o755))
	switch n.kind {
	case fs.ModeDir:
		check(os.Mkdir(s.abs(p), 0o755))
	case fs.ModeSymlink:
		check(os.Symlink(n.text, s.abs(p)))
	default:
		check(os.WriteFile(s.abs(p), []byte(n.text), fileMode(n.exec)))
	}
}

func fileMode(exec bool) fs.FileMode {
	if exec {
		return 0o755
	}
	return 0o644
}

// write saves a file in one of the ways that editors and tools do, and says which.
func (s *sandbox) write(p, text string) string {
	info, err := os.Lstat(s.abs(p))
	how := "create"
	switch {
	case err != nil || !info.Mode().IsRegular():
		s.put(p, node{text: text})
	case s.oneIn(3):
		how = "save by rename"
		check(os.WriteFile(s.abs(p+"~"), []byte(text), info.Mode()))
		check(os.Rename(s.abs(p+"~"), s.abs(p)))
	default:
		how = "overwrite"
		check(os.WriteFile(s.abs(p), []byte(text), 0))
	}
	if how != "create" && s.oneIn(2) {
		how += ", keeping the time of"
		check(os.Chtimes(s.abs(p), time.Time{}, info.ModTime()))
	}
	if len(text) > 100 {
		return how + " " + p
	}
	return fmt.Sprintf("%s %s: %q", how, p, text)
}

// existing returns one of the paths that is there, if any is.
func (s *sandbox) existing(paths ...[]string) (string, bool) {
	there := slices.DeleteFunc(slices.Concat(paths...), func(p string) bool { return !s.now.tree.has(p) })
	if len(there) == 0 {
		return "", false
	}
	return s.aim(there), true
}

// aim picks a path, more often than not one that the config names.
func (s *sandbox) aim(paths []string) string {
	named := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !strings.Contains(s.now.tree["revalidate.toml"].text, p) })
	if len(named) > 0 && !s.oneIn(3) {
		paths = named
	}
	return pick(s.dice, paths)
}

func (s *sandbox) word() string {
	if s.oneIn(2) {
		return pick(s.dice, words[:3]) // so that most checks pass, and those that need them run
	}
	return pick(s.dice, words)
}

func (s *sandbox) populate() {
	for _, p := range filePaths {
		if !s.oneIn(4) {
			s.put(p, node{text: s.word() + "\n"})
		}
	}
	values := map[string]string{}
	for i, doc := range docPaths {
		var sections []section
		for _, heading := range headings[i:] {
			sections, values[heading] = append(sections, section{heading, s.word()}), s.word()
		}
		s.writeSections(doc, sections)
	}
	s.writeData(values)
	s.relink()
	s.relinkFolder()
	s.repoint()
	s.changeIgnoreRules()
	s.changeVariable()
	for i := range 2 + s.IntN(3) {
		s.now.checks = append(s.now.checks, s.newCheck(i))
	}
	s.newCommitments()
	s.writeConfig()
}

// edits return what they did, or "" if they found nothing to do it to.
var edits = []func(*sandbox) string{
	(*sandbox).change, (*sandbox).change, (*sandbox).change, (*sandbox).change, (*sandbox).change,
	(*sandbox).remove, (*sandbox).rename, (*sandbox).chmod, (*sandbox).touch, (*sandbox).undo, (*sandbox).undo, (*sandbox).rarely,
	(*sandbox).relink, (*sandbox).relinkFolder, (*sandbox).repoint, (*sandbox).changeIgnoreRules, (*sandbox).changeVariable,
	(*sandbox).changeSection, (*sandbox).moveSection, (*sandbox).changeData, (*sandbox).spoilOutput, (*sandbox).changeConfig,
}

func (s *sandbox) edit() string {
	before := s.now
	for {
		if did := pick(s.dice, edits)(s); did != "" {
			s.past = append(s.past, before)
			return did
		}
	}
}

func (s *sandbox) change() string { return s.write(s.aim(filePaths), s.word()+"\n") }

func (s *sandbox) remove() string {
	p, ok := s.existing(filePaths, filePaths, []string{folderLink, pointerPath, ".gitignore", docPaths[1], "src/old", "pkg/q"})
	if !ok {
		return ""
	}
	check(os.RemoveAll(s.abs(p)))
	return "remove " + p
}

func (s *sandbox) rename() string {
	from, ok := s.existing(plainPaths)
	to := s.aim(filePaths)
	if !ok || from == to {
		return ""
	}
	check(os.MkdirAll(filepath.Dir(s.abs(to)), 0o755))
	check(os.Rename(s.abs(from), s.abs(to)))
	return "rename " + from + " to " + to
}

func (s *sandbox) chmod() string {
	p, ok := s.existing(plainPaths, docPaths)
	if !ok {
		return ""
	}
	check(os.Chmod(s.abs(p), fileMode(!s.now.tree[p].exec)))
	return "flip the executable bit of " + p
}

func (s *sandbox) touch() string {
	when := time.Now().Add(time.Duration(s.IntN(3)-1) * time.Hour)
	for p, n := range s.now.tree {
		if n.kind != fs.ModeSymlink {
			check(os.Chtimes(s.abs(p), when, when))
		}
	}
	return "touch everything"
}

// undo goes back one edit or, like a switch of branch, many.
func (s *sandbox) undo() string {
	if len(s.past) == 0 {
		return ""
	}
	steps := pick(s.dice, []int{1, 1 + s.IntN(len(s.past))})
	s.restore(s.now.tree, s.past[len(s.past)-steps])
	return fmt.Sprintf("undo %d edits", steps)
}

func (s *sandbox) restore(from tree, to moment) {
	for p := range from {
		if !to.tree.has(p) {
			check(os.RemoveAll(s.abs(p)))
		}
	}
	for _, p := range to.tree.paths() {
		if !from.has(p) || from[p] != to.tree[p] {
			s.put(p, to.tree[p])
		}
	}
	s.now = to
}

func (s *sandbox) rarely() string {
	switch s.IntN(3) {
	case 0:
		s.restore(nil, s.now)
		return "write everything afresh"
	case 1:
		n := pick(s.dice, []node{{kind: fs.ModeDir}, {text: "aaa\n"}})
		s.put(shifterPath, n)
		return fmt.Sprintf("make %s a %v", shifterPath, n.kind)
	}
	// The two folders trade places, and no file in them gets a new stamp.
	if !s.now.tree.has("pkg/p") || !s.now.tree.has("pkg/q") {
		return ""
	}
	for _, move := range [][2]string{{"pkg/p", "pkg/r"}, {"pkg/q", "pkg/p"}, {"pkg/r", "pkg/q"}} {
		check(os.Rename(s.abs(move[0]), s.abs(move[1])))
	}
	return "swap pkg/p and pkg/q"
}

func (s *sandbox) relink() string {
	p := pick(s.dice, linkPaths)
	target := filepath.ToSlash(must(filepath.Rel(path.Dir(p), pick(s.dice, plainPaths))))
	s.put(p, node{kind: fs.ModeSymlink, text: target})
	return "link " + p + " to " + target
}

func (s *sandbox) relinkFolder() string {
	target := pick(s.dice, []string{"pkg/p", "pkg/q"})
	s.put(folderLink, node{kind: fs.ModeSymlink, text: target})
	return "link " + folderLink + " to " + target
}

func (s *sandbox) repoint() string { return s.write(pointerPath, pick(s.dice, reachablePaths)+"\n") }

func (s *sandbox) changeIgnoreRules() string {
	rules := slices.DeleteFunc(slices.Clone(ignoreRules), func(string) bool { return s.oneIn(2) })
	return s.write(".gitignore", strings.Join(rules, "\n")+"\n")
}

func (s *sandbox) changeVariable() string {
	name, value := pick(s.dice, []string{declaredVariable, declaredVariable, otherVariable}), pick(s.dice, []string{"aaa", "bad", "", "unset"})
	if s.t.Setenv(name, value); value == "unset" {
		check(os.Unsetenv(name))
	}
	return name + "=" + value
}

func (s *sandbox) writeSections(doc string, sections []section) string {
	var b strings.Builder
	for _, section := range sections {
		fmt.Fprintf(&b, "## %s\n\n%s\n\n", section.heading, section.word)
	}
	if s.oneIn(4) {
		return s.write(doc, strings.ReplaceAll(b.String(), "\n", "\r\n"))
	}
	return s.write(doc, b.String())
}

// withSection puts a section somewhere in a document, in place of any that has its heading.
func (s *sandbox) withSection(doc string, added section) string {
	sections := slices.DeleteFunc(s.now.tree.sections(doc), func(old section) bool { return old.heading == added.heading })
	return s.writeSections(doc, slices.Insert(sections, s.IntN(len(sections)+1), added))
}

func (s *sandbox) changeSection() string {
	return s.withSection(pick(s.dice, docPaths), section{pick(s.dice, headings), s.word()})
}

func (s *sandbox) moveSection() string {
	from, to := pick(s.dice, docPaths), pick(s.dice, docPaths)
	sections := s.now.tree.sections(from)
	if len(sections) < 2 {
		return ""
	}
	i := s.IntN(len(sections))
	did := "move a section: " + s.withSection(to, sections[i])
	if from != to {
		did += "; " + s.writeSections(from, slices.Delete(sections, i, i+1))
	}
	return did
}

// writeData lays the values out in a new way each time.
func (s *sandbox) writeData(values map[string]string) string {
	var members []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		members = slices.Insert(members, s.IntN(len(members)+1), fmt.Sprintf("%q:%q", key, values[key]))
	}
	space := pick(s.dice, []string{"", "\n  "})
	return s.write(dataPath, "{"+space+strings.Join(members, ","+space)+"}\n")
}

func (s *sandbox) changeData() string {
	values, key := s.now.tree.data(), pick(s.dice, headings)
	if values[key] = s.word(); s.oneIn(8) {
		delete(values, key)
	}
	return s.writeData(values)
}

func (s *sandbox) spoilOutput() string {
	p, ok := s.existing(slices.DeleteFunc(s.now.tree.paths(), func(p string) bool { return path.Ext(p) != ".out" }))
	switch {
	case !ok:
		return ""
	case s.oneIn(2):
		return s.write(p, s.word()+"\n")
	}
	check(os.Remove(s.abs(p)))
	return "remove " + p
}

func (s *sandbox) newCheck(i int) modelCheck {
	name, earlier := fmt.Sprint("c", i), s.now.checks[:i]
	c := pick(s.dice, s.kinds)(s.dice, name, earlier)
	if c.name = name; i > 0 && len(c.needs) == 0 && s.oneIn(4) {
		c.needs = []string{pick(s.dice, earlier).name}
	}
	return c
}

func (s *sandbox) newCommitments() {
	s.now.commitments = ""
	for i, c := range s.now.checks {
		// Most are about something that their check names, or nearly all would be uncovered.
		subjects := slices.Concat(filePaths, []string{"guide.md", "guide.md#one", "guide.md#two", "notes.md#two", dataPath + "#/one", "src/*.txt", "pkg/q", "pkg/*/x.txt"})
		named := slices.DeleteFunc(slices.Clone(subjects), func(p string) bool { return !strings.Contains(c.definition(), p) })
		if len(named) > 0 && !s.oneIn(4) {
			subjects = named
		}
		backing := []string{c.name}
		if s.oneIn(3) {
			backing = slices.Compact(append(backing, pick(s.dice, s.now.checks).name))
		}
		s.now.commitments += fmt.Sprintf("[commitments.k%d]\nstatement = \"It holds.\"\nabout = %s\nchecks = %s\n", i, tomlList(pick(s.dice, subjects)), tomlList(backing...))
	}
}

func (s *sandbox) changeConfig() string {
	i, did := s.IntN(len(s.now.checks)), ""
	s.now.checks = slices.Clone(s.now.checks)
	switch c := &s.now.checks[i]; s.IntN(4) {
	case 0:
		*c, did = s.newCheck(i), "replace "+c.name
	case 1:
		c.salt, did = 1-c.salt, "change the command of "+c.name
	case 2:
		c.schedule = pick(s.dice, []string{"", `timeout = "5m"`, `tags = ["quick"]`, `lock = "one"`})
		did = "reschedule " + c.name
	default:
		s.newCommitments()
		did = "change the commitments"
	}
	s.writeConfig()
	return did
}

func (s *sandbox) writeConfig() {
	tables := []string{s.now.commitments}
	for _, c := range s.now.checks {
		tables = slices.Insert(tables, s.IntN(len(tables)+1), c.toml())
	}
	s.write("revalidate.toml", strings.Join(tables, "\n"))
}
