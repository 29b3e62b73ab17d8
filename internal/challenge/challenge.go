// Package challenge tests the evidence itself. [Audit] reruns units whose receipts hold. [Commitment] damages
// what a commitment is about, and [Changes] the changed lines, to see whether the checks notice.
//
// It runs checks through the engine. It writes only to a temporary copy of the workspace.
package challenge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/inputs"
	"revalidate/internal/region"
	"revalidate/internal/result"
	"revalidate/internal/trial"
	"revalidate/internal/workspace"
)

// ErrNotPassing says that a commitment cannot be challenged, since its checks do not pass to begin with.
var ErrNotPassing = errors.New("its evidence does not hold")

// challenger runs a commitment's checks in a copy of the workspace.
type challenger struct {
	ctx        context.Context
	copy       *engine.Engine
	options    engine.Options
	commitment *config.Commitment
}

// Commitment damages, in a copy of the workspace, each region that a commitment is about, and sees whether its checks fail.
func Commitment(ctx context.Context, e *engine.Engine, name string, o engine.Options) (*result.Challenge, error) {
	c := e.Project.Config.Commitment(name)
	switch {
	case c == nil && e.Project.Checks[depgraph.ParseRef(name).Check] != nil:
		return nil, fmt.Errorf("%q is a check\nname a commitment, which says what there is to damage", name)
	case c == nil:
		return nil, e.Project.UnknownName(name)
	case c.Requirement != nil && len(c.Checks) == 0:
		return nil, fmt.Errorf("%w: no test cites %s", ErrNotPassing, name)
	case len(c.About) == 0 && c.Requirement == nil:
		return nil, &config.Error{Line: c.Line(""), Message: fmt.Sprintf("commitment %q is about nothing, so there is nothing to damage", name), Hint: "name its regions in about"}
	}
	scratch, err := trial.Open(ctx, e)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	o.Names = []string{name}
	if c.Requirement == nil {
		o.Names = append(o.Names, c.Checks...) // so that manual checks run
	}
	ch := &challenger{ctx: ctx, options: o, commitment: c}
	if ch.copy, err = scratch.Engine(func(*config.Config) {}); err != nil {
		return nil, err
	}
	defer ch.copy.Close()
	return ch.run()
}

func (ch *challenger) run() (*result.Challenge, error) {
	began := time.Now()
	s, err := ch.copy.Run(ch.ctx, ch.options)
	if err != nil {
		return nil, err
	}
	challenge := &result.Challenge{Statement: s.Commitments[0].Statement, Interrupted: s.Interrupted}
	if i := slices.IndexFunc(s.Units, func(u result.Unit) bool { return u.State != depgraph.Passed }); i >= 0 && !s.Interrupted {
		return nil, fmt.Errorf("%w: %s is %s in an undamaged copy of the workspace\nmake it pass first; if it does here, it needs files outside the workspace", ErrNotPassing, s.Units[i].Name(), s.Units[i].State)
	}
	about, errs := inputs.About(s.Snapshot.Files(), &config.Commitment{About: s.Planner.About(s.Snapshot, s.Plan, ch.commitment)})
	if len(errs) > 0 {
		return nil, errs[0]
	}
	// Damage can make a loop endless.
	ch.options.FailFast, ch.options.Budget = true, 10*time.Since(began)+30*time.Second
	for _, in := range about {
		r, err := ch.damage(in)
		if challenge.Interrupted = ch.ctx.Err() != nil; challenge.Interrupted {
			break
		} else if err != nil {
			return nil, err
		}
		challenge.Regions = append(challenge.Regions, r)
	}
	return challenge, nil
}

// damage tries one damage to a region after another, until a check notices. It then restores the file.
func (ch *challenger) damage(in depgraph.Input) (r result.ChallengedRegion, err error) {
	r.Address = in.Address()
	view := ch.copy.Workspace.View()
	rel, inside := view.Physical(in.Name)
	if !inside {
		return r, nil
	}
	original, err := view.Content(rel)
	if err != nil {
		return r, err
	}
	doc, err := view.Document(in.Name)
	if err != nil {
		return r, err
	}
	damages, err := doc.Damages(in.Selector)
	if err != nil {
		return r, workspace.InFile(in.Name, err)
	}
	file := view.Absolute(rel)
	defer func() { err = errors.Join(err, os.WriteFile(file, original, 0o600)) }()
	for _, damage := range damages {
		if err := os.WriteFile(file, damage.Data, 0o600); err != nil {
			return r, err
		}
		if !ch.builds(rel, doc.Build()) {
			continue
		}
		s, err := ch.copy.Run(ch.ctx, ch.options)
		if err != nil {
			return r, err
		}
		if now, _ := os.ReadFile(file); !bytes.Equal(now, damage.Data) { // a check has written the file anew
			continue
		}
		var counts bool
		if r.NoticedBy, counts = ch.noticed(s.Result, doc.Build()); counts {
			r.Tried = append(r.Tried, damage.What)
		}
		if r.NoticedBy != "" {
			break
		}
	}
	return r, nil
}

// builds asks the language's own tool, if it has one that is installed.
func (ch *challenger) builds(rel string, b region.Build) bool {
	ws := ch.copy.Workspace
	for dir := rel; dir != "" && len(b.Command) > 0; {
		dir, _ = workspace.Split(dir)
		if _, err := os.Lstat(ws.Absolute(workspace.Join(dir, b.Root))); err == nil {
			cmd := exec.CommandContext(ch.ctx, b.Command[0], b.Command[1:]...)
			cmd.Dir = ws.Absolute(dir)
			err := cmd.Run()
			return err == nil || errors.Is(err, exec.ErrNotFound)
		}
	}
	return true
}

// noticed returns a unit of the commitment that failed or hung. Damage that kept its checks from giving a verdict does not count.
func (ch *challenger) noticed(r *result.Result, b region.Build) (by string, counts bool) {
	counts = true
	for _, u := range r.Units {
		hung := u.Ran && slices.ContainsFunc(u.Reasons, func(r depgraph.Reason) bool {
			return r.Message == checkers.ErrBudget.Error() || strings.HasPrefix(r.Message, checkers.ErrTimeout.Error())
		})
		switch {
		case u.State == depgraph.Passed:
		case u.Auxiliary || u.Failure != nil && slices.ContainsFunc(b.Signs, func(sign string) bool { return bytes.Contains(u.Log, []byte(sign)) }):
			counts = false
		case depgraph.AnySelects(ch.commitment.Checks, u.Check, u.Unit) && (u.State == depgraph.Failed || hung):
			return u.Name(), true
		case u.State == depgraph.Blocked:
			counts = false
		}
	}
	return "", counts
}
