package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
	"revalidate/internal/project"
	"revalidate/internal/snapshot"
	"revalidate/internal/testcode"
	"revalidate/internal/testindex"
	"revalidate/internal/trial"
)

// versions is a file before and after the change. What does not exist, or cannot be read, is empty.
type versions struct {
	was, is     func() []byte
	before, now func() *testcode.File
	// original is before, even after that has been replaced by what is to be run.
	original func() *testcode.File
}

func (r *review) versionsOf(file string) *versions {
	if r.versions[file] == nil {
		content := func(files testindex.Files) func() []byte {
			return sync.OnceValue(func() []byte {
				data, _ := files.Content(file)
				return data
			})
		}
		v := &versions{was: content(r.before), is: content(r.now)}
		v.before = sync.OnceValue(func() *testcode.File { return testcode.Parse(file, v.was()) })
		v.now = sync.OnceValue(func() *testcode.File { return testcode.Parse(file, v.is()) })
		r.versions[file], v.original = v, v.before
	}
	return r.versions[file]
}

// role is what a file is to a suite of tests.
type role uint8

const (
	codeRole role = iota // what the tests are about, and all that they have nothing to do with
	testCodeRole
	testDataRole
	settingsRole
)

// roleOf returns the role of an edited file. A file that the runner shares with other tools is its settings only if its own part changed.
func (r *review) roleOf(suite testindex.Suite, plan *depgraph.CheckPlan, file string) role {
	v, folder := r.versionsOf(file), path.Dir(file)
	isNear := suite.Dir == "" || strings.HasPrefix(file, suite.Dir+"/") || folder == "." || strings.HasPrefix(suite.Dir, folder+"/")
	if _, is := suite.Settings(file, nil); is && isNear {
		was, _ := suite.Settings(file, v.was())
		// An empty file may have an effect by being there. A new module that is empty can only bring more tests.
		kind := r.before.Undone[file].Kind
		cameOrWent := kind != depgraph.Changed && (kind != depgraph.Added || !suite.IsSource(file))
		if now, _ := suite.Settings(file, v.is()); now != was || cameOrWent && len(v.was())+len(v.is()) == 0 {
			return settingsRole
		} else if !suite.IsSource(file) {
			return codeRole
		}
	}
	switch isSource := suite.IsSource(file); {
	case isSource && r.isTestCode(suite, file):
		return testCodeRole
	case !isSource && (suite.NamedForTests(file) && !r.isSourceOfAny(file) || r.onlyTestsName(suite, plan, file)):
		return testDataRole
	}
	return codeRole
}

func (r *review) isTestCode(suite testindex.Suite, file string) bool {
	if named := suite.NamedForTests(file); named || suite.Inline {
		return named || r.wasModuleOfTests(file)
	}
	// Most files can be told apart without parsing them.
	v := r.versionsOf(file)
	if !bytes.Contains(v.was(), []byte("test")) && !bytes.Contains(v.is(), []byte("test")) && !bytes.Contains(v.was(), []byte("jest")) {
		return false
	}
	source := v.before()
	if r.before.Undone[file].Kind == depgraph.Added {
		source = v.now()
	}
	return source.Imports(suite.Libraries...) && strings.Contains(strings.ToLower(file), "test") ||
		len(source.Tests()) > 0 && !suite.SharesNames && (source.Imports(suite.Libraries...) || strings.Contains(strings.ToLower(path.Base(file)), "test"))
}

// isSourceOfAny reports whether a file is source code for another check of tests.
func (r *review) isSourceOfAny(file string) bool {
	return slices.ContainsFunc(r.e.Project.Order, func(name string) bool {
		suite, ok := r.e.Project.Checks[name].Suite()
		return ok && suite.IsSource(file)
	})
}

// onlyTestsName reports whether only test code has a file's name or, if no code has that, the name of its folder. Unless the file is gone, a test must have read it.
func (r *review) onlyTestsName(suite testindex.Suite, plan *depgraph.CheckPlan, file string) bool {
	wasRead := r.before.Undone[file].Kind == depgraph.Removed || r.filesRead(plan)[file]
	if !wasRead || slices.Contains([]string{"go.mod", "go.sum", "package.json", "pyproject.toml", "setup.cfg", "Cargo.toml", "Cargo.lock"}, path.Base(file)) {
		return false
	}
	for _, name := range []string{path.Base(file), path.Base(path.Dir(file))} {
		byTests := false
		for _, source := range r.before.Match(suite.Sources) {
			if name != "." && bytes.Contains(r.versionsOf(source).was(), []byte(name)) {
				if byTests = true; !suite.NamedForTests(source) {
					return false
				}
			}
		}
		if byTests {
			return true
		}
	}
	return false
}

