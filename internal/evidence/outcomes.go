package evidence

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/failtext"
	"revalidate/internal/testcode"
)

// variant is one run of a test: with some parameters, or as one of its subtests.
type variant struct{ unit, name string }

// outcome is how a variant ended. failure says how it failed, or why it has no verdict.
type outcome struct {
	verdict depgraph.Verdict
	failure string
}

type outcomes map[variant]outcome

// with returns the variants that have one of some verdicts, sorted.
func (o outcomes) with(verdicts ...depgraph.Verdict) []variant {
	all := slices.SortedFunc(maps.Keys(o), func(a, b variant) int { return strings.Compare(a.unit+"\x00"+a.name, b.unit+"\x00"+b.name) })
	return slices.DeleteFunc(all, func(v variant) bool { return !slices.Contains(verdicts, o[v].verdict) })
}

// written is a test in one version of a file.
type written struct {
	*testcode.Decl
	id   depgraph.TestID
	file string
	// sources are its file, and then the others of its version that may have its helpers.
	sources []*testcode.File
}

// testsInSource are the tests of the files that are compared, before and after the change.
type testsInSource struct {
	// before and now have each under its id. A method may also be there under the key that [inherited] gives.
	before, now map[depgraph.TestID]*written
	// byUnit has the ids of both that stand for some of a unit's cases.
	byUnit map[string][]depgraph.TestID
	// casesAreTests says that a unit has several tests, and not one with its subtests.
	casesAreTests bool
}

func (c *suiteChange) readTests() *testsInSource {
	s := &testsInSource{
		before: map[depgraph.TestID]*written{}, now: map[depgraph.TestID]*written{}, byUnit: map[string][]depgraph.TestID{},
		casesAreTests: c.suite.ID("a", []string{"b"}).Case != "",
	}
	files := slices.Sorted(maps.Keys(c.sources))
	read := func(into map[depgraph.TestID]*written, version func(*versions) *testcode.File) {
		for _, file := range files {
			sources := []*testcode.File{version(c.versionsOf(file))}
			for _, other := range files {
				if source := version(c.versionsOf(other)); other != file && (c.suite.SharesNames && path.Dir(other) == path.Dir(file) || len(source.Tests()) == 0) {
					sources = append(sources, source)
				}
			}
			for _, d := range sources[0].Tests() {
				id := c.suite.ID(file, d.Path())
				into[id], s.byUnit[id.Unit] = &written{d, id, file, sources}, append(s.byUnit[id.Unit], id)
				if strings.Count(id.Unit, "::") > 1 && into[inherited(id)] == nil {
					into[inherited(id)] = into[id]
				}
			}
		}
	}
	read(s.before, func(v *versions) *testcode.File { return v.before() })
	read(s.now, func(v *versions) *testcode.File { return v.now() })
	for _, ids := range s.byUnit {
		slices.SortFunc(ids, func(a, b depgraph.TestID) int { return strings.Compare(a.Case, b.Case) })
	}
	return s
}

// idOf returns the test that a variant belongs to. Of those in the source that could have given it its name, it takes the closest.
func (s *testsInSource) idOf(v variant) depgraph.TestID {
	id, best := depgraph.TestID{Unit: withoutParameters(v.unit)}, -1
	if !s.casesAreTests {
		return id
	}
	name, _, _ := strings.Cut(v.name, repeatMark)
	id.Case = name
	for _, other := range s.byUnit[id.Unit] {
		if known := len(strings.ReplaceAll(other.Case, depgraph.Wildcard, "")); known > best && name != "" && other.HasCase(name) {
			id, best = other, known
		}
	}
	return id
}

// find returns a test in one version of the source, or nil. A method may be written in a class that the test's own derives from.
func find(tests map[depgraph.TestID]*written, id depgraph.TestID) *written {
	if found := tests[id]; found != nil || strings.Count(id.Unit, "::") < 2 {
		return found
	}
	return tests[inherited(id)]
}

// inherited returns the key of the first method in a test's file that has its name.
func inherited(id depgraph.TestID) depgraph.TestID {
	parts := strings.Split(id.Unit, "::")
	return depgraph.TestID{Unit: parts[0], Case: "::" + parts[len(parts)-1]}
}

// repeatMark comes before a number in the name of a case that repeats an earlier one's.
const repeatMark = "\x00"

// byTest sorts the outcomes of some units by their tests.
func (s *testsInSource) byTest(results []checkers.Result) map[depgraph.TestID]outcomes {
	all := map[depgraph.TestID]outcomes{}
	for _, r := range results {
		for v, o := range outcomesOf(r) {
			id := s.idOf(v)
			if all[id] == nil {
				all[id] = outcomes{}
			}
			all[id][v] = o
		}
	}
	return all
}

// outcomesOf returns those of a unit's innermost cases. The unit, or a case with others in it, is there only if its failure is its own.
func outcomesOf(r checkers.Result) outcomes {
	unit, found := r.Units[0].Name, outcomes{}
	within, failedWithin := map[string]bool{}, map[string]bool{}
	for _, c := range r.Cases {
		for name := c.Name; name != ""; {
			name = name[:max(0, strings.LastIndexByte(name, '/'))]
			within[name], failedWithin[name] = true, failedWithin[name] || c.Verdict == depgraph.Fail
		}
	}
	for _, c := range append(slices.Clip(r.Cases), depgraph.Case{Verdict: r.Verdict}) {
		if within[c.Name] && (c.Verdict != depgraph.Fail && c.Verdict != 0 || failedWithin[c.Name]) {
			continue
		}
		v, o := variant{unit, c.Name}, outcome{verdict: c.Verdict}
		for n := 2; found[v].verdict != 0; n++ {
			v.name = fmt.Sprint(c.Name, repeatMark, n)
		}
		if c.Verdict != depgraph.Pass && c.Verdict != depgraph.Skip {
			o.failure = failureOf(r, c.Name)
		}
		found[v] = o
	}
	return found
}

// failureOf returns, as one line, how a unit or one of its cases failed.
func failureOf(r checkers.Result, name string) string {
	if r.Err != nil {
		return oneLine(r.Err.Error())
	}
	for _, prefix := range []string{name + ": ", ""} {
		for _, f := range r.Findings {
			if message, found := strings.CutPrefix(f.Message, prefix); found {
				return oneLine(message)
			}
		}
	}
	lines := strings.Split(strings.TrimSpace(string(r.Log)), "\n")
	return oneLine(lines[max(0, slices.IndexFunc(lines, failtext.Matches))], "it gives no message")
}
