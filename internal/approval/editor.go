package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/config/approvals"
	"revalidate/internal/project"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
)

// Editor records what a person decides.
type Editor struct {
	Project   *project.Project
	Workspace *workspace.Workspace
	// Store has the lock that keeps two processes from writing at once.
	Store *cache.Store
	Now   time.Time
}

// Approve records that a person accepts checks, commitments, protected files or the setting "protect" as they
// are now, or their absence. What is gone is looked for at the merge base of ref, or of the default branch,
// and in earlier commits. resolve turns an address as the user wrote it into one from the workspace's root.
func (e Editor) Approve(ctx context.Context, names []string, ref, by string, resolve func(string) (string, error)) (*result.Decided, error) {
	now, err := Terms(e.Workspace, e.Project.Config)
	if err != nil {
		return nil, err
	}
	f := finder{project: e.Project, view: e.Workspace.View(), now: now, before: &depgraph.Terms{}}
	if base, err := snapshot.OpenMergeBase(e.Workspace, ref); err == nil {
		if before, err := TermsAt(base); err == nil { // without them, more is approved by name and less by a glob
			f.before = before
		}
		f.base = base.Commit.View
		defer base.Close()
	} else if ref != "" {
		return nil, err
	}
	var d result.Decided
	by, at := e.signature(by)
	for _, name := range names {
		found, err := f.byName(name)
		if err == nil && len(found) == 0 {
			found, err = f.byAddress(name, resolve)
		}
		if err != nil {
			return nil, fmt.Errorf("%w\nnothing was approved; for something that was removed, --base names where to look", err)
		}
		for _, approval := range found {
			approval.By, approval.At = by, at
			d.Approvals = append(d.Approvals, approval)
		}
	}
	return &d, e.edit(ctx, func(file *approvals.File) {
		// A repeated approval must differ from the one at the base, which counts no more.
		for i := range d.Approvals {
			for _, old := range file.Approvals {
				if old.Subject == d.Approvals[i].Subject && old.At.Equal(d.Approvals[i].At) {
					d.Approvals[i].At = old.At.Add(time.Second)
				}
			}
		}
		file.Approve(d.Approvals...)
	})
}

// Waive lets a commitment, a check or some of its units fall short until the end of a day. status tells where the name's units stand.
func (e Editor) Waive(ctx context.Context, w depgraph.Waiver, status func() ([]result.Unit, error)) (*result.Decided, error) {
	if strings.TrimSpace(w.Reason) == "" {
		return nil, errors.New("a waiver needs a reason\ngive one with --reason TEXT")
	}
	if _, err := time.Parse(time.DateOnly, w.Until); err != nil {
		return nil, fmt.Errorf("a waiver needs an end date, and %q is none\ngive one like --until %s", w.Until, e.Now.AddDate(0, 0, 14).Format(time.DateOnly))
	}
	if !w.InForce(e.Now) {
		return nil, fmt.Errorf("%s is over, in UTC\ngive a later day with --until", w.Until)
	}
	units, err := status()
	if err != nil {
		return nil, err
	}
	for _, u := range units {
		if c := e.Project.Config.Commitment(w.Name); c != nil && u.State != depgraph.Passed && depgraph.AnySelects(c.Checks, u.Check, u.Unit) {
			w.Excuses = append(w.Excuses, u.Name())
		} else if c == nil && u.State == depgraph.Errored && u.Reasons[0].Input == w.Name {
			return nil, errors.New(u.Reasons[0].Message)
		}
	}
	w.By, w.At = e.signature(w.By)
	return &result.Decided{Waivers: []depgraph.Waiver{w}}, e.edit(ctx, func(file *approvals.File) { file.Waive(w) })
}

// edit changes the file of approvals, while no other process of this store does.
func (e Editor) edit(ctx context.Context, change func(*approvals.File)) error {
	unlock, err := e.Store.Lock(ctx, "decisions\x00"+e.Workspace.Root(), func() {})
	if err != nil {
		return err
	}
	defer unlock()
	file, err := Load(e.Workspace)
	if err != nil {
		return err
	}
	change(file)
	return file.Save(e.Workspace.Root())
}

// signature returns who decides, by default as git knows them, and when.
func (e Editor) signature(by string) (string, time.Time) {
	env := e.Workspace.Env()
	gitConfig := func(key string) string {
		cmd := exec.Command("git", "config", key)
		cmd.Dir, cmd.Env = e.Workspace.Root(), env
		out, _ := cmd.Output() // it need not be set
		return strings.TrimSpace(string(out))
	}
	if by == "" {
		by = cmp.Or(env.Get("GIT_AUTHOR_NAME"), gitConfig("user.name"))
		if email := cmp.Or(env.Get("GIT_AUTHOR_EMAIL"), gitConfig("user.email")); email != "" {
			by = strings.TrimSpace(by + " <" + email + ">")
		}
	}
	return cmp.Or(by, env.Get("USER"), env.Get("USERNAME"), "unknown"), e.Now.UTC().Truncate(time.Second)
}
