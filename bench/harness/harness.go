// Package harness runs a benchmark: it gives it a temporary folder, runs and times its commands, and ends it
// at the first error. It starts processes, reads the clock and handles interrupts.
//
// No benchmark can go on after an error, so errors are not returned. [Check] panics, and [Main] reports that and cleans up.
package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// ErrWrongVerdict is the one error with the exit code 1. Any other has 2.
var ErrWrongVerdict = errors.New("some verdicts were wrong")

// running ends when the benchmark is interrupted.
var running = context.Background()

// Main parses the flags and calls run with a temporary folder, which it removes afterwards.
func Main(run func(dir string)) {
	flag.Parse()
	running, _ = signal.NotifyContext(running, os.Interrupt, syscall.SIGTERM) // for as long as the process lives
	err := Catch(func() {
		dir := Must(os.MkdirTemp("", "revalidate-bench-"))
		defer func() { _ = os.RemoveAll(dir) }()
		run(dir)
	})
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
		if errors.Is(err, ErrWrongVerdict) {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

type failure struct{ error }

// Check ends the benchmark if there is an error, or if it has been interrupted.
func Check(err error) {
	if err := cmp.Or(context.Cause(running), err); err != nil {
		panic(failure{err})
	}
}

// Must checks the error of a call and returns its value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Failf ends the benchmark with an error that is formatted as by [fmt.Errorf].
func Failf(format string, args ...any) { Check(fmt.Errorf(format, args...)) }

// Catch calls step, and returns the error that would have ended the benchmark.
func Catch(step func()) (err error) {
	defer func() {
		p := recover()
		if f, ok := p.(failure); ok {
			err = f.error
		} else if p != nil {
			panic(p)
		}
	}()
	step()
	return nil
}

// During calls step, and begins the message of its error with what.
func During(what string, step func()) {
	if err := Catch(step); err != nil {
		Failf("%s: %w", what, err)
	}
}

// A Side is a folder in which commands run, with the variables that they get in addition to ours.
type Side struct {
	Dir string
	Env []string
	// Limit, if set, is the time after which a command is interrupted.
	Limit time.Duration
}

// Cost is in seconds. CPU includes the processes that the command waited for.
type Cost struct {
	Wall float64 `json:"wall"`
	CPU  float64 `json:"cpu"`
}

// Add adds another command's cost.
func (c *Cost) Add(other Cost) {
	c.Wall += other.Wall
	c.CPU += other.CPU
}

// Outcome is what became of a command.
type Outcome struct {
	Cost
	Code     int
	Stderr   string
	TimedOut bool
}

// Run runs a command, which may exit with any code.
func (s Side) Run(stdout io.Writer, argv ...string) Outcome {
	ctx, cancel := context.WithTimeout(running, cmp.Or(s.Limit, 24*time.Hour))
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, stdout, &stderr
	cmd.Env = append(cmd.Environ(), s.Env...)
	// An interrupt lets the command end its children.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	if ctx.Err() != nil {
		Check(running.Err())
		return Outcome{Code: -1, TimedOut: true}
	}
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Check(err)
	}
	state := cmd.ProcessState
	return Outcome{Cost{wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds()}, state.ExitCode(), stderr.String(), false}
}

// Output runs a command that has to succeed, and returns what it prints.
func (s Side) Output(argv ...string) string {
	var stdout strings.Builder
	if o := s.Run(&stdout, argv...); o.Code != 0 {
		Failf("%.200s: exit code %d\n%.2000s%.2000s", strings.Join(argv, " "), o.Code, o.Stderr, &stdout)
	}
	return stdout.String()
}

// Report is what revalidate said, and what it cost.
type Report struct {
	Cost  Cost `json:"-"`
	OK    bool
	Units []Unit
}

// Unit is an entry of a report.
type Unit struct {
	Unit, State string
	Ran         bool
}

// Revalidate runs a command of revalidate that prints a report as JSON. Its checks may pass or fail.
func (s Side) Revalidate(argv ...string) Report {
	var stdout bytes.Buffer
	o := s.Run(&stdout, argv...)
	report := Report{Cost: o.Cost}
	if o.Code != 0 && o.Code != 1 || json.Unmarshal(stdout.Bytes(), &report) != nil {
		Failf("revalidate gave no report, and exit code %d\n%.2000s%.2000s", o.Code, o.Stderr, &stdout)
	}
	return report
}