// filesRead returns those that the receipts of a check have.
func (r *review) filesRead(plan *depgraph.CheckPlan) map[string]bool {
	read, _ := snapshot.Once(r.state.Snapshot, [2]any{r, plan}, func() (map[string]bool, error) {
		read := map[string]bool{}
		visit := depgraph.VisitOnce(func(o depgraph.Observation) { read[o.Input.Name] = read[o.Input.Name] || o.Input.Kind == depgraph.File })
		for i := range plan.Units {
			visit(plan.Units[i].Decision.Receipt)
		}
		return read, nil
	})
	return read
}

// Matters reports whether a review may need the earlier content of a file, going by its name.
func Matters(p *project.Project, file string) bool {
	for _, c := range p.Checks {
		if suite, ok := c.Suite(); ok {
			if _, isSettings := suite.Settings(file, nil); isSettings || suite.IsSource(file) || suite.NamedForTests(file) {
				return true
			}
		}
	}
	return testcode.IsSource(file) || len(p.Specs) > 0 && slices.Contains([]string{".md", ".markdown", ".feature"}, path.Ext(file))
}

// layOut makes the copy differ from the workspace in just these files. One whose content is nil is removed.
func (r *review) layOut(files map[string][]byte) (err error) {
	if r.copy == nil {
		if r.copy, err = trial.Open(r.ctx, r.e); err != nil {
			return err
		}
	}
	put := func(file string, data []byte) {
		if data == nil {
			err = errors.Join(err, r.copy.Remove(file))
		} else {
			err = errors.Join(err, r.copy.Write(file, data))
		}
	}
	for file := range r.changed {
		if _, stays := files[file]; !stays {
			delete(r.changed, file)
			put(file, r.contentIn(r.now, file, depgraph.Removed))
		}
	}
	for file, data := range files {
		r.changed[file] = true
		put(file, data)
	}
	return err
}

// contentIn returns a file's content in one state, which is nil only if its edit is of the kind that leaves that state without it.
func (r *review) contentIn(files testindex.Files, file string, absent depgraph.ReasonKind) []byte {
	data, err := files.Content(file)
	if r.before.Undone[file].Kind == absent || err != nil && absent == depgraph.Removed {
		return nil
	} else if err != nil { // what is too large to read stays as it is now
		return r.contentIn(r.now, file, depgraph.Removed)
	}
	return append([]byte{}, data...)
}

// earlier returns what a file held before the change, or nil if it is new.
func (r *review) earlier(file string) []byte { return r.contentIn(r.before, file, depgraph.Added) }

// atBase returns all the edited files as they were. The config stays, since the checks are to be today's.
func (r *review) atBase() map[string][]byte {
	files := map[string][]byte{}
	for _, edit := range r.Edits {
		if edit.Path != config.FileName && edit.Path != approvals.FileName {
			files[edit.Path] = r.earlier(edit.Path)
		}
	}
	return files
}

var dependencyFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|/)((requirements|constraints)[^/]*(/[^/]*)?\.txt|pyproject\.toml|setup\.(py|cfg)|[^/]*[.-]lock(b|\.json|\.yaml|\.toml)?)$`)
})

// editedDependencies returns an edited file that chooses installed packages, or "". A copy of the base has today's, and so may fail where the base did not.
func (r *review) editedDependencies() string {
	if i := slices.IndexFunc(r.Edits, func(e testindex.Edit) bool { return dependencyFile().MatchString(e.Path) }); i >= 0 {
		return r.Edits[i].Path
	}
	return ""
}

// oneLine returns the first of some texts that is not empty, as one line of bounded length.
func oneLine(texts ...string) string {
	const limit = 300
	text := strings.Join(strings.Fields(cmp.Or(texts...)), " ")
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}
