package executor

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/cache/remote"
	"revalidate/checkers"
	"revalidate/internal/sched"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// Cluster runs commands on a Remote Execution server. Those that it cannot run there, it runs on this machine.
type Cluster struct {
	URL    string
	Client func() (*remote.Client, error)
	// Failed is told why the server could not run a command.
	Failed func(error)
	// Local takes over such a command, on one of these Cores.
	Local *Local
	Cores sched.Slots
}

// remoteScratch is where a command's own temporary files lie on the cluster.
const remoteScratch = workspace.StoreName + "-scratch"

// Run implements [Executor].
func (c *Cluster) Run(ctx context.Context, job Job) (*checkers.Process, error) {
	ws, began := c.Local.workspace, time.Now()
	// Servers do not all lay out a link as it is here.
	if slices.ContainsFunc(job.Declared.Files, func(rel string) bool {
		st, _ := stamp.Of(ws.Absolute(rel))
		return st.Kind == stamp.Link
	}) {
		return c.runHere(ctx, job)
	}
	var outcome *remote.Outcome
	client, err := c.Client()
	if err == nil {
		outcome, err = client.Execute(ctx, describe(ws, job))
	}
	if err == nil && len(job.Declared.Outputs) > 0 {
		err = receive(ctx, ws, outcome, job.Declared)
	}
	if err != nil && ctx.Err() == nil {
		if !errors.Is(err, remote.ErrInputChanged) {
			c.Failed(err)
		}
		return c.runHere(ctx, job)
	}
	p := &checkers.Process{Duration: time.Since(began), Origin: "the cluster at " + c.URL}
	if err != nil {
		return p, context.Cause(ctx)
	}
	p.ExitCode, p.Output = outcome.ExitCode, bytes.ReplaceAll(outcome.Log, []byte(scratchFrom(job.Dir)), []byte(job.Scratch))
	if outcome.TimedOut {
		return p, timedOut(job.Timeout)
	} else if outcome.ExitCode < 0 {
		p.Signal = "a signal, on the cluster"
	}
	return p, nil
}

func (c *Cluster) runHere(ctx context.Context, job Job) (*checkers.Process, error) {
	if c.Cores.Take(ctx) { // otherwise ctx has ended, and the command will not start
		defer c.Cores.Release()
	}
	return c.Local.Run(ctx, job)
}

// scratchFrom returns the way from a working folder to the scratch folder.
func scratchFrom(dir string) string {
	if dir == "" {
		return remoteScratch
	}
	return strings.Repeat("../", 1+strings.Count(dir, "/")) + remoteScratch
}

// launcher makes the folders in its first arguments, up to an empty one. It then
// enters the folder in the next, and runs the rest as a command.
const launcher = `while [ "$1" ]; do mkdir -p "./$1"; shift; done; cd "./$2" && shift 2 && exec "$@" 2>&1`

// describe returns a job as the cluster gets it. It starts at the root, so that outputs are named from there.
func describe(ws *workspace.Workspace, job Job) remote.Job {
	d := job.Declared
	j := remote.Job{
		Args:  []string{"/bin/sh", "-c", launcher, "sh"},
		Files: map[string]string{}, Folders: append([]string{job.Dir}, d.Folders...), Platform: d.Platform, Timeout: job.Timeout,
	}
	if !slices.Contains(d.Variables, "PATH") {
		j.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	}
	for _, name := range d.Variables {
		if value, set := ws.Env().Lookup(name); set {
			j.Env = append(j.Env, name+"="+value)
		}
	}
	for _, entry := range job.Env {
		if job.Scratch != "" {
			entry = strings.Replace(entry, "="+job.Scratch, "="+scratchFrom(job.Dir), 1)
		}
		j.Env = append(j.Env, entry)
	}
	scratch, _ := os.ReadDir(job.Scratch) // most commands have none
	for _, e := range scratch {
		j.Files[remoteScratch+"/"+e.Name()] = filepath.Join(job.Scratch, e.Name())
	}
	for _, rel := range d.Files {
		j.Files[rel] = ws.Absolute(rel)
	}
	for _, out := range d.Outputs {
		// A command may count on a folder that is there for its outputs. Some servers refuse such a folder among the inputs.
		base := workspace.Base(out.Name)
		if st, _ := stamp.Of(ws.Absolute(base)); base != "" && base != out.Name && st.Kind != stamp.Absent {
			j.Args = append(j.Args, base)
		}
		if name, literal := workspace.Literal(out.Name); literal {
			j.OutputFiles = append(j.OutputFiles, name)
		} else {
			j.OutputFolders = append(j.OutputFolders, base)
		}
	}
	j.Args = slices.Concat(j.Args, []string{"", job.Dir}, job.Args)
	return j
}
