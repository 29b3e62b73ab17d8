package evidence

import (
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/result"
	"revalidate/internal/testcode"
	"revalidate/internal/testindex"
)

// Changed is a function that a change adds or alters, with the receipts of the passing tests that executed it.
type Changed struct {
	checkers.Function
	ExecutedBy []*depgraph.Receipt
	// unknown says that a test without a verdict may execute it.
	unknown bool
}

// ChangedFunctions returns those outside the tests, in the languages that have a test checker, and the edited files in those.
func ChangedFunctions(e *engine.Engine, s *engine.State, request Request) (functions []*Changed, files []string) {
	return newReview(e, s, request).changedFunctions()
}

func (r *review) changedFunctions() (all []*Changed, files []string) {
	byAddress := map[string]*Changed{}
	for _, name := range r.e.Project.Order {
		check := r.e.Project.Checks[name]
		suite, isTester := check.Suite()
		if !isTester {
			continue
		}
		functions, code := r.changedIn(suite)
		files = append(files, code...)
		var passes []*depgraph.Receipt
		plan := r.state.Plan.Checks[name]
		unknown := plan == nil || !plan.Wanted.All
		for i := 0; plan != nil && len(functions) > 0 && i < len(plan.Units); i++ {
			if u := &plan.Units[i]; u.State() == depgraph.Passed && !u.Skipped() {
				passes = append(passes, u.Decision.Receipt)
			} else if !u.State().Holds() {
				unknown = true
			}
		}
		for i, by := range check.Checker.(checkers.Tester).Executors(passes, functions) {
			f := byAddress[functions[i].Address()]
			if f == nil {
				f = &Changed{Function: functions[i]}
				byAddress[f.Address()], all = f, append(all, f)
			}
			f.ExecutedBy, f.unknown = append(f.ExecutedBy, by...), f.unknown || unknown
		}
	}
	slices.Sort(files)
	return all, slices.Compact(files)
}

// changedIn returns the changed functions of a suite's language, and the files that may have some. One that has only moved to another file is not changed.
func (r *review) changedIn(suite testindex.Suite) (changed []checkers.Function, files []string) {
	was := map[checkers.Function]bool{}
	for _, edit := range r.Edits {
		if _, isSettings := suite.Settings(edit.Path, nil); isSettings || !suite.IsSource(edit.Path) || r.isTestCode(suite, edit.Path) {
			continue
		}
		for _, f := range suite.Functions(edit.Path, r.versionsOf(edit.Path).was()) {
			was[checkers.Function{Selector: f.Selector, Digest: f.Digest}] = true
		}
		if edit.Kind != depgraph.Removed {
			changed, files = append(changed, suite.Functions(edit.Path, r.versionsOf(edit.Path).is())...), append(files, edit.Path)
		}
	}
	return slices.DeleteFunc(changed, func(f checkers.Function) bool { return was[checkers.Function{Selector: f.Selector, Digest: f.Digest}] }), files
}

func (r *review) findUntested() {
	functions, _ := r.changedFunctions()
	for _, f := range functions {
		if len(f.ExecutedBy) > 0 || f.unknown && !r.RequireTested || r.approved(depgraph.Subject{Kind: depgraph.OfFile, Name: f.Address()}, "untested") {
			continue
		}
		place, _ := r.now.View.Place(f.File, f.Selector) // its address is enough
		r.state.Untested = append(r.state.Untested, result.Untested{Address: f.Address(), File: f.File, Line: place.StartLine})
	}
}

// suppressions returns those that the change adds. One that has moved, or whose line was edited, is not new.
func (r *review) suppressions() (remarks []depgraph.Remark) {
	lines, spare := map[string]int{}, map[string]int{}
	for _, edit := range r.Edits {
		if testcode.IsSource(edit.Path) {
			for _, s := range testcode.Suppressions(edit.Path, r.versionsOf(edit.Path).was()) {
				lines[s.Text]++
				spare[s.Marker]++
			}
		}
	}
	for _, edit := range r.Edits {
		if !testcode.IsSource(edit.Path) {
			continue
		}
		for _, s := range testcode.Suppressions(edit.Path, r.versionsOf(edit.Path).is()) {
			if lines[s.Text]--; lines[s.Text] >= 0 {
				spare[s.Marker]--
			} else {
				remarks = append(remarks, depgraph.Remark{Kind: depgraph.Suppression, File: edit.Path, Line: s.Line, Message: s.Marker})
			}
		}
	}
	return slices.DeleteFunc(remarks, func(m depgraph.Remark) bool {
		spare[m.Message]--
		return spare[m.Message] >= 0
	})
}
