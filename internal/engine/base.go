package engine

import (
	"fmt"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/workspace"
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
		b.Config, b.ConfigErr = &config.Config{}, fmt.Errorf("the config at %.12s cannot be used: %w", at.ID, err)
	}
	return b, nil
}

func configIn(view *workspace.View) (*config.Config, error) {
	if digest, err := view.Digest(depgraph.Input{Kind: depgraph.File, Name: config.FileName}); err != nil || digest.Absent() {
		return &config.Config{}, err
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
func (b *Base) Changes() []Change { return b.at.Changes(b.disk.View()) }
