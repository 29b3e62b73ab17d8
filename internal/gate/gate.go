// Package gate finds the base of a change, and runs the checks as a merge gate.
//
// It runs git, reads the CI system's event file and may create a temporary store. It runs
// checks through the engine, and takes the variables from the engine's request.
package gate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/git"
)

// Options say what the gate compares with and how strict it is.
type Options struct {
	engine.Options
	// Ref names the base. If it is empty, the CI system's is taken, if there is one.
	Ref string
	// RequireReceipts counts no unit as unaffected. FailFlaky fails a unit that has both verdicts on the same inputs.
	RequireReceipts, FailFlaky bool
}

// Open opens the workspace at or above the request's folder without its daemon. If git tracks the store,
// a change could forge its receipts, so an empty one is used. The caller must call done last.
func Open(r engine.Request) (e *engine.Engine, done func() (notices []string), err error) {
	if e, err = engine.OpenStore(r); err != nil {
		return nil, nil, err
	}
	root, store := e.Workspace.Root(), e.Store.Dir()
	done = func() []string { return e.Close() }
	if storeIsTracked(root, store) {
		if store, err = os.MkdirTemp("", "revalidate-store-"); err != nil {
			return nil, nil, err
		}
		done = func() []string {
			defer workspace.RemoveCopy(store)
			return append(e.Close(), "git tracks files of the store, so its receipts count for nothing; remove them with `git rm -r --cached`")
		}
	}
	if e, err = engine.OpenWithStore(r, root, store); err != nil {
		return nil, nil, err
	}
	if err := e.LoadConfig(); err != nil {
		done()
		return nil, nil, err
	}
	e.UseMainCheckout(storeIsTracked)
	return e, done, nil
}

// storeIsTracked reports whether git tracks the store, a link to it, or anything in it but notes.
func storeIsTracked(root, store string) bool {
	repo, err := git.Open(root)
	if err != nil {
		return false
	}
	defer repo.Close()
	physical, _ := filepath.EvalSymlinks(store)
	for _, abs := range []string{store, physical} {
		rel, err := filepath.Rel(repo.Top, abs)
		if rel = filepath.ToSlash(rel); err != nil || !filepath.IsLocal(rel) {
			continue
		}
		files, err := repo.Output("ls-files", "-z", "--", rel)
		if err != nil && physical != "" { // it lies behind a link or in a submodule
			return true
		}
		for file := range strings.SplitSeq(files, "\x00") {
			if file != "" && file != rel+"/.gitignore" && !strings.HasPrefix(file, rel+"/notes/") {
				return true
			}
		}
	}
	return false
}

// Run runs the gate.
func Run(ctx context.Context, e *engine.Engine, o Options) (*engine.State, error) {
	found, err := findBase(e, o.Ref)
	if err != nil {
		return nil, err
	}
	outcome := &result.Gate{Warning: found.warning(), FailFlaky: o.FailFlaky}
	var changes depgraph.TermChanges
	if o.Gate = true; found.Ref != "" {
		o.Remote.Trusted = &config.Remote{}
	}
	if base := found.Base; base != nil {
		defer base.Close()
		o.Remote.Trusted = &base.Config.Remote
		// Checks can write files, so what was committed is looked at before any runs.
		if outcome.Base = base.Commit.ID; base.ConfigErr != nil {
			why, _, _ := strings.Cut(base.ConfigErr.Error(), "\n")
			outcome.Warning = why + "; everything is checked, and changes to the checks are not looked at"
		} else if changes, err = approval.CompareWithBase(e.Workspace, e.Project.Config, base); err != nil {
			return nil, err
		}
		if moved := base.MovedFrom(); moved != "" {
			outcome.Warning = "the base has its config at " + moved + ", so the checks cannot be compared with it"
		} else if !base.HasConfig {
			outcome.Warning = "the base has no config here, so everything is checked"
		}
		if outcome.Warning == "" && !o.RequireReceipts {
			o.Base = base
		}
	}
	s, err := e.Run(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	s.Gate, s.Unapproved, s.Approvals = outcome, changes.Unapproved, changes.Approvals
	return s, nil
}

// Affected returns what the changes since a base touch. Without a ref it takes the CI system's, or else the default branch.
func Affected(ctx context.Context, e *engine.Engine, ref string) (*result.Impact, error) {
	found, err := findBase(e, ref)
	if err == nil && found.Ref == "" {
		if found.Base, err = snapshot.OpenMergeBase(e.Workspace, ""); err != nil {
			err = fmt.Errorf("%w\nwithout a commit to compare with, name addresses", err)
		}
	}
	if err != nil {
		return nil, err
	}
	if found.Base != nil {
		defer found.Base.Close()
	}
	if found.Missing != "" {
		return query.AllAffected(ctx, e, found.Missing)
	}
	return query.AffectedSince(ctx, e, found.Base)
}
