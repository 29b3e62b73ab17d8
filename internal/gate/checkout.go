package gate

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/inputs"
	"revalidate/internal/project"
	"revalidate/internal/snapshot"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/git"
)

// checkout tells whether what the disk lacks could make the selected checks fail.
type checkout struct {
	project *project.Project
	state   *engine.State
	view    *workspace.View
	base    *snapshot.Base
	linked  func(rel string) bool
	// changed are the paths of the change, from the top of the work tree.
	changed []string
}

// requireWholeCheckout returns an error if the change could fail in a full checkout and pass in this one:
// if a submodule is not at the commit that the change gives it, or a check that it affects has hidden files.
func requireWholeCheckout(ctx context.Context, e *engine.Engine, o engine.Options, base *snapshot.Base) error {
	stale, hidden := base.Commit.StaleSubmodules(), base.Commit.Hidden()
	if len(stale)+len(hidden) == 0 {
		return nil
	}
	changed, _, err := base.Commit.ChangedPaths()
	if err != nil || len(stale)+len(changed) == 0 {
		return err
	}
	s, err := e.Status(ctx, o)
	if err != nil {
		return err
	}
	c := checkout{e.Project, s, s.Snapshot.Files(), base, base.Commit.Linked(), changed}
	for _, submodule := range stale {
		if user := c.userOf(submodule); user != "" {
			return fmt.Errorf("the submodule %s is not checked out at the commit that the change gives it, and %s may depend on it\nget it with: %s", git.Quote(submodule.Path), user, submodule.Command)
		}
	}
	for _, check := range c.selected() {
		if files := c.hiddenInputs(check, hidden); len(files) > 0 && !c.leavesAlone(check) {
			return fmt.Errorf("the change may affect check %s, whose input %s is not in this checkout\nget it with: %s", check.Name, git.Quote(files[0]), base.Commit.RestoreCommand(files))
		}
	}
	return nil
}

func (c checkout) selected() (checks []*project.Check) {
	for _, name := range c.state.Plan.Order {
		if !c.state.Plan.Checks[name].Idle {
			checks = append(checks, c.project.Checks[name])
		}
	}
	return checks
}

// userOf names something that may depend on a submodule. It returns "" only if the config shows that nothing does.
func (c checkout) userOf(submodule workspace.StaleSubmodule) string {
	dir, inside := c.base.Commit.Rel(submodule.Path)
	if !inside || c.linked(dir) {
		return "any check"
	}
	for _, check := range c.selected() {
		if !readsOnlyDeclared(check) || workspace.Within(check.CommonDir(), dir) || c.reach(inputsOf(check), dir) || c.reach([]string{check.Each}, dir) {
			return "check " + check.Name
		}
	}
	for _, name := range c.state.Plan.Commitments {
		if commitment := c.project.Config.Commitment(name); c.reach(append([]string{commitment.Source}, commitment.About...), dir) {
			return "commitment " + name
		}
	}
	// One that is not checked out at all needs an approval as a whole, but one at its old commit would look unchanged.
	if submodule.CheckedOut && c.reach(c.base.Config.Protect, dir) {
		return "protect"
	}
	return ""
}

// readsOnlyDeclared reports whether a check is a command that the config confines to its declared inputs.
func readsOnlyDeclared(check *project.Check) bool {
	return check.Use == "" && check.Hermetic && check.Setup+check.Teardown == "" && len(check.Tools) == 0
}

func inputsOf(check *project.Check) []string {
	return slices.Concat(check.Inputs, check.OptionalInputs)
}

// globOf returns a glob for the files of an address, for any unit.
func (c checkout) globOf(address string) string {
	return c.view.Resolve(depgraph.ForAnyUnit(address)).Name
}

// excluded returns a test of whether the exclusions among some entries take a path out of one of their globs.
func excluded(entries []string, glob string) func(rel string) bool {
	var tests []func(string) bool
	for _, entry := range entries {
		if exclusion, ok := strings.CutPrefix(entry, "!"); ok && !depgraph.IsTemplate(exclusion) && !workspace.Covers(exclusion)(glob) {
			tests = append(tests, workspace.Covers(exclusion))
		}
	}
	return func(rel string) bool {
		return slices.ContainsFunc(tests, func(covers func(string) bool) bool { return covers(rel) })
	}
}

// reach reports whether one of some addresses could match anything in a folder.
func (c checkout) reach(entries []string, dir string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		if entry == "" || strings.HasPrefix(entry, "!") {
			return false
		}
		glob := c.globOf(entry)
		return workspace.Reaches(glob, dir) && !excluded(entries, glob)(dir+"/any")
	})
}

// match reports whether one of some addresses could match a changed path, which may be a submodule's.
func (c checkout) match(entries []string, rel string) bool {
	if st, _ := stamp.Of(c.view.Absolute(rel)); st.Kind == stamp.Folder {
		return c.reach(entries, rel)
	}
	return slices.ContainsFunc(entries, func(entry string) bool {
		return !strings.HasPrefix(entry, "!") && workspace.Covers(c.globOf(entry))(rel)
	})
}

// hiddenInputs returns those of the sorted hidden files that a check's `each` or inputs match.
func (c checkout) hiddenInputs(check *project.Check, hidden []string) (files []string) {
	var globs []string
	addresses, _ := inputs.Addresses(check.Check)
	for _, address := range addresses {
		if !depgraph.IsTemplate(address) {
			globs = append(globs, c.globOf(address))
			continue
		}
		for _, u := range c.state.Plan.Checks[check.Name].Units {
			globs = append(globs, c.view.Resolve(path.Clean(u.FillGlob(address))).Name)
		}
	}
	slices.Sort(globs)
	for _, glob := range slices.Compact(globs) {
		covers, isExcluded, dir := workspace.Covers(glob), excluded(inputsOf(check), glob), workspace.Base(glob)
		isEach := check.Each != "" && glob == c.globOf(check.Each) // exclusions take no unit away
		for i, _ := slices.BinarySearch(hidden, dir); i < len(hidden) && strings.HasPrefix(hidden[i], dir); i++ {
			if covers(hidden[i]) && (isEach || !isExcluded(hidden[i])) {
				files = append(files, hidden[i])
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// leavesAlone reports whether the change cannot alter what a check makes of its hidden files. No trace
// shows what it would read for them, so this is known only of a check whose config tells all that it reads.
func (c checkout) leavesAlone(check *project.Check) bool {
	if !check.SameIn(c.base.Config) || len(check.Producers) > 0 {
		return false
	}
	if check.Kind.SameRules && !check.UsesUnitNames() {
		// Its rules are unchanged if a unit on disk is unaffected.
		plan, impact := c.state.Plan.Checks[check.Name], c.state.Planner.ImpactSince(c.state.Snapshot, c.state.Plan, c.base)
		for i := range plan.Units {
			if impact.Unaffected(plan, &plan.Units[i]) {
				return true
			}
		}
		return false
	}
	entries := inputsOf(check)
	return readsOnlyDeclared(check) && !slices.ContainsFunc(c.changed, func(fromTop string) bool {
		rel, inside := c.base.Commit.Rel(fromTop)
		// A folder that is a unit may be on disk in part.
		return !inside || c.linked(rel) || c.match(entries, rel) || strings.HasSuffix(check.Each, "/") && c.match([]string{check.Each}, rel)
	})
}
