// Package runner has what the checkers that drive pytest, vitest and jest have in common.
package runner

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/internal/options"
	"revalidate/depgraph"
	"revalidate/internal/trace"
)

// Command reads a check's one option, the shell command that starts its runner. It is empty if that is left out.
func Command(spec checkers.Spec, use, example string) (string, error) {
	hint := fmt.Sprintf("write it like command = %q", example)
	o := options.OverTests(use, spec, "choose tests in the config of "+use+", or "+hint)
	value := o.Value("command")
	command, _ := value.(string)
	if command = strings.TrimSpace(command); value != nil && command == "" {
		o.Refuse("command", "must be a string that is not empty", hint)
	}
	return command, o.Err()
}

// Shell returns the arguments that run a user's command with any further ones added to it as data.
func Shell(command string) []string { return []string{"sh", "-c", command + ` "$@"`, "sh"} }

// Upwards returns these names in dir and in each folder above it, up to the workspace's root.
func Upwards(dir string, names ...string) (paths []string) {
	for dir = path.Clean(dir); ; dir = path.Dir(dir) {
		for _, name := range names {
			paths = append(paths, path.Join(dir, name))
		}
		if dir == path.Dir(dir) {
			return paths
		}
	}
}

// Inputs returns an input of one kind for each name.
func Inputs(kind depgraph.Kind, names ...string) []depgraph.Input {
	inputs := make([]depgraph.Input, len(names))
	for i, name := range names {
		inputs[i] = depgraph.Input{Kind: kind, Name: name}
	}
	return inputs
}

// Unpack copies the files of an embedded folder into a subfolder of a new temporary one, which it returns.
func Unpack(files fs.FS, from, to string) (string, error) {
	scratch, err := os.MkdirTemp("", "revalidate-")
	if err != nil {
		return "", err
	}
	sub, err := fs.Sub(files, from)
	if err == nil {
		err = os.CopyFS(filepath.Join(scratch, to), sub)
	}
	if err != nil {
		_ = os.RemoveAll(scratch)
	}
	return scratch, err
}

// Records reads the files of JSON lines in a folder, a list for each. A line that a crash cut short ends its file.
func Records[T any](dir string) (files [][]T) {
	entries, _ := os.ReadDir(dir) // without records there are no verdicts
	for _, e := range entries {
		if path.Ext(e.Name()) != ".jsonl" {
			continue
		}
		data, _ := os.ReadFile(filepath.Join(dir, e.Name()))
		var records []T
		for line := range bytes.Lines(data) {
			var record T
			if json.Unmarshal(line, &record) != nil {
				break
			}
			records = append(records, record)
		}
		files = append(files, records)
	}
	return files
}

// listTimeout bounds the listing of tests, which comes before any check's own timeout applies.
const listTimeout = 10 * time.Minute

// List runs a command that only lists tests. Nothing rests on what it reads, so it is not traced.
func List(ctx context.Context, w checkers.Workspace, c checkers.Command) (*checkers.Process, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("listing its tests %w after %s", checkers.ErrTimeout, listTimeout))
	defer cancel()
	dir := filepath.Join(w.Files().Root(), c.Dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return &checkers.Process{}, fmt.Errorf("its working folder, %s, is not a folder of the workspace", c.Dir)
	}
	program, err := w.Files().Env().LookPath(c.Args[0])
	if err != nil {
		return &checkers.Process{ExitCode: NotFound, Output: []byte(err.Error())}, nil
	}
	result, err := trace.Run(ctx, trace.Command{Args: append([]string{program}, c.Args[1:]...), Dir: dir, Env: w.Files().Env().With("PWD=" + dir).With(c.Env...)})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return &checkers.Process{ExitCode: result.ExitCode, Signal: result.Signal, Output: result.Output}, err
}

// Cmd returns an untraced command that runs in dir, with the request's variables and these further ones.
func Cmd(ctx context.Context, w checkers.Workspace, dir string, args, env []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Path, cmd.Err = w.Files().Env().LookPath(args[0])
	cmd.Dir, cmd.Env = dir, w.Files().Env().With("PWD="+dir).With(env...)
	return cmd
}

// NotFound is the exit code of a shell that did not find its command.
const NotFound = 127

// Failure says how a runner ended when that explains no verdict, with the end of its output.
func Failure(name string, p *checkers.Process) error {
	how := fmt.Sprintf("exited with %d", p.ExitCode)
	if p.Signal != "" {
		how = "was ended by " + p.Signal
	}
	var lines []string
	for scanner := bufio.NewScanner(bytes.NewReader(p.Output)); scanner.Scan(); {
		if line := strings.TrimSpace(scanner.Text()); line != "" && !strings.HasPrefix(line, "at ") {
			lines = append(lines, fmt.Sprintf("%.300s", line))
		}
	}
	if len(lines) == 0 {
		return errors.New(name + " " + how)
	}
	return fmt.Errorf("%s %s: %s", name, how, strings.Join(lines[max(0, len(lines)-5):], " | "))
}

// Verdicts are named by the plugins in these words.
const (
	Passed  = "passed"
	Failed  = "failed"
	Skipped = "skipped"
)

// Verdict returns the verdict that a word names, or none.
func Verdict(word string) depgraph.Verdict {
	switch word {
	case Passed:
		return depgraph.Pass
	case Failed:
		return depgraph.Fail
	case Skipped:
		return depgraph.Skip
	}
	return 0
}

// Within returns the workspace's name for an absolute path.
func Within(root, abs string) (string, bool) {
	rel, err := filepath.Rel(root, abs)
	if rel == "." {
		return "", true
	}
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}
