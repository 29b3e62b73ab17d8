package gotest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/probe"
	"revalidate/checkers/gotest/internal/transcript"
	"revalidate/depgraph"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// execution is one process of a test binary.
type execution struct {
	process *checkers.Process
	// err says why the process was cut short, and unrecorded why it is not known what it executed.
	err, unrecorded error
	output          *transcript.Transcript
	// periods has the sites that it entered, and sites the function behind each.
	periods []probe.Period
	sites   []decl
	// testlog is what package testing logged, and binaryUses what the tracer saw done to the binary.
	testlog    string
	binaryUses []trace.Use
	// untraced says that there is no trace, and dir is where the process began.
	untraced bool
	dir      string
}

func (e *execution) exitNote() string {
	return fmt.Sprintf("the test binary exited with status %d\n", e.process.ExitCode)
}

// timedOut reports whether the process ran out of time. A test that only prints the words of -timeout does not panic.
func (e *execution) timedOut() bool {
	const panicked = 2
	return errors.Is(e.err, checkers.ErrTimeout) || e.process.ExitCode == panicked && bytes.Contains(e.output.Text, []byte("panic: test timed out after "))
}

// execute runs some tests, or all for nil, as go test would start them. With watched set, it stops a test that takes far longer than usual.
func (s *suite) execute(ctx context.Context, tests []string, watched bool) *execution {
	e, marks, testlog, toolchain := &execution{}, s.batch.newPath(), s.batch.newPath(), s.target.module.toolchain
	defer func() { _, _ = os.Remove(marks), os.Remove(testlog) }()
	args := []string{s.binary, "-test.paniconexit0", "-test.v=test2json", "-test.testlogfile=" + testlog}
	if tests != nil {
		args = append(args, "-test.run=^(?:"+strings.Join(tests, "|")+")$")
	}
	env := []string{probe.Variable + "=" + marks, "PATH=" + filepath.Dir(toolchain.command()) + string(filepath.ListSeparator) + s.tree.w.Files().Env().Get("PATH")}
	layout, sites := s.layOut()
	e.sites, e.unrecorded = sites, layout.Create(marks)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if watched {
		go s.watch(ctx, stop, max(2*time.Second/time.Duration(max(s.timeouts, 1)), 250*time.Millisecond), &layout, sites, marks)
	}
	e.process, e.err = s.batch.job.Exec(ctx, checkers.Command{
		Args: append(args, toolchain.flags.test...), Dir: s.target.dir, Env: env, Lends: true, Verbose: true, Divider: marks + probe.DividerSuffix,
	})
	if e.err == nil && e.process.Signal != "" {
		e.err = fmt.Errorf("ended by %s", e.process.Signal)
	}
	if len(e.process.Output) > 2*trace.VerboseClip {
		e.unrecorded = errors.New("its package printed too much for the verdicts to be read")
	}
	e.untraced, e.dir = s.batch.job.Untraced && len(e.process.Trace) == 0, s.tree.absolute(s.target.dir)
	e.output = transcript.Parse(e.process.Output)
	e.process.Output = clip(e.output.Text)
	e.process.Trace = slices.DeleteFunc(e.process.Trace, func(a trace.Access) bool {
		if a.Path == s.binary {
			e.binaryUses = a.Uses
		}
		return workspace.Within(a.Path, s.batch.scratch)
	})
	periods, err := layout.Read(marks)
	if e.periods, e.unrecorded = periods, cmp.Or(e.unrecorded, err); err != nil {
		e.periods = []probe.Period{{}}
	}
	logged, _ := os.ReadFile(testlog) // a process that crashed may have left none
	e.testlog = string(logged)
	return e
}

func clip(log []byte) []byte {
	var c trace.Clip
	_, _ = c.Write(log) // it never fails
	return c.Bytes()
}

var errStalled = errors.New("it took over ten times as long as usual")

// watch stops a process once no test has begun or ended for ten times the usual time of those that are running, plus grace.
func (s *suite) watch(ctx context.Context, stop context.CancelCauseFunc, grace time.Duration, layout *probe.Layout, sites []decl, marks string) {
	const unknown = time.Second // the usual time of a test that has not passed yet
	ticker := time.NewTicker(grace / 4)
	defer ticker.Stop()
	for size, since := int64(0), time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if info, err := os.Stat(marks); err == nil && info.Size() != size {
			size, since = info.Size(), time.Now()
		}
		if time.Since(since) < grace {
			continue
		}
		periods, _ := layout.Read(marks) // without them it goes on waiting
		open, usual := map[int]bool{}, time.Duration(0)
		for _, p := range periods {
			switch p.Edge {
			case probe.Begins:
				open[p.Test] = true
			case probe.Ends:
				delete(open, p.Test)
			}
		}
		for site := range open {
			if pass := depgraph.LastPass(s.batch.job.History(path.Join(s.target.dir, sites[site].Name))); pass != nil {
				usual = max(usual, pass.Duration)
			} else {
				usual = max(usual, unknown)
			}
		}
		if len(open) > 0 && time.Since(since) > grace+10*usual {
			stop(errStalled)
		}
	}
}
