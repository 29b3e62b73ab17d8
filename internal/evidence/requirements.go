package evidence

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/inputs"
	"revalidate/internal/project"
	"revalidate/internal/result"
	"revalidate/internal/spec"
	"revalidate/internal/testcode"
)

// specChange is a table with `from`, before and after the change.
type specChange struct {
	before, now *project.Spec
	// successors has, for each requirement that a running test cited before, what it is now. That is nil if it is gone.
	successors map[*spec.Requirement]*spec.Requirement
}

// compareSpecs reads the specs as they were, and finds out what has become of each requirement.
func (r *review) compareSpecs() {
	p := r.e.Project
	if !slices.ContainsFunc(p.Specs, func(s *project.Spec) bool { return r.HadSpec(s.Table.Name) }) {
		return
	}
	for i, before := range p.ReadSpecs(r.before) {
		c := specChange{before, p.Specs[i], map[*spec.Requirement]*spec.Requirement{}}
		for was, tests := range before.CitedBy {
			if slices.ContainsFunc(tests, func(t project.CitingTest) bool { return !t.Skipped }) {
				c.successors[was] = c.successorOf(was)
			}
		}
		if r.HadSpec(before.Table.Name) {
			r.specs = append(r.specs, c)
		}
	}
}

func named(s *project.Spec, name string) *spec.Requirement {
	if i, found := slices.BinarySearchFunc(s.Requirements, name, func(r *spec.Requirement, name string) int { return strings.Compare(r.Name, name) }); found {
		return s.Requirements[i]
	}
	return nil
}

// successorOf goes by a requirement's name, then by its words, and then by a test that has come to cite a new requirement instead.
func (c specChange) successorOf(was *spec.Requirement) *spec.Requirement {
	if is := named(c.now, was.Name); is != nil {
		return is
	}
	if i := slices.IndexFunc(c.now.Requirements, func(is *spec.Requirement) bool { return is.Text == was.Text && len(c.now.CitedBy[is]) > 0 }); i >= 0 {
		return c.now.Requirements[i]
	}
	for _, is := range c.now.Requirements {
		if named(c.before, is.Name) == nil && (is.Text == was.Text || slices.ContainsFunc(c.now.CitedBy[is], func(t project.CitingTest) bool { return hasTest(c.before.CitedBy[was], t) })) {
			return is
		}
	}
	return nil
}

// hasTest reports whether a list has a test, by its name or its code.
func hasTest(tests []project.CitingTest, t project.CitingTest) bool {
	return slices.ContainsFunc(tests, func(other project.CitingTest) bool {
		return other.Check == t.Check && (other.TestID == t.TestID || other.Sum == t.Sum)
	})
}

// judgeRequirements makes those count that were verified before, and those that a task claims.
func (r *review) judgeRequirements() {
	for _, c := range r.specs {
		for _, was := range c.before.Requirements {
			if is, cited := c.successors[was]; cited {
				r.keepVerified(c, was, is)
			}
		}
		for _, claim := range c.now.Claims(c.before.Set) {
			r.claim(c.now, claim)
		}
	}
}

