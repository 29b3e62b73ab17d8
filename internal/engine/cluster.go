package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/cache/remote"
	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// remoteScratch is where a command's own temporary files lie on the cluster.
const remoteScratch = workspace.StoreName + "-scratch"

// onCluster reports whether the commands of a check are sent to the server.
func (s *session) onCluster(t *checkRun) bool { return t.Remote && s.Remote.Exec && s.server != nil }

// execRemotely runs a command on the cluster. If that fails, it says so and runs it on a core of this machine.
func (a *attempt) execRemotely(ctx context.Context, c checkers.Command) (*checkers.Process, error) {
	if a.hasLinks(c.For) {
		return a.execHere(ctx, c)
	}
	p := &process{Command: c, began: time.Now(), origin: "the cluster at " + a.server.url}
	var outcome *remote.Outcome
	client, err := a.server.client()
	if err == nil {
		outcome, err = client.Execute(ctx, a.job(c))
	}
	if err == nil && len(a.check.Outputs) > 0 {
		err = a.receive(ctx, outcome, c.For)
		a.writes.unknown.Store(true)
		a.markQuiet()
	}
	if err != nil && ctx.Err() == nil {
		if !errors.Is(err, remote.ErrMoved) {
			a.serverFailed("checks run on this machine", err)
		}
		return a.execHere(ctx, c)
	}
	ended := &checkers.Process{Duration: time.Since(p.began)}
	if err != nil {
		err = context.Cause(ctx)
	} else if ended.ExitCode, ended.Output = outcome.ExitCode, bytes.ReplaceAll(outcome.Log, []byte(scratchFrom(c.Dir)), []byte(c.Scratch)); outcome.TimedOut {
		err = fmt.Errorf("%w after %s", checkers.ErrTimeout, a.check.Timeout)
	} else if outcome.ExitCode < 0 {
		ended.Signal = "a signal, on the cluster"
	}
	p.endedAt.Store(time.Now().UnixNano())
	a.mu.Lock()
	defer a.mu.Unlock()
	a.processes[ended] = p
	return ended, err
}

// execHere runs a command that was meant for the cluster, and so has no core yet.
func (a *attempt) execHere(ctx context.Context, c checkers.Command) (*checkers.Process, error) {
	select {
	case a.slots <- struct{}{}:
		defer func() { <-a.slots }()
	case <-ctx.Done(): // it will not start
	}
	return a.execLocally(ctx, c)
}

// hasLinks reports whether an input is a link, which servers do not all lay out as it is here.
func (a *attempt) hasLinks(units []depgraph.Unit) bool {
	for _, b := range a.baselinesFor(units) {
		for rel := range b.files {
			if st, _ := stamp.Of(a.ws.Absolute(rel)); st.Kind == stamp.Link {
				return true
			}
		}
	}
	return false
}

// scratchFrom returns the way from a working folder to the scratch folder.
func scratchFrom(dir string) string {
	if dir == "" {
		return remoteScratch
	}
	return strings.Repeat("../", 1+strings.Count(dir, "/")) + remoteScratch
}

// baselinesFor returns the baselines of the check and of some of its units.
func (a *attempt) baselinesFor(units []depgraph.Unit) []*baseline {
	all := []*baseline{a.common}
	for _, u := range units {
		all = append(all, a.each[u.Name])
	}
	return all
}

