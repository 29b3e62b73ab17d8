package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/git"
)

// Decided is what `approve` or `waive` wrote.
type Decided struct {
	Approvals []depgraph.Approval
	Waivers   []depgraph.Waiver
}

// record changes the file of decisions, while no other process of this store does.
func (e *Engine) record(ctx context.Context, change func(*approvals.File)) error {
	unlock, err := e.store.Lock(ctx, "decisions\x00"+e.ws.Root(), func() {})
	if err != nil {
		return err
	}
	defer unlock()
	f, err := e.decisions()
	if err != nil {
		return err
	}
	change(f)
	return f.Save(e.ws.Root())
}

// signature returns who decides, by default as git knows them, and when.
func (e *Engine) signature(by string) (string, time.Time) {
	ask := func(key string) string {
		cmd := exec.Command("git", "config", key)
		cmd.Dir = e.ws.Root()
		out, _ := cmd.Output() // it need not be set
		return strings.TrimSpace(string(out))
	}
	if by == "" {
		by = cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), ask("user.name"))
		if email := cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), ask("user.email")); email != "" {
			by = strings.TrimSpace(by + " <" + email + ">")
		}
	}
	return cmp.Or(by, os.Getenv("USER"), os.Getenv("USERNAME"), "unknown"), time.Now().UTC().Truncate(time.Second)
}

// Approve records that a person accepts checks, commitments, protected files or
// the setting "protect" as they are now, or their absence. What is gone is looked
// for at the merge base of ref, or of the default branch, and in earlier commits.
func (e *Engine) Approve(ctx context.Context, names []string, ref, by string, resolve func(string) (string, error)) (*Decided, error) {
	now, err := e.Terms()
	if err != nil {
		return nil, err
	}
	a := &approver{world: &world{view: e.ws.View()}, engine: e, now: now}
	if base, err := e.OpenMergeBase(ref); err == nil {
		a.before, _ = base.Terms() // without them, more is approved by name and less by a glob
		base.Close()
	} else if ref != "" {
		return nil, err
	}
	var d Decided
	by, at := e.signature(by)
	for _, name := range names {
		found, err := a.named(name)
		if err == nil && len(found) == 0 {
			found, err = a.addressed(name, resolve)
		}
		if err != nil {
			return nil, fmt.Errorf("%w\nnothing was approved", err)
		}
		for _, approval := range found {
			approval.By, approval.At = by, at
			d.Approvals = append(d.Approvals, approval)
		}
	}
	return &d, e.record(ctx, func(f *approvals.File) {
		// A repeated approval must be told from the one at the base, which is spent.
		for i := range d.Approvals {
			for _, old := range f.Approvals {
				if old.Subject == d.Approvals[i].Subject && old.At.Equal(d.Approvals[i].At) {
					d.Approvals[i].At = old.At.Add(time.Second)
				}
			}
		}
		f.Approve(d.Approvals...)
	})
}

// approver finds what a person means to approve.
type approver struct {
	*world
	engine *Engine
	// before is nil if there is no base.
	now, before *depgraph.Terms
}

func stateOf(t depgraph.Term) depgraph.Approval {
	return depgraph.Approval{Subject: t.Subject, State: t.State()}
}

// named returns approvals for what the config calls, or once called, by a name.
func (a *approver) named(name string) (found []depgraph.Approval, err error) {
	for _, t := range a.now.Terms {
		if t.Name == name && t.Kind != depgraph.OfFile {
			found = append(found, stateOf(t))
		}
	}
	if c := a.engine.config.Commitment(name); c != nil && c.Review {
		review, err := a.review(c)
		if err != nil {
			return nil, err
		}
		found = append(found, review)
	}
	gone := func(subject depgraph.Subject) {
		if subject.Name == name && subject.Kind != depgraph.OfFile && !slices.ContainsFunc(found, func(f depgraph.Approval) bool { return f.Subject == subject }) {
			found = append(found, depgraph.Approval{Subject: subject, State: depgraph.Gone})
		}
	}
	if a.before != nil {
		for _, t := range a.before.Terms {
			gone(t.Subject)
		}
	}
	if digest, _ := a.view.Digest(a.view.Resolve(name)); len(found) == 0 && digest.Absent() {
		for _, earlier := range a.earlierConfigs() {
			if earlier.Check(name) != nil {
				gone(depgraph.Subject{Kind: depgraph.OfCheck, Name: name})
			} else if earlier.Commitment(name) != nil {
				gone(depgraph.Subject{Kind: depgraph.OfCommitment, Name: name})
			}
		}
	}
	return found, nil
}

