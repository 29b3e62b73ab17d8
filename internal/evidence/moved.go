package evidence

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/testcode"
	"revalidate/internal/testindex"
)

// movedFile is a Rust file that was moved, merged into another or deleted. Its old tests run
// as a module within its successor, the file that has most of its code now, so that they can use what is private there.
type movedFile struct{ file, successor string }

// moduleFolder returns the folder that has the files of the modules which a Rust file declares.
func moduleFolder(file string) string {
	if slices.Contains([]string{"mod.rs", "lib.rs", "main.rs"}, path.Base(file)) {
		return path.Dir(file)
	}
	return strings.TrimSuffix(file, ".rs")
}

// wasModuleOfTests reports whether a Rust file is gone that an edited one had declared under #[cfg(test)].
func (r *review) wasModuleOfTests(file string) bool {
	folder, name := path.Split(moduleFolder(file))
	return r.before.Undone[file].Kind == depgraph.Removed && slices.ContainsFunc(r.Edits, func(e testindex.Edit) bool {
		return path.Ext(e.Path) == ".rs" && moduleFolder(e.Path) == path.Clean(folder) && slices.Contains(r.versionsOf(e.Path).original().TestModules(), name)
	})
}

// addCodeThatCameOrWent is addCode for a Rust file that has only one version.
func (c *suiteChange) addCodeThatCameOrWent(edit testindex.Edit) (hasTests bool) {
	file, v := edit.Path, c.versionsOf(edit.Path)
	if edit.Kind == depgraph.Added && v.now().Parsed { // its tests may need new helpers, which the old tests' files lack
		c.restored[file], _ = testcode.WithOldTests(testcode.Parse(file, nil), v.now())
		c.sources[file] = true
	}
	if edit.Kind != depgraph.Removed {
		return false
	}
	successor := c.successorOf(file)
	if successor == "" {
		return false
	}
	_, examplesChanged := testcode.WithOldExamples(v.original(), c.versionsOf(successor).now())
	if examplesChanged {
		c.causes = append(c.causes, file)
		c.want(func(unit string) bool { return strings.HasPrefix(unit, successor+"::doc(") })
	} else if len(v.original().Tests())+len(v.original().TestModules()) == 0 {
		return false
	}
	text := v.original().OnlyTests()
	if c.before.Undone[successor].Kind == depgraph.Added { // the tests may name their module
		oldName := regexp.MustCompile(`::` + regexp.QuoteMeta(path.Base(moduleFolder(file))) + `::`)
		text = oldName.ReplaceAllLiteral(text, []byte("::"+path.Base(moduleFolder(successor))+"::"))
	}
	before := testcode.Parse(file, text)
	v.before, c.restored[file], c.movedFiles = func() *testcode.File { return before }, text, append(c.movedFiles, movedFile{file, successor})
	return true
}

// successorOf returns the edited file that has gained the most names of one that is gone, or else the nearest module above that. It is "" if there is neither.
func (c *suiteChange) successorOf(gone string) (successor string) {
	isDefinition := func(d *testcode.Decl) bool { return d.Kind == testcode.Helper || d.Kind == testcode.Group }
	names, most, depth := map[string]bool{}, 0, -1
	for _, d := range c.versionsOf(gone).original().Code().Decls {
		names[d.Name] = names[d.Name] || isDefinition(d)
	}
	for _, edit := range c.Edits {
		if edit.Kind == depgraph.Removed || !c.suite.IsSource(edit.Path) || c.suite.NamedForTests(edit.Path) {
			continue
		}
		v, folder := c.versionsOf(edit.Path), moduleFolder(edit.Path)
		gained := slices.DeleteFunc(v.now().Code().NotIn(v.original().Code()), func(d *testcode.Decl) bool { return !names[d.Name] || !isDefinition(d) })
		if len(gained) > most {
			successor, most = edit.Path, len(gained)
		} else if most == 0 && len(folder) > depth && strings.HasPrefix(gone, folder+"/") {
			successor, depth = edit.Path, len(folder)
		}
	}
	return successor
}

// tryWithMoved is try with each moved file in its successor. The results have the names that the tests and files had at the base.
func (c *suiteChange) tryWithMoved(files map[string][]byte, t checkers.Trial) tried {
	files = maps.Clone(files)
	oldFiles := map[string]string{}
	for i, o := range c.movedFiles {
		// It needs another name, since a.rs and a/mod.rs cannot both exist. Its modules are looked for beside it.
		standIn := o.file + ".old"
		if len(c.versionsOf(o.file).before().TestModules()) > 0 {
			standIn = path.Join(moduleFolder(o.file), "mod.rs.old")
		}
		if files[o.successor] == nil {
			files[o.successor] = c.versionsOf(o.successor).is()
		}
		files[o.successor], _ = testcode.WithOldExamples(c.versionsOf(o.file).original(), testcode.Parse(o.successor, files[o.successor]))
		rel, _ := filepath.Rel(path.Dir(o.successor), standIn) // both are relative to the workspace
		files[o.successor] = fmt.Appendf(slices.Clip(files[o.successor]), "\n#[cfg(test)] #[allow(unused)] #[path = %q] mod %s;\n#[cfg(test)] #[allow(unused)] pub use self::%[2]s::*;\n", filepath.ToSlash(rel), movedModule(i))
		files[standIn], oldFiles[standIn] = files[o.file], o.file
		delete(files, o.file)
	}
	out := c.try(files, t)
	for _, r := range slices.Concat(out.results, out.broken) {
		for i, o := range c.movedFiles {
			if _, test, found := strings.Cut(r.Units[0].Name, "::"+movedModule(i)+"::"); found {
				r.Units[0].Name = c.oldUnit(o.file, test)
			}
		}
		for i, f := range r.Findings {
			if old := oldFiles[f.File]; old != "" {
				r.Findings[i].File = old
			}
		}
	}
	return out
}

// nameExamplesBySuccessors gives the doc tests of a run at the base the names that they have where their items are now.
func (c *suiteChange) nameExamplesBySuccessors(base tried) tried {
	for _, r := range base.results {
		for _, o := range c.movedFiles {
			if item, found := strings.CutPrefix(r.Units[0].Name, o.file+"::doc("); found {
				r.Units[0].Name = o.successor + "::doc(" + item
			}
		}
	}
	return base
}

func movedModule(i int) string { return fmt.Sprint("revalidate_moved_", i) }

// oldUnit returns the name that a test had at the base, given its path from a file's module.
func (c *suiteChange) oldUnit(file, test string) string {
	if module, rest, found := strings.Cut(test, "::"); found {
		if inner := c.before.Match(depgraph.Escape(path.Join(moduleFolder(file), module)) + "{.rs,/mod.rs}"); len(inner) > 0 {
			return c.oldUnit(inner[0], rest)
		}
	}
	return file + "::" + test
}
