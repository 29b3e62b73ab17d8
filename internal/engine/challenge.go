package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/region"
	"revalidate/internal/workspace"
)

// Challenge is what came of damaging all that a commitment is about.
type Challenge struct {
	Statement
	Regions     []ChallengedRegion
	Interrupted bool
}

// ChallengedRegion is what came of damaging one region.
type ChallengedRegion struct {
	Address string
	// Tried describes each damage that still built. NoticedBy names a unit that did not pass after the last.
	Tried     []string
	NoticedBy string
}

// OK reports whether damage to every region was noticed.
func (c *Challenge) OK() bool {
	return !c.Interrupted && !slices.ContainsFunc(c.Regions, func(r ChallengedRegion) bool { return r.NoticedBy == "" })
}

// challenger runs a commitment's checks in a copy of the workspace.
type challenger struct {
	*Engine
	ctx        context.Context
	options    Options
	commitment *config.Commitment
}

// Challenge damages, in a copy of the workspace, each region that a commitment is about, and sees whether its checks fail.
func (e *Engine) Challenge(ctx context.Context, name string, o Options) (*Challenge, error) {
	c := e.config.Commitment(name)
	switch {
	case c == nil && e.checks[depgraph.ParseRef(name).Check] != nil:
		return nil, fmt.Errorf("%q is a check\nname a commitment, which says what there is to damage", name)
	case c == nil:
		return nil, e.unknownName(name)
	case len(c.About) == 0:
		return nil, &config.Error{Line: c.Line(""), Message: fmt.Sprintf("commitment %q is about nothing, so there is nothing to damage", name), Hint: "name its regions in about"}
	}
	scratch, err := os.MkdirTemp("", "revalidate-challenge-")
	if err != nil {
		return nil, err
	}
	defer workspace.RemoveCopy(scratch)
	root, err := e.ws.CopyTo(ctx, filepath.Join(scratch, "work"))
	if err != nil {
		return nil, fmt.Errorf("cannot copy the workspace: %w\nTMPDIR chooses where the copy goes", err)
	}
	o.Names = append([]string{name}, c.Checks...) // so that manual checks run
	ch := &challenger{ctx: ctx, options: o, commitment: c}
	if ch.Engine, err = OpenApart(root, filepath.Join(scratch, "store")); err != nil {
		return nil, err
	}
	defer ch.Close()
	return ch.run()
}

func (ch *challenger) run() (*Challenge, error) {
	began := time.Now()
	s, err := ch.Settle(ch.ctx, ch.options)
	if err != nil {
		return nil, err
	}
	s.Close()
	result := &Challenge{Statement: s.Commitments[0].Statement, Interrupted: s.Interrupted}
	if i := slices.IndexFunc(s.Units, func(u UnitResult) bool { return u.State != depgraph.Passed }); i >= 0 && !s.Interrupted {
		return nil, fmt.Errorf("%w: %s is %s in an undamaged copy of the workspace\nmake it pass first; if it does here, it needs files outside the workspace", ErrNotPassing, s.Units[i].Name(), s.Units[i].State)
	}
	about, errs := s.world.about(ch.commitment)
	if len(errs) > 0 {
		return nil, errs[0]
	}
	// Damage can make a loop endless.
	ch.options.FailFast, ch.options.Budget = true, 10*time.Since(began)+30*time.Second
	for _, in := range about {
		r, err := ch.challenge(in)
		if result.Interrupted = ch.ctx.Err() != nil; result.Interrupted {
			break
		} else if err != nil {
			return nil, err
		}
		result.Regions = append(result.Regions, r)
	}
	return result, nil
}

// ErrNotPassing says that a commitment cannot be challenged, since its checks do not pass to begin with.
var ErrNotPassing = errors.New("its evidence does not hold")

func (ch *challenger) challenge(in depgraph.Input) (r ChallengedRegion, err error) {
	r.Address = in.Address()
	rel, inside := ch.ws.Physical(in.Name)
	if !inside {
		return r, nil
	}
	original, err := ch.ws.View().Content(rel)
	if err != nil {
		return r, err
	}
	doc, err := ch.ws.View().Document(in.Name)
	if err != nil {
		return r, err
	}
	damages, err := doc.Damages(in.Selector)
	if err != nil {
		return r, workspace.InFile(in.Name, err)
	}
	defer func() { err = errors.Join(err, os.WriteFile(ch.ws.Absolute(rel), original, 0o600)) }()
	for _, damage := range damages {
		if err := os.WriteFile(ch.ws.Absolute(rel), damage.Data, 0o600); err != nil {
			return r, err
		}
		if !ch.builds(rel, doc.Build()) {
			continue
		}
		result, err := ch.Run(ch.ctx, ch.options)
		if err != nil {
			return r, err
		}
		if now, _ := os.ReadFile(ch.ws.Absolute(rel)); !bytes.Equal(now, damage.Data) { // a check has made it anew
			continue
		}
		var counts bool
		if r.NoticedBy, counts = ch.noticed(result, doc.Build()); counts {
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
	for dir := rel; dir != "" && len(b.Command) > 0; {
		dir, _ = workspace.Split(dir)
		if exists(ch.ws.Absolute(workspace.Join(dir, b.Root))) {
			cmd := exec.CommandContext(ch.ctx, b.Command[0], b.Command[1:]...)
			cmd.Dir = ch.ws.Absolute(dir)
			err := cmd.Run()
			return err == nil || errors.Is(err, exec.ErrNotFound)
		}
	}
	return true
}

// noticed returns a unit of the commitment that failed or hung. Damage that kept its checks from judging counts for nothing.
func (ch *challenger) noticed(r *Result, b region.Build) (by string, counts bool) {
	counts = true
	for _, u := range r.Units {
		hung := u.Ran && slices.ContainsFunc(u.Reasons, func(r depgraph.Reason) bool {
			return r.Message == errBudget.Error() || strings.HasPrefix(r.Message, checkers.ErrTimeout.Error())
		})
		switch {
		case u.State == depgraph.Passed:
		case u.Auxiliary || u.Trouble != nil && slices.ContainsFunc(b.Signs, func(sign string) bool { return bytes.Contains(u.Log, []byte(sign)) }):
			counts = false
		case backs(ch.commitment.Checks, u.Check, u.Unit) && (u.State == depgraph.Failed || hung):
			return u.Name(), true
		case u.State == depgraph.Blocked:
			counts = false
		}
	}
	return "", counts
}