// history returns the latest commits that changed a path, newest first.
func (a *approver) history(rel string) []string {
	repo, err := git.Open(a.view.Root())
	if err != nil {
		return nil
	}
	defer repo.Close()
	commits, _ := repo.Output("rev-list", "--max-count=20", "HEAD", "--", workspace.Join(repo.Prefix, rel)) // a new repository has none
	return strings.Fields(commits)
}

func (a *approver) earlierConfigs() (configs []*config.Config) {
	for _, commit := range a.history(config.FileName) {
		if base, err := a.engine.OpenBase(commit); err == nil {
			configs = append(configs, base.Config)
			base.Close()
		}
	}
	return configs
}

// addressed returns approvals for the files and regions at an address. Of those that a folder or glob has, it takes the changed ones.
func (a *approver) addressed(written string, resolve func(string) (string, error)) ([]depgraph.Approval, error) {
	address, err := resolve(written)
	if err != nil {
		return nil, err
	}
	in := a.view.Resolve(address)
	within := func(t depgraph.Term) bool {
		return t.Kind == depgraph.OfFile && (t.Name == in.Address() || in.Selector == "" && (t.File == in.Name || in.Kind == depgraph.Glob && workspace.Covers(in.Name)(t.File)))
	}
	matches, err := a.protectedBy(in)
	if err != nil {
		return nil, err
	}
	terms, err := a.fileTerms(matches)
	if err != nil {
		return nil, err
	}
	states := map[depgraph.Subject]string{}
	var unchanged []depgraph.Subject
	for _, t := range append(terms, slices.DeleteFunc(slices.Clone(a.now.Terms), func(t depgraph.Term) bool { return !within(t) })...) {
		states[t.Subject] = t.State()
	}
	if a.before != nil {
		for _, t := range a.before.Terms {
			if state, exists := states[t.Subject]; !exists && within(t) {
				states[t.Subject] = depgraph.Gone
			} else if state == t.State() && in.Kind == depgraph.Glob {
				unchanged = append(unchanged, t.Subject)
			}
		}
	}
	if len(unchanged) < len(states) { // else the change is older than the base that was guessed
		for _, subject := range unchanged {
			delete(states, subject)
		}
	}
	if in.Kind == depgraph.File && len(matches) > 0 && a.view.Ignored(in.Name, false) {
		hidden := hiddenTerm(in.Name)
		states[hidden.Subject] = hidden.State()
	}
	if len(states) == 0 && in.Kind != depgraph.Glob && len(a.history(in.Name)) > 0 {
		states[depgraph.Subject{Kind: depgraph.OfFile, Name: in.Address()}] = depgraph.Gone
	}
	if len(states) == 0 {
		return nil, fmt.Errorf("%w; and %s", a.engine.unknownName(written), a.view.Missing(in))
	}
	var found []depgraph.Approval
	for _, subject := range slices.SortedFunc(maps.Keys(states), depgraph.Subject.Compare) {
		found = append(found, depgraph.Approval{Subject: subject, State: states[subject]})
	}
	return found, nil
}

// Waive lets a commitment, a check or some of its units fall short until the end of a day.
func (e *Engine) Waive(ctx context.Context, w depgraph.Waiver) (*Decided, error) {
	if strings.TrimSpace(w.Reason) == "" {
		return nil, errors.New("a waiver needs a reason\ngive one with --reason TEXT")
	}
	if _, err := time.Parse(time.DateOnly, w.Until); err != nil {
		return nil, fmt.Errorf("a waiver needs an end date, and %q is none\ngive one like --until %s", w.Until, time.Now().AddDate(0, 0, 14).Format(time.DateOnly))
	}
	if !w.InForce(time.Now()) {
		return nil, fmt.Errorf("%s is over, in UTC\ngive a later day with --until", w.Until)
	}
	r, err := e.Status(ctx, Options{Names: []string{w.Name}})
	if err != nil {
		return nil, err
	}
	for _, u := range r.Units {
		if c := e.config.Commitment(w.Name); c != nil && u.State != depgraph.Passed && backs(c.Checks, u.Check, u.Unit) {
			w.Excuses = append(w.Excuses, u.Name())
		} else if c == nil && u.State == depgraph.Errored && u.Reasons[0].Input == w.Name {
			return nil, errors.New(u.Reasons[0].Message)
		}
	}
	w.By, w.At = e.signature(w.By)
	return &Decided{Waivers: []depgraph.Waiver{w}}, e.record(ctx, func(f *approvals.File) { f.Waive(w) })
}
