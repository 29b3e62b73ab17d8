// Package runner has what the checkers for test runners have in common. It reads
// variables, starts untraced processes and writes temporary folders.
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
	"path/filepath"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/internal/options"
	"revalidate/depgraph"
	"revalidate/internal/secret"
	"revalidate/internal/shell"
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

// Scratch makes a temporary folder, and returns its path without links, as a trace has it. The caller removes it, even after an error.
func Scratch() (dir string, remove func(), err error) {
	made, err := os.MkdirTemp("", "revalidate-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(made)
	}
	return dir, func() { _ = os.RemoveAll(made) }, err
}

// Plugin is the code that is loaded into a test runner.
type Plugin struct {
	// Files has the code in the folder "plugin", and Folder is where that goes in a scratch folder.
	Files  fs.FS
	Folder string
}

// Unpack makes a scratch folder with the plugin and these further files. The caller removes it, even after an error.
func (p Plugin) Unpack(further map[string][]byte) (scratch string, remove func(), err error) {
	if scratch, err = os.MkdirTemp("", "revalidate-"); err == nil {
		files, _ := fs.Sub(p.Files, "plugin") // only an invalid name is an error
		err = os.CopyFS(filepath.Join(scratch, p.Folder), files)
	}
	for name, data := range further {
		if err == nil {
			err = os.WriteFile(filepath.Join(scratch, name), data, 0o600)
		}
	}
	return scratch, func() { _ = os.RemoveAll(scratch) }, err
}

// Records reads the files of JSON lines in a folder, a list for each. A line that a crash cut short ends its file.
func Records[T any](dir string) (files [][]T) {
	names, _ := fs.Glob(os.DirFS(dir), "*.jsonl") // without records there are no verdicts
	for _, name := range names {
		data, _ := os.ReadFile(filepath.Join(dir, name))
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

// List runs a command that only lists tests. No verdict depends on what it reads, so it is not traced.
func List(ctx context.Context, w checkers.Workspace, c checkers.Command) (*checkers.Process, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("listing its tests %w after %s", checkers.ErrTimeout, listTimeout))
	defer cancel()
	command, err := c.Resolve(w.Files().Root(), w.Files().Env(), shell.NewFinder(w.Files().Env()), false)
	if errors.Is(err, exec.ErrNotFound) {
		return &checkers.Process{ExitCode: NotFound, Output: []byte(err.Error())}, nil
	} else if err != nil {
		return &checkers.Process{}, err
	}
	result, err := trace.Run(ctx, command)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return &checkers.Process{ExitCode: result.ExitCode, Signal: result.Signal, Output: result.Output}, err
}

// Cmd returns an untraced command that runs in dir, with the request's variables and these further ones.
func Cmd(ctx context.Context, w checkers.Workspace, dir string, args, env []string) *exec.Cmd {
	args, further, err := shell.NewFinder(w.Files().Env()).Resolve(args, false)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Err = dir, w.Files().Env().With("PWD="+dir).With(env...).With(further...), err
	shell.QuoteForBatch(cmd)
	return cmd
}

// NotFound is the exit code of a shell that did not find its command.
const NotFound = 127

// Failure returns the error for a runner whose exit no test's verdict explains, with the end of its output.
func Failure(name string, p *checkers.Process) error {
	how := fmt.Sprintf("exited with %d", p.ExitCode)
	if p.Signal != "" {
		how = "was ended by " + p.Signal
	}
	var lines []string
	var inFrame bool
	for scanner := bufio.NewScanner(bytes.NewReader(p.Output)); scanner.Scan(); {
		// The frames of a stack trace would crowd out its message.
		line, wasFrame := strings.TrimSpace(scanner.Text()), inFrame
		inFrame = strings.HasPrefix(line, `File "`) || wasFrame && strings.HasPrefix(scanner.Text(), "    ")
		if line != "" && !inFrame && !strings.HasPrefix(line, "at ") {
			lines = append(lines, secret.Cut(line, 300))
		}
	}
	if len(lines) == 0 {
		return errors.New(name + " " + how)
	}
	return fmt.Errorf("%s %s: %s", name, how, strings.Join(lines[max(0, len(lines)-5):], " | "))
}

// These are the plugins' words for verdicts.
const (
	Passed  = "passed"
	Failed  = "failed"
	Skipped = "skipped"
)

// Outcome is the part of a plugin's record that says how a test ended.
type Outcome struct {
	Verdict, Log string
	Seconds      float64
	Findings     []depgraph.Finding
	// Cases has the name and the verdict of each test within the unit.
	Cases [][2]string
}

// Result returns the outcome as a unit's result, without inputs. An unknown word gives no verdict.
func (o Outcome) Result(u depgraph.Unit) checkers.Result {
	verdicts := map[string]depgraph.Verdict{Passed: depgraph.Pass, Failed: depgraph.Fail, Skipped: depgraph.Skip}
	r := checkers.Result{Units: []depgraph.Unit{u}, Verdict: verdicts[o.Verdict], Log: []byte(o.Log), Findings: o.Findings, Duration: time.Duration(o.Seconds * float64(time.Second))}
	for _, c := range o.Cases {
		r.Cases = append(r.Cases, depgraph.Case{Name: c[0], Verdict: verdicts[c[1]]})
	}
	return r
}
