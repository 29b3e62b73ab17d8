// Package gate decides whether a change may be merged.
package gate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/git"
)

// Options say what the gate compares with and how strict it is.
type Options struct {
	engine.Options
	// Base is a ref. If it is empty, the CI system's is taken, if there is one.
	Base string
	// RequireReceipts lets no unit stand as unaffected, and FailFlaky none that has both verdicts.
	RequireReceipts, FailFlaky bool
}

// Open opens the workspace at or above dir without its daemon. A store that came
// with the checkout is passed over for an empty one. The caller must call done last.
func Open(dir string) (e *engine.Engine, done func() (notices []string), err error) {
	if e, err = engine.OpenStore(dir); err != nil {
		return nil, nil, err
	}
	root, store := e.Workspace().Root(), e.Store().Dir()
	done = func() []string { return e.Close() }
	if committed(root, store) {
		if store, err = os.MkdirTemp("", "revalidate-store-"); err != nil {
			return nil, nil, err
		}
		done = func() []string {
			defer workspace.RemoveCopy(store)
			return append(e.Close(), "git tracks files of the store, so its receipts count for nothing; remove them with `git rm -r --cached`")
		}
	}
	if e, err = engine.OpenApart(root, store); err != nil {
		if e != nil {
			done()
		}
		return nil, nil, err
	}
	e.BorrowFromMain(committed)
	return e, done, nil
}

// committed reports whether git tracks the store, a link to it, or anything in it but notes.
func committed(root, store string) bool {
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

// Run runs the gate. The caller must Close the snapshot.
func Run(ctx context.Context, e *engine.Engine, o Options) (*engine.Snapshot, error) {
	found, err := findBase(e, o.Base)
	if err != nil {
		return nil, err
	}
	outcome := &engine.GateResult{Ref: found.Ref, Doubt: found.doubt(), FailFlaky: o.FailFlaky}
	var amendments depgraph.Amendments
	if o.Gate = (&engine.Gate{}); found.Ref != "" {
		o.Remote.Trusted = &config.Remote{}
	}
	if base := found.Base; base != nil {
		defer base.Close()
		o.Remote.Trusted = &base.Config.Remote
		// Checks can write files, so what was committed is looked at before any runs.
		if outcome.Base = base.Commit; base.ConfigErr != nil {
			why, _, _ := strings.Cut(base.ConfigErr.Error(), "\n")
			outcome.Doubt = why + "; everything is checked, and changes to the checks are not looked at"
		} else if amendments, err = e.AmendmentsSince(base); err != nil {
			return nil, err
		}
		if moved := base.MovedFrom(); moved != "" {
			outcome.Doubt = "the base has its config at " + moved + ", so the checks cannot be compared with it"
		} else if !base.HasConfig() {
			outcome.Doubt = "the base has no config here, so everything is checked"
		}
		if outcome.Doubt == "" && !o.RequireReceipts {
			o.Gate.Base = base
		}
	}
	s, err := e.Settle(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	s.Gate, s.Unapproved, s.Approvals = outcome, amendments.Unapproved, amendments.Approvals
	return s, nil
}

// Affected returns what the changes since a base touch. Without a ref it takes the CI system's, or else the default branch.
func Affected(ctx context.Context, e *engine.Engine, ref string) (*engine.Impact, error) {
	found, err := findBase(e, ref)
	if err == nil && found.Ref == "" {
		if found.Base, err = e.OpenMergeBase(""); err != nil {
			err = fmt.Errorf("%w\nwithout a commit to compare with, name addresses", err)
		}
	}
	if err != nil {
		return nil, err
	}
	if found.Base != nil {
		defer found.Base.Close()
	}
	if found.Lack != "" {
		return e.AllAffected(ctx, found.Lack)
	}
	return e.Affected(ctx, found.Base, nil)
}
