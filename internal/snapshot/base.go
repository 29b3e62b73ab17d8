package snapshot

import (
	"cmp"
	"fmt"
	"path/filepath"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/git"
)

// Base is the workspace and its config as they stood at a commit.
type Base struct {
	Commit *workspace.Commit
	// Config is empty if the commit has none, or if ConfigErr says why it cannot be used.
	Config    *config.Config
	ConfigErr error
	// HasConfig says that the commit has a config in the workspace's folder.
	HasConfig bool
}

// OpenBase returns the workspace at the commit that rev names. The caller must Close it, before the workspace's index is saved.
func OpenBase(ws *workspace.Workspace, rev string) (*Base, error) {
	commit, err := ws.At(rev)
	if err != nil {
		return nil, err
	}
	b := &Base{Commit: commit, Config: config.Empty()}
	data, found, err := b.File(config.FileName)
	if b.HasConfig = found; found && err == nil {
		b.Config, err = config.Parse(data)
	}
	if err != nil {
		b.Config, b.ConfigErr = config.Empty(), fmt.Errorf("the config at %.12s cannot be used: %w", commit.ID, err)
	}
	return b, nil
}

// OpenMergeBase is like OpenBase for the newest commit that HEAD shares with
// ref or, if that is empty, with the default branch.
func OpenMergeBase(ws *workspace.Workspace, ref string) (*Base, error) {
	repo, err := git.Open(ws.Root())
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
	return OpenBase(ws, commit)
}

// Close ends the processes that read the commit.
func (b *Base) Close() { b.Commit.Close() }

// File returns the content of a file at the base, and whether it is there.
func (b *Base) File(rel string) (data []byte, found bool, err error) {
	if digest, err := b.Commit.View.Digest(depgraph.Input{Kind: depgraph.File, Name: rel}); err != nil || digest.Absent() {
		return nil, false, err
	}
	data, err = b.Commit.View.Content(rel)
	return data, true, err
}

// MovedFrom returns, for a base without a config here, the path of one that it has in a folder above, or that is gone.
func (b *Base) MovedFrom() string {
	if b.HasConfig {
		return ""
	}
	return cmp.Or(b.Commit.Above(config.FileName), b.Commit.Removed(config.FileName))
}

// NearerConfig returns the path of the config that a folder of the workspace had at the base, if that lay below the root.
func (b *Base) NearerConfig(dir string) string {
	abs, _ := filepath.Abs(dir) // the workspace was found from there
	abs, _ = filepath.EvalSymlinks(abs)
	for rel, inside := b.Commit.Disk().Relative(abs); inside && rel != ""; rel, _ = workspace.Split(rel) {
		if _, found, _ := b.File(workspace.Join(rel, config.FileName)); found { // what cannot be read is still there
			return workspace.Join(rel, config.FileName)
		}
	}
	return ""
}

// At returns the snapshot of the files at a base, with today's config, tools and variables.
func (s *Snapshot) At(base *Base) *Snapshot {
	past, _ := Once(s, base, func() (*Snapshot, error) {
		past := s.Source.Of(base.Commit.View)
		past.commit, past.present = base.Commit, s
		return past, nil
	})
	return past
}

// Diff returns the difference that some changes make. With a base it compares
// digests, except in the uncommitted files, whose earlier content was not the base's.
func (s *Snapshot) Diff(changes func() []depgraph.Change, base *Base, uncommitted []depgraph.Change) *depgraph.Diff {
	if base == nil {
		return depgraph.NewDiff(s, changes, nil, nil)
	}
	return depgraph.NewDiff(s, changes, committed{base.Commit, s.At(base)}, uncommitted)
}

// Since returns the difference between a base and the snapshot.
func (s *Snapshot) Since(base *Base) *depgraph.Diff {
	return s.Diff(func() []depgraph.Change { return base.Commit.Changes(s.view) }, base, nil)
}

// committed is a commit as a [depgraph.Base].
type committed struct {
	*workspace.Commit
	snapshot *Snapshot
}

func (c committed) Digest(in depgraph.Input) (depgraph.Digest, error) { return c.snapshot.Digest(in) }

// Redefines reports whether a check or a commitment of the snapshot is not so at the base.
func (s *Snapshot) Redefines(base *Base, n depgraph.Node) bool {
	redefined, _ := Once(s, [2]any{base, n}, func() (bool, error) {
		if n.Kind == depgraph.CheckNode {
			return !s.Source.Project.Checks[n.Name].SameIn(base.Config), nil
		}
		is, was := s.Source.Project.Config.Commitment(n.Name), base.Config.Commitment(n.Name)
		if is.Requirement != nil { // its words and its tests are in files
			return base.Config.Spec(is.Requirement.Table) == nil, nil
		}
		return was == nil || was.Source != is.Source || was.Term(was.Statement).State() != is.Term(is.Statement).State(), nil
	})
	return redefined
}
