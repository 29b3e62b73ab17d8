package approval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/project"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/git"
)

// finder finds what a person means to approve.
type finder struct {
	project *project.Project
	// base is nil if there is none.
	view, base *workspace.View
	// before has the terms at the base. It is empty if there is none.
	now, before *depgraph.Terms
}

// byName returns approvals for what the config calls, or once called, by a name.
func (f finder) byName(name string) (found []depgraph.Approval, err error) {
	for _, t := range f.now.Terms {
		if t.Name == name && t.Kind != depgraph.OfFile {
			found = append(found, depgraph.Approval{Subject: t.Subject, State: t.State()})
		}
	}
	found = append(found, f.evidenceNamed(name)...)
	if c := f.project.Config.Commitment(name); c != nil && c.Review {
		review, err := Review(f.view, c)
		if err != nil {
			return nil, err
		}
		found = append(found, review.Approval())
	}
	addGone := func(subject depgraph.Subject) {
		if subject.Name == name && subject.Kind != depgraph.OfFile && !slices.ContainsFunc(found, func(a depgraph.Approval) bool { return a.Subject == subject }) {
			found = append(found, depgraph.Approval{Subject: subject, State: depgraph.Gone})
		}
	}
	for _, t := range f.before.Terms {
		addGone(t.Subject)
	}
	if digest, _ := f.view.Digest(f.view.Resolve(name)); len(found) > 0 || !digest.Absent() {
		return found, nil
	}
	for _, commit := range f.commitsChanging(config.FileName) {
		base, err := snapshot.OpenBase(f.view.Workspace, commit)
		if err != nil {
			continue
		}
		if base.Close(); base.Config.Check(name) != nil {
			addGone(depgraph.Subject{Kind: depgraph.OfCheck, Name: name})
		} else if base.Config.Commitment(name) != nil {
			addGone(depgraph.Subject{Kind: depgraph.OfCommitment, Name: name})
		}
	}
	return found, nil
}

// commitsChanging returns the latest commits that changed a path, newest first.
func (f finder) commitsChanging(rel string) []string {
	repo, err := git.Open(f.view.Root())
	if err != nil {
		return nil
	}
	defer repo.Close()
	commits, _ := repo.Output("rev-list", "--max-count=20", "HEAD", "--", workspace.Join(repo.Prefix, rel)) // a new repository has none
	return strings.Fields(commits)
}

// byAddress returns approvals for the files and regions at an address. Of those that a folder or glob has, it takes the changed ones.
func (f finder) byAddress(written string, resolve func(string) (string, error)) ([]depgraph.Approval, error) {
	address, err := resolve(written)
	if err != nil {
		return nil, err
	}
	in := f.view.Resolve(address)
	within := func(t depgraph.Term) bool {
		return t.Kind == depgraph.OfFile && (t.Name == in.Address() || in.Selector == "" && (t.File == in.Name || in.Kind == depgraph.Glob && workspace.Covers(in.Name)(t.File)))
	}
	var terms []depgraph.Term
	dir := strings.TrimSuffix(address, "/")
	if commit, isSubmodule := f.view.SubmoduleCommit(dir); isSubmodule {
		terms = append(terms, submoduleTerm(dir, commit, f.now.Terms))
	} else if matches, err := (source{view: f.view}).protectedBy(in, nil); err != nil {
		return nil, err
	} else if terms, err = fileTerms(matches); err != nil {
		return nil, err
	}
	states := map[depgraph.Subject]string{}
	for _, t := range append(terms, slices.DeleteFunc(slices.Clone(f.now.Terms), func(t depgraph.Term) bool { return !within(t) })...) {
		states[t.Subject] = t.State()
	}
	var unchanged []depgraph.Subject
	for _, t := range f.before.Terms {
		if state, exists := states[t.Subject]; !exists && within(t) {
			states[t.Subject] = depgraph.Gone
		} else if state == t.State() && in.Kind == depgraph.Glob {
			unchanged = append(unchanged, t.Subject)
		}
	}
	if len(unchanged) < len(states) { // otherwise the change is older than the base that was guessed
		for _, subject := range unchanged {
			delete(states, subject)
		}
	}
	if len(states) == 0 && in.Kind != depgraph.Glob && len(f.commitsChanging(in.Name)) > 0 {
		states[depgraph.Subject{Kind: depgraph.OfFile, Name: in.Address()}] = depgraph.Gone
	}
	if len(states) == 0 {
		return nil, fmt.Errorf("%w; and %s", f.project.UnknownName(written), f.view.Missing(in))
	}
	var found []depgraph.Approval
	for _, subject := range slices.SortedFunc(maps.Keys(states), depgraph.Subject.Compare) {
		found = append(found, depgraph.Approval{Subject: subject, State: states[subject]})
	}
	return found, nil
}