// commitment returns a requirement in the result, or nil if the command is not about it.
func (r *review) commitment(s *project.Spec, requirement *spec.Requirement) *result.Commitment {
	i, found := slices.BinarySearchFunc(r.state.Commitments, s.NameOf(requirement), func(c result.Commitment, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return &r.state.Commitments[i]
}

func (r *review) keepVerified(c specChange, was, is *spec.Requirement) {
	wording, at := depgraph.Wording{Was: was.Text, Gone: is == nil}, was
	if is != nil {
		wording.Is, at = is.Text, is
		wording.TestChanged = slices.ContainsFunc(c.now.CitedBy[is], func(t project.CitingTest) bool {
			return !t.Skipped && !slices.ContainsFunc(c.before.CitedBy[was], func(old project.CitingTest) bool { return old.Sum == t.Sum })
		})
	}
	subject := depgraph.Subject{Kind: depgraph.OfCommitment, Name: c.now.NameOf(at)}
	if change, why := wording.Weakened(); change != "" {
		r.require(depgraph.Weakening{Subject: subject, Change: change, Details: []string{why}, File: at.File, Line: at.Line})
	}
	if is == nil {
		return
	}
	// A test that skipped itself before, and still does, has verified nothing.
	commitment := r.commitment(c.now, is)
	if commitment != nil && commitment.State == depgraph.Unverified && slices.ContainsFunc(c.before.CitedBy[was], func(t project.CitingTest) bool {
		return !t.Skipped && (!hasTest(c.now.CitedBy[is], t) || slices.ContainsFunc(r.state.Remarks, func(m depgraph.Remark) bool { return m.Check == t.Check && t.HasUnit(m.Unit) }))
	}) && !r.approved(subject, "it is no longer verified") {
		commitment.Claim("it was verified before this change; cite it in a test that runs, or have a reviewer run: revalidate approve " + subject.Name)
	}
}

func (r *review) claim(s *project.Spec, claim spec.Claim) {
	var all []*result.Commitment
	for _, requirement := range claim.Requirements {
		if c := r.commitment(s, requirement); c != nil {
			all = append(all, c)
		}
	}
	why := fmt.Sprintf("%s ticks %q; name the requirement in a test or in the comment above one, or untick the task", claim.Place, claim.Task)
	if claim.Any {
		if len(all) == 0 || slices.ContainsFunc(all, func(c *result.Commitment) bool { return c.State.Holds() }) {
			return
		}
		all, why = all[:1], fmt.Sprintf("%s ticks %q, and no requirement of that spec is verified; cite one in a test, or untick the task", claim.Place, claim.Task)
	}
	for _, c := range all {
		c.Claim(why)
	}
}

// guardOf says why a change to a test's expectation needs an approval, or returns "".
func (c *suiteChange) guardOf(t *oldTest) string {
	// When a requirement is reworded, its tests are expected to follow.
	for _, s := range c.specs {
		for _, was := range s.before.Requirements {
			if is := s.successors[was]; is != nil && is.Text == was.Text && slices.ContainsFunc(s.before.CitedBy[was], func(cited project.CitingTest) bool {
				return cited.Check == c.check.Name && cited.Unit == t.id.Unit &&
					(cited.Case == t.id.Case || slices.ContainsFunc(t.old.with(depgraph.Fail), func(v variant) bool { return cited.HasCase(v.name) }))
			}) {
				return "it backs " + s.now.NameOf(is)
			}
		}
	}
	for _, commitment := range c.e.Project.Config.Written() {
		about, _ := inputs.About(c.now.View, commitment) // the commitment reports its own flaws
		for _, backing := range commitment.Checks {
			// Of a whole check, only the tests count that ran what the commitment is about.
			ref := depgraph.ParseRef(backing)
			if ref.Check == c.check.Name && slices.ContainsFunc(t.old.with(depgraph.Fail), func(v variant) bool { return ref.Matches(v.unit) }) &&
				(ref.Unit != "" || len(about) == 0 || slices.ContainsFunc(c.plan.UnitsOf(t.id), func(u *depgraph.UnitPlan) bool {
					return u.Decision.Receipt != nil && c.state.Snapshot.Decider.CoversAny(about, u.Decision.Receipt)
				})) {
				return "it backs " + commitment.Name
			}
		}
	}
	// A protected file that was edited needs an approval of its own.
	protected := c.now.Match(c.e.Project.Config.Protect...)
	if slices.ContainsFunc(protected, func(file string) bool {
		_, edited := c.before.Undone[file]
		return !edited && c.suite.IsSource(file) && slices.ContainsFunc(c.versionsOf(file).before().Tests(), func(d *testcode.Decl) bool { return c.suite.ID(file, d.Path()).Unit == t.id.Unit })
	}) {
		return "it is protected"
	}
	return ""
}
