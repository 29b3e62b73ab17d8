package evidence

import (
	"maps"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/project"
	"revalidate/internal/report"
	"revalidate/internal/result"
	"revalidate/internal/scripts"
	"revalidate/internal/testcode"
)

// changedScripts returns the files that hold changed scripts of a check, with those scripts as they were.
func (r *review) changedScripts(check *project.Check) map[string][]byte {
	restored := map[string][]byte{}
	if check.Use != "" && check.Command() == "" {
		return restored
	}
	now := approval.Scripts(check, r.now)
	for _, script := range approval.Scripts(check, r.before) {
		if _, edited := r.before.Undone[script.File]; edited && !slices.Contains(now, script) {
			restored[script.File] = r.restoreScript(restored[script.File], script)
		}
	}
	return restored
}

// restoreScript puts a script back into its file, to which others may have been put back already.
func (r *review) restoreScript(file []byte, script scripts.Script) []byte {
	if script.Name == "" || r.before.Undone[script.File].Kind == depgraph.Removed {
		return r.earlier(script.File)
	} else if file == nil {
		file = r.versionsOf(script.File).is()
	}
	return scripts.Restore(file, script)
}

// oldScripts runs a passing check with the earlier version of the scripts behind it, if those have changed.
func (r *review) oldScripts(check *project.Check, plan *depgraph.CheckPlan) []depgraph.Remark {
	if slices.ContainsFunc(plan.Units, func(u depgraph.UnitPlan) bool { return !u.State().Holds() }) {
		return nil
	}
	restored := r.changedScripts(check)
	if len(restored) == 0 {
		return nil
	}
	files := slices.Sorted(maps.Keys(restored))
	remark := func(kind depgraph.RemarkKind, message string) []depgraph.Remark {
		message = "what it runs has changed in " + strings.Join(files, ", ") + ", and the old version " + message
		return []depgraph.Remark{{Kind: kind, Check: check.Name, File: files[0], Message: message, NeedsApproval: kind == depgraph.Silenced}}
	}
	return r.remembered(check.Name, restored, remark(depgraph.Unchecked, "has not been run against these files; the gate does that"), func() []depgraph.Remark {
		failed, why := r.tryCheck(plan, restored)
		if why == "" {
			return nil
		} else if r.usesRemovedCode(files, why) {
			return remark(depgraph.Unchecked, "uses code that is gone: "+why)
		} else if failedAtBase, whyAtBase := r.tryCheck(plan, r.atBase()); failedAtBase && r.editedDependencies() == "" {
			return remark(depgraph.Unchecked, "fails on a copy of the base too: "+whyAtBase)
		} else if !failed && whyAtBase != "" {
			return remark(depgraph.Unchecked, "could not be run: "+why)
		}
		return remark(depgraph.Silenced, "fails: "+why)
	})
}

// usesRemovedCode reports whether some scripts are source code, and fail for lack of a name that the change has taken out of other code.
func (r *review) usesRemovedCode(scripts []string, failure string) bool {
	var code []string
	for _, edit := range r.Edits {
		if testcode.IsSource(edit.Path) && !slices.Contains(scripts, edit.Path) {
			code = append(code, edit.Path)
		}
	}
	return !slices.ContainsFunc(scripts, func(file string) bool { return !testcode.IsSource(file) }) && r.findRemovals(code).explains(failure)
}

// tryCheck runs a check with other versions of some files. Unless it passes, why has its failure or its error.
func (r *review) tryCheck(plan *depgraph.CheckPlan, files map[string][]byte) (failed bool, why string) {
	var u *result.Unit
	err := r.layOut(files)
	if err == nil {
		u, err = r.copy.Check(r.ctx, plan.Name, r.optionsFor(plan))
	}
	switch {
	case err != nil:
		return false, oneLine(err.Error())
	case u == nil:
		return false, ""
	case u.State != depgraph.Failed:
		return false, oneLine(strings.Join(report.Brief().Reasons(u.Reasons), "; "), string(u.State))
	}
	return true, oneLine(strings.TrimPrefix(strings.Join(report.Brief().Evidence(u.Failure, 1), " "), "| "), "it prints nothing")
}
