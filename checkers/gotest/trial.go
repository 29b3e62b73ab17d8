package gotest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/probe"
	"revalidate/checkers/gotest/internal/transcript"
	"revalidate/depgraph"
)

// trial is one process of a test binary.
type trial struct {
	tests   []string
	process *checkers.Process
	// err says why the process was cut short, and unrecorded why it is not known what it executed.
	err, unrecorded error
	*transcript.Transcript
	marks probe.Marks
	// strays were executed by processes that lost their environment while this one ran.
	strays    []int
	variables []string
	// crowded says that another process of the binary ran at the same time.
	crowded bool
	sight   func() *sight
}

// outcome is what became of one test in a trial.
type outcome struct {
	*trial
	verdict depgraph.Verdict
	err     error
	// remark goes at the end of the log.
	remark string
}

// timedOut is what a test binary prints at its -timeout.
const timedOut = "panic: test timed out"

// try runs tests in one process, as go test would start it.
func (s *suite) try(tests []string) *trial {
	t, board, testlog, layout := &trial{tests: tests}, s.newPath(), s.newPath(), &s.probes.layout
	defer func() { _, _ = os.Remove(board), os.Remove(testlog) }()
	toolchain := s.target.module.toolchain
	args := []string{s.binary, "-test.paniconexit0", "-test.v=test2json", "-test.testlogfile=" + testlog}
	if len(tests) < len(s.tests) || len(tests) == 1 {
		args = append(args, "-test.run=^(?:"+strings.Join(tests, "|")+")$")
	}
	env := []string{probe.Variable + "=" + board, "PATH=" + filepath.Dir(toolchain.command()) + string(filepath.ListSeparator) + s.w.Files().Env().Get("PATH")}
	before, err := layout.Read(s.probes.strayBoard())
	t.unrecorded = cmp.Or(err, layout.Create(board, len(tests) > 1 && !s.byPackage))

	t.crowded = s.running.Add(1) > 1
	ticket := s.started.Add(1)
	ctx, cancel := s.patience(tests)
	defer cancel()
	t.process, t.err = s.host.Exec(ctx, checkers.Command{Args: append(args, toolchain.flags.test...), Dir: s.target.dir, Env: env, Scratch: s.scratch, Lends: true})
	t.crowded = t.crowded || s.started.Load() != ticket
	s.running.Add(-1)
	if errors.Is(t.err, checkers.ErrTimeout) || bytes.Contains(t.process.Output, []byte(timedOut)) {
		s.hung.Store(true)
	}
	if t.err == nil && t.process.Signal != "" {
		t.err = fmt.Errorf("ended by %s", t.process.Signal)
	}

	t.Transcript = transcript.Parse(t.process.Output)
	after, strayErr := layout.Read(s.probes.strayBoard())
	if after.Mapped != before.Mapped {
		t.strays = after.All
	}
	t.marks, err = layout.Read(board)
	if t.unrecorded = cmp.Or(t.unrecorded, err, strayErr); t.unrecorded == nil && len(t.Tests) > 0 && s.probes.probed[s.target.dir] && len(t.marks.All) == 0 {
		t.unrecorded = errors.New("the functions that it executed were not recorded")
	}
	logged, _ := os.ReadFile(testlog) // a process that crashed has left none
	for line := range strings.Lines(string(logged)) {
		if name, ok := strings.CutPrefix(line, "getenv "); ok {
			t.variables = append(t.variables, strings.TrimSuffix(name, "\n"))
		}
	}
	t.sight = sync.OnceValue(func() *sight { return s.sightOf(t.marks.All, t.strays) })
	return t
}

// patience returns the context for a process. An endless loop costs go test one
// timeout, and must not cost us one for each test that reaches it. So after the
// first, a test gets a generous multiple of its usual time, and past that no verdict.
// The allowance on top of that shrinks as more are stopped.
func (s *suite) patience(tests []string) (context.Context, context.CancelFunc) {
	limit := 2 * time.Second >> min(3, s.stopped.Load())
	for _, name := range tests {
		usual, known := s.times[name]
		if !known || !s.hung.Load() {
			return context.WithCancel(s.ctx)
		}
		limit += 10 * usual
	}
	cause := fmt.Errorf("stopped after %s, far beyond its usual time, since another test of the package had timed out", limit.Round(time.Second/10))
	ctx, cancel := context.WithTimeoutCause(s.ctx, limit, cause)
	return ctx, func() {
		if cancel(); errors.Is(context.Cause(ctx), cause) {
			s.stopped.Add(1)
		}
	}
}

// mostNames keeps the argument that names the tests within the system's limit.
const mostNames = 300

// run judges tests in one process, and in further ones if a crash keeps some from their turn.
func (s *suite) run(tests []string) map[string]outcome {
	outcomes := make(map[string]outcome, len(tests))
	for queue := [][]string{tests}; len(queue) > 0 && s.ctx.Err() == nil; queue = queue[1:] {
		if tests := queue[0]; len(tests) > mostNames && len(tests) < len(s.tests) {
			queue = slices.AppendSeq(queue, slices.Chunk(tests, mostNames))
			continue
		}
		t := s.try(queue[0])
		suspects, waiting := t.judge(outcomes)
		if queue = slices.AppendSeq(queue, slices.Chunk(suspects, 1)); len(waiting) > 0 {
			queue = append(queue, waiting)
		}
	}
	return outcomes
}

// judge adds the outcomes that the trial settles. It returns the tests that have
// to run alone, since one of them ended the process, and those that had no turn.
func (t *trial) judge(outcomes map[string]outcome) (suspects, waiting []string) {
	var ended []string
	explained := false
	for _, name := range t.tests {
		switch test := t.Tests[name]; {
		case test != nil && test.Verdict == depgraph.Fail:
			ended, explained = append(ended, name), true
		case test != nil && test.Running:
			suspects = append(suspects, name)
		case test != nil && test.Verdict != 0:
			ended = append(ended, name)
		default:
			waiting = append(waiting, name)
		}
	}
	crash := outcome{trial: t, verdict: depgraph.Fail, remark: fmt.Sprintf("the test binary exited with status %d", t.process.ExitCode)}
	if t.err != nil {
		crash = outcome{trial: t, err: t.err}
	}
	clean := t.err == nil && t.process.ExitCode == 0
	for _, name := range ended {
		if outcomes[name] = (outcome{trial: t, verdict: t.Tests[name].Verdict}); !clean && !explained && len(suspects)+len(waiting) == 0 {
			outcomes[name] = crash // TestMain or the race detector objected afterwards
		}
	}
	if clean {
		crash = outcome{trial: t, err: errors.New("the test binary exited with status 0 before the test had ended")}
	}
	switch {
	case len(suspects) == 1 && (len(t.tests) == 1 || !explained):
		outcomes[suspects[0]], suspects = crash, nil
	case len(suspects)+len(ended) > 0:
	case len(t.Tests) > 0 && len(t.tests) > 1:
		return waiting, nil
	default:
		if clean && len(t.Tests) == 0 {
			crash = outcome{trial: t, verdict: depgraph.Skip, remark: "the test binary exited with status 0 without running the test"}
		}
		for _, name := range waiting {
			outcomes[name] = crash
		}
		return nil, nil
	}
	return suspects, waiting
}

// spent returns the time that a test took, less the start of its process.
func (t *trial) spent(name string) time.Duration {
	if test := t.Tests[name]; test != nil && test.Verdict != 0 {
		return max(test.Duration, time.Millisecond)
	}
	return t.process.Duration / time.Duration(len(t.tests))
}
