package engine

import (
	"fmt"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/git"
)

// Base is the workspace and its config as they stood at a commit.
type Base struct {
	// Commit is the id in full.
	Commit string
	View   *workspace.View
	// Config is empty if the commit has none, or if ConfigErr says why it cannot be used.
	Config    *config.Config
	ConfigErr error

	at   *workspace.Commit
	disk *workspace.Workspace
}

// Change is a file that is not as it was at the base.
type Change = workspace.Change

// OpenBase returns the workspace at the commit that rev names. The caller must Close it, and before the engine.
func (e *Engine) OpenBase(rev string) (*Base, error) {
	at, err := e.ws.At(rev)
	if err != nil {
		return nil, err
	}
	b := &Base{Commit: at.ID, View: at.View, at: at, disk: e.ws}
	if b.Config, err = configIn(at.View); err != nil {
		b.Config, b.ConfigErr = config.Empty(), fmt.Errorf("the config at %.12s cannot be used: %w", at.ID, err)
	}
	return b, nil
}

func configIn(view *workspace.View) (*config.Config, error) {
	if digest, err := view.Digest(depgraph.Input{Kind: depgraph.File, Name: config.FileName}); err != nil || digest.Absent() {
		return config.Empty(), err
	}
	data, err := view.Content(config.FileName)
	if err != nil {
		return nil, err
	}
	return config.Parse(data)
}

// Close ends the processes that read the commit.
func (b *Base) Close() { b.at.Close() }

// Changes lists the files that now differ from the base, sorted by path. An ignored file is among them only if the base holds it.
func (b *Base) Changes() []Change { return b.changesIn(b.disk.View()) }

func (b *Base) changesIn(now *workspace.View) []Change { return b.at.Changes(now) }

// defines reports whether the base has a check with the same definition.
func (b *Base) defines(c *check) bool {
	was := b.Config.Check(c.Name)
	return was != nil && (&check{Check: was, checker: c.checker}).definition() == c.definition()
}

// commits reports whether the base has the same commitment.
func (b *Base) commits(c *config.Commitment) bool {
	was := b.Config.Commitment(c.Name)
	return was != nil && was.Source == c.Source && was.Term(was.Statement).State() == c.Term(c.Statement).State()
}

// OpenMergeBase is like OpenBase for the newest commit that HEAD shares with
// ref or, if that is empty, with the default branch.
func (e *Engine) OpenMergeBase(ref string) (*Base, error) {
	repo, err := git.Open(e.ws.Root())
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	wanted := ref
	if ref == "" {
		wanted = repo.DefaultBranch()
	}
	commit, err := repo.MergeBase(wanted)
	if err != nil && ref == "" {
		commit, err = "HEAD", nil
	}
	if err != nil {
		return nil, err
	}
	return e.OpenBase(commit)
}

// Untracked returns the files on disk that git neither tracks nor ignores.
func (b *Base) Untracked() map[string]bool { return b.at.Untracked() }

// Terms returns what the workspace held itself to at the base.
func (b *Base) Terms() (*depgraph.Terms, error) {
	decisions := &approvals.File{}
	if digest, err := b.View.Digest(depgraph.Input{Kind: depgraph.File, Name: approvals.FileName}); err != nil {
		return nil, err
	} else if !digest.Absent() {
		data, err := b.View.Content(approvals.FileName)
		if err != nil {
			return nil, err
		}
		decisions, _ = approvals.Parse(data) // a line that could not be read there is new if it can be now
	}
	return termsOf(b.View, b.Config, b.Config.Protect, decisions)
}

// HasConfig reports whether the base has a config in the workspace's folder.
func (b *Base) HasConfig() bool {
	digest, _ := b.View.Digest(depgraph.Input{Kind: depgraph.File, Name: config.FileName}) // ConfigErr has any error
	return !digest.Absent()
}

// MovedFrom returns, for a base without a config here, one that it has elsewhere and that is gone.
func (b *Base) MovedFrom() string {
	if b.HasConfig() {
		return ""
	}
	return b.at.Removed(config.FileName)
}
