package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A side is a copy of the project, with the environment that its commands get.
type side struct {
	dir string
	env []string
}

// cost is in seconds. CPU includes the processes that the command waited for.
type cost struct {
	Wall float64 `json:"wall"`
	CPU  float64 `json:"cpu"`
}

type outcome struct {
	cost
	code   int
	stderr string
}

// run returns an error only if the command could not run to its own end.
func (s side) run(ctx context.Context, stdout io.Writer, argv ...string) (outcome, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, stdout, &stderr
	cmd.Env = append(cmd.Environ(), s.env...)
	// An interrupt lets the command end its children.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	if ctx.Err() != nil {
		return outcome{}, ctx.Err()
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return outcome{}, err
	}
	state := cmd.ProcessState
	return outcome{cost{wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds()}, state.ExitCode(), stderr.String()}, nil
}

// output runs a command that has to succeed.
func (s side) output(ctx context.Context, argv ...string) ([]byte, error) {
	var stdout bytes.Buffer
	o, err := s.run(ctx, &stdout, argv...)
	if err == nil && o.code != 0 {
		err = fmt.Errorf("%s: exit code %d\n%.2000s%.2000s", strings.Join(argv, " "), o.code, o.stderr, stdout.Bytes())
	}
	return stdout.Bytes(), err
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// copyProject copies all but git's and revalidate's files. The copies are dated an hour back, because
// go test does not cache a result that rests on a file which is only seconds old.
func copyProject(to, from string) error {
	if err := os.CopyFS(to, projectFiles{os.DirFS(from).(fs.ReadLinkFS)}); err != nil {
		return err
	}
	past := time.Now().Add(-time.Hour)
	return filepath.WalkDir(to, func(file string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		return os.Chtimes(file, past, past)
	})
}

// projectFiles hides git's and revalidate's files, and pipes, sockets and devices.
type projectFiles struct{ fs.ReadLinkFS }

func (p projectFiles) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(p.ReadLinkFS, dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return slices.Contains([]string{".git", ".revalidate", configName}, e.Name()) || e.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	}), err
}