// job describes a command to the cluster. It starts at the root, so that outputs are named from there.
func (a *attempt) job(c checkers.Command) remote.Job {
	j := remote.Job{
		Args:  []string{"/bin/sh", "-c", `while [ "$1" ]; do mkdir -p "./$1"; shift; done; cd "./$2" && shift 2 && exec "$@" 2>&1`, "sh"},
		Files: map[string]string{}, Folders: []string{c.Dir}, Platform: a.check.Platform, Timeout: a.check.Timeout,
	}
	if !slices.Contains(a.check.Env, "PATH") {
		j.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	}
	for _, name := range a.check.Env {
		if value, set := os.LookupEnv(name); set {
			j.Env = append(j.Env, name+"="+value)
		}
	}
	for _, entry := range c.Env {
		if c.Scratch != "" {
			entry = strings.Replace(entry, "="+c.Scratch, "="+scratchFrom(c.Dir), 1)
		}
		j.Env = append(j.Env, entry)
	}
	scratch, _ := os.ReadDir(c.Scratch) // most commands have none
	for _, e := range scratch {
		j.Files[remoteScratch+"/"+e.Name()] = filepath.Join(c.Scratch, e.Name())
	}
	for _, b := range a.baselinesFor(c.For) {
		for rel := range b.files {
			j.Files[rel] = a.ws.Absolute(rel)
		}
		for _, in := range b.inputs {
			if in.Kind == depgraph.Glob && strings.HasSuffix(in.Name, "**") {
				folders, _ := a.view.Folders(in.Name) // its files have been read
				j.Folders = append(j.Folders, folders...)
			}
		}
		for _, out := range b.outputs {
			// A command may count on a folder that is there for its outputs. Some servers refuse one among the inputs.
			if base := workspace.Base(out.Name); base != "" && base != out.Name && exists(a.ws.Absolute(base)) {
				j.Args = append(j.Args, base)
			}
			if name, literal := workspace.Literal(out.Name); literal {
				j.OutputFiles = append(j.OutputFiles, name)
			} else {
				j.OutputFolders = append(j.OutputFolders, workspace.Base(out.Name))
			}
		}
	}
	j.Args = slices.Concat(j.Args, []string{"", c.Dir}, c.Args)
	return j
}

// receive writes the declared outputs among those that came back. Nothing can lead it out of the workspace.
func (a *attempt) receive(ctx context.Context, outcome *remote.Outcome, units []depgraph.Unit) error {
	var declared []depgraph.Input
	for _, b := range a.baselinesFor(units) {
		declared = append(declared, b.outputs...)
	}
	root, err := os.OpenRoot(a.Root())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	isDeclared, came := workspace.CoversOutputs(declared), map[string]bool{}
	for _, o := range outcome.Outputs {
		rel := strings.TrimPrefix(o.Path, "./")
		came[rel] = true
		if !filepath.IsLocal(rel) || path.Clean(rel) != rel || o.Link != "" && (path.IsAbs(o.Link) || !filepath.IsLocal(path.Join(path.Dir(rel), o.Link))) {
			return fmt.Errorf("the output %q leads out of the workspace", o.Path)
		}
		if !isDeclared(rel) || a.ws.InStore(rel) || slices.Contains(strings.Split(strings.ToLower(rel), "/"), ".git") {
			continue
		}
		if err := receiveFile(ctx, root, rel, o); err != nil {
			return fmt.Errorf("the output %s could not be written: %w", rel, err)
		}
	}
	if units[0].Name != "" { // what all the units write may be another's work
		declared = declared[len(a.common.outputs):]
	}
	// An earlier run's file would be taken for this one's.
	for _, in := range declared {
		present, err := a.ws.View().Survey(in)
		for _, r := range present.Readings {
			if outcome.ExitCode == 0 && !outcome.TimedOut && !came[r.Input.Name] && !r.Digest.Absent() {
				err = cmp.Or(err, root.Remove(r.Input.Name))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// receiveFile puts an output in place whole, and through no link, which an earlier output may have been.
func receiveFile(ctx context.Context, root *os.Root, rel string, o remote.Output) error {
	for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is not a folder", dir)
		}
	}
	if err := root.MkdirAll(path.Dir(rel), 0o777); err != nil {
		return err
	}
	draft, mode := path.Join(path.Dir(rel), ".revalidate-"+rand.Text()), fs.FileMode(0o666)
	defer func() { _ = root.Remove(draft) }()
	if o.Link != "" {
		return cmp.Or(root.Symlink(o.Link, draft), root.Rename(draft, rel))
	}
	if o.Executable {
		mode = 0o777
	}
	f, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(o.Fetch(ctx, f), f.Close()); err != nil {
		return err
	}
	return root.Rename(draft, rel)
}
