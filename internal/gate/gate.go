// Package gate finds the base of a change, and runs the checks as a merge gate.
//
// It runs git, reads the CI system's event file and may create a temporary store. It runs
// checks through the engine, and takes the variables from the engine's request.
package gate

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/environ"
	"revalidate/internal/evidence"
	"revalidate/internal/project"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/git"
)

// Options say what the gate compares with and how strict it is.
type Options struct {
	engine.Options
	// Ref names the base. If it is empty, the CI system's is taken, or else the default branch.
	Ref string
	// RequireReceipts counts no unit as unaffected, and nor does a shard. FailFlaky fails a unit that has both verdicts on the same inputs.
	RequireReceipts, FailFlaky bool
	// RequireTested fails a changed function that no passing test executed.
	RequireTested bool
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
	w, err := want(o.Ref, e.Request.Env)
	if err != nil {
		return nil, err
	}
	if o.RequireTested && !e.Project.HasTests() {
		return nil, project.NoTestsError("--require-tested")
	}
	base, warning, err := openBase(e, w)
	if err != nil {
		return nil, err
	}
	outcome := &result.Gate{Warning: warning, FailFlaky: o.FailFlaky, RequireTested: o.RequireTested}
	var changes depgraph.TermChanges
	if o.Gate = true; base != nil {
		defer base.Close()
		// A base that nobody named is not trusted with credentials, but the change may still not choose the server.
		if w.name() != "" && !w.optional {
			o.Remote.Trusted = &base.Config.Remote
		} else if e.Project.Config.Remote != base.Config.Remote {
			o.Remote.Trusted = &config.Remote{}
		}
		// Checks can write files, so what was committed is looked at before any runs.
		if err := base.Commit.RequireChangesOnDisk(); err != nil {
			return nil, err
		}
		if err := requireWholeCheckout(ctx, e, o.Options, base); err != nil {
			return nil, err
		}
		nearer := base.NearerConfig(e.Request.Dir)
		if changes, err = approval.CompareWithBase(e.Workspace, e.Project.Config, base, nearer); err != nil {
			return nil, err
		}
		outcome.Base, outcome.Warning = base.Commit.ID, cmp.Or(configWarning(base, nearer), headWarning(base.Commit, e.Request.Env))
		if outcome.Warning == "" && !o.RequireReceipts && o.Shard.Count == 0 && w.passed && mayAssumeUnaffected(base.Commit, e.Request.Env) {
			o.Base = base
		}
	}
	s, err := e.Run(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	s.Gate, s.Unapproved, s.Approvals = outcome, changes.Unapproved, changes.Approvals
	if base != nil && o.Shard.Count == 0 { // these questions need the results of all the tests
		change := evidence.Since(base, s.Snapshot)
		change.Options, change.RequireTested = o.Options, o.RequireTested
		evidence.Review(ctx, e, s, change)
	}
	return s, nil
}

// configWarning says why the checks cannot be compared with those of the base, if they cannot.
// nearer is the config that the starting folder had there, if that is not the workspace's.
func configWarning(base *snapshot.Base, nearer string) string {
	switch moved := cmp.Or(nearer, base.MovedFrom()); {
	case base.ConfigErr != nil:
		why, _, _ := strings.Cut(base.ConfigErr.Error(), "\n")
		return why + "; everything is checked, and the config as a whole needs an approval"
	case moved != "":
		return "the base has its config at " + moved + ", so the checks cannot be compared with it"
	case !base.HasConfig:
		return "the base has no config here, so everything is checked"
	}
	return ""
}

// headWarning says that nothing is guarded if the base is the very commit under test.
// Edits since then are a change to guard, except in CI, where only a build step leaves any.
func headWarning(base *workspace.Commit, env environ.Env) string {
	if !base.IsHead() {
		return ""
	}
	if changed, _, _ := base.ChangedPaths(); len(changed) > 0 && !inCI(env) { // if git cannot say, none are known
		return ""
	}
	return "the base is HEAD itself; everything is checked, and committed changes to the checks are not looked at"
}

// mayAssumeUnaffected reports whether a base that passed shows that the units with unchanged inputs still pass.
//
// It does not after a change outside the workspace, which any command may
// read, or to the pipeline, which chooses the tools and the variables.
func mayAssumeUnaffected(base *workspace.Commit, env environ.Env) bool {
	changed, inWorkspace, err := base.ChangedPaths()
	if err != nil || len(inWorkspace) < len(changed) {
		return false
	}
	return !slices.ContainsFunc(changed, func(path string) bool {
		return workspace.Within(path, ".github/workflows") || workspace.Within(path, ".github/actions") || path == cmp.Or(env.Get("CI_CONFIG_PATH"), ".gitlab-ci.yml")
	})
}
