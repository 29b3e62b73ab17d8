package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// A Side is a folder in which commands run, with the variables that they get in addition to ours.
type Side struct {
	Dir string
	Env []string
	// Limit, if set, is the time after which a command is interrupted.
	Limit time.Duration
	// Input, if set, is what a command reads on its standard input.
	Input []byte
}

// Cost is in seconds. CPU includes the processes that the command waited for and, after [Isolate], all its other descendants.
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
	if s.Input != nil {
		cmd.Stdin = bytes.NewReader(s.Input)
	}
	cmd.Env = append(cmd.Environ(), s.Env...)
	// An interrupt lets the command end its children.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	unwaited := leftovers.charge(s.Dir)
	if ctx.Err() != nil {
		leftovers.end(s.Dir)
		Check(running.Err())
		return Outcome{Code: -1, TimedOut: true}
	}
	if _, exited := errors.AsType[*exec.ExitError](err); !exited && !errors.Is(err, exec.ErrWaitDelay) {
		Check(err)
	}
	state := cmd.ProcessState
	return Outcome{Cost{wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds() + unwaited}, state.ExitCode(), stderr.String(), false}
}

// Output runs a command that has to succeed, and returns what it prints.
func (s Side) Output(argv ...string) string {
	var stdout strings.Builder
	if o := s.Run(&stdout, argv...); o.Code != 0 {
		Failf("%.200s: exit code %d\n%.2000s%.2000s", strings.Join(argv, " "), o.Code, o.Stderr, &stdout)
	}
	return stdout.String()
}

// Repeat is the cost of a command that does the same each time.
type Repeat struct {
	Cost
	Megabytes float64 `json:"megabytes"`
}

// Repeat returns the median cost of several runs, and the peak memory of the largest process in one more.
func (s Side) Repeat(runs int, argv ...string) Repeat {
	var wall, cpu []float64
	for range runs {
		o := s.Run(io.Discard, argv...)
		wall, cpu = append(wall, o.Wall), append(cpu, o.CPU)
	}
	return Repeat{Cost{Median(wall), Median(cpu)}, PeakMemory(func(argv ...string) { s.Run(io.Discard, argv...) }, argv...)}
}

// Median needs at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
