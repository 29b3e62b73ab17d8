package cargotest

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/cargotest/internal/cargo"
	"revalidate/checkers/cargotest/internal/libtest"
	"revalidate/checkers/cargotest/internal/probe"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// suite is the tests of one target.
type suite struct {
	*build
	*cargo.Target
	name, root string
	units      []depgraph.Unit
	// tests has the harness's names for each unit, and unitOf the reverse.
	tests  map[string][]string
	unitOf map[string]string
	// modes says of each test that has ended whether it was ignored, or only compiled.
	modes map[string]string
	// listed says that the units are known. ahead, if set, is the run of them all that showed which there are.
	listed bool
	ahead  *testsel.Report
	// hidden is set by hiddenState.
	hidden *hiddenState
}

// ownHarnessTest stands for all the tests of a program with `harness = false`.
const ownHarnessTest = "main"

// maxNames bounds the length of a command, which is short on Windows. All the tests run if more bytes would be needed to name some.
const maxNames = 24 << 10

// results runs some stale tests.
func (s *suite) results(job checkers.Job, stale []depgraph.Unit) []checkers.Result {
	run := func(_ context.Context, request testsel.Request) *testsel.Report {
		if report := s.ahead; report != nil {
			s.ahead = nil
			return report
		}
		return s.run(request.Tests, s.attribute)
	}
	results := s.checker.Core.Run(s.ctx, job, testsel.Suite{Name: s.name, Tests: s.units, Isolated: s.Doc, Run: run}, stale)
	built := s.Process.Narrow(s.keep())
	for i := range results {
		results[i].Processes = append(results[i].Processes, built)
	}
	return results
}

// command returns the one that starts the suite's harness with some arguments.
func (s *suite) command(args []string) checkers.Command {
	command := s.Command
	command.Args, command.Env = slices.Clone(command.Args), slices.Clip(command.Env)
	for _, arg := range args {
		if s.Doc {
			arg = "--test-args=" + arg
		}
		command.Args = append(command.Args, arg)
	}
	return command
}

// filters returns the arguments that choose some units. rustdoc splits its arguments at spaces, so a doc test is chosen by its line, and others may run too.
func (s *suite) filters(units []depgraph.Unit) (args []string) {
	for _, u := range units {
		for _, name := range s.tests[u.Name] {
			if s.Doc {
				name = strconv.Itoa(libtest.ExampleOf(name).Line) + ")"
			}
			args = append(args, name)
		}
	}
	if len(units) == len(s.units) || s.OwnHarness || len(strings.Join(args, " --test-args=")) > maxNames {
		return nil
	} else if s.Doc {
		return args
	}
	return append(args, "--exact")
}

// run runs some units, and returns their verdicts. It hands the logs of the probes to a function, while the programs that they name are still there.
func (s *suite) run(units []depgraph.Unit, use func(*testsel.Report, []probe.Log)) *testsel.Report {
	scratch, remove, err := runner.Scratch()
	defer remove()
	if err == nil {
		err = os.Mkdir(probe.Divider(scratch), 0o700)
	}
	if err != nil {
		return &testsel.Report{Err: err}
	}
	// Counters can be told apart only if tests take turns. Without them, that is needed just to find out which test ends the process.
	serial := s.Probes != nil && !s.Doc
	report := s.execute(units, scratch, serial)
	if !serial && !s.Doc && report.Err != nil && report.Process.ExitCode != 0 && s.ctx.Err() == nil && report.Crashed {
		report = s.execute(units, scratch, true)
	}
	use(report, probe.Logs(scratch))
	return report
}

func (s *suite) execute(units []depgraph.Unit, scratch string, serial bool) *testsel.Report {
	args, filters, logfile := s.checker.flags.Harness, s.filters(units), filepath.Join(scratch, "verdicts")
	if serial && !s.OwnHarness {
		args = s.checker.flags.Serial()
	}
	if !s.Doc && !s.OwnHarness {
		args = append(slices.Clip(args), "--logfile", logfile)
	}
	command := s.command(slices.Concat(args, filters))
	if command.Scratch = scratch; s.Probes != nil && s.Doc {
		command.Env = append(command.Env, probe.ExampleEnv(scratch)...)
		command.Args = append(command.Args, append(slices.Clip(s.Probes), "-Clink-arg=-Wl,--strip-debug")...) // the link to each program takes less room, and less time to make
	} else if s.Probes != nil {
		command.Env, command.Divider = append(command.Env, probe.Env(scratch, s.hiddenState().variables)...), probe.Divider(scratch)
	}
	p, err := s.exec(command)
	report, succeeded := &testsel.Report{Process: p, Err: err}, p.ExitCode == 0 && p.Signal == ""
	if !s.listed {
		if problem := s.listFrom(p.Output); problem != nil {
			report.Err = cmp.Or(err, problem)
			return report
		}
	}
	tests, complete := libtest.Parse(p.Output, func(name string) bool { return s.unitOf[name] != "" })
	var running *libtest.Test
	if !s.Doc {
		if filters == nil {
			units = s.units
		}
		tests, running = s.ended(units, logfile, tests)
		if complete = running == nil; complete || !serial || !bytes.Contains(p.Output, []byte("test "+running.Name+" ")) {
			running = nil
		} else {
			tests = append(tests, running)
		}
	}
	switch someFailed := slices.ContainsFunc(tests, func(t *libtest.Test) bool { return t.Verdict == depgraph.Fail }); {
	case err != nil:
	case s.OwnHarness:
		tests = []*libtest.Test{{Name: ownHarnessTest, Verdict: map[bool]depgraph.Verdict{true: depgraph.Pass, false: depgraph.Fail}[succeeded], Log: string(p.Output)}}
	case running != nil:
		running.Verdict, report.Crashed = depgraph.Fail, true
		running.Log += "\n" + runner.Failure("its process", &checkers.Process{ExitCode: p.ExitCode, Signal: p.Signal}).Error()
	case !complete || succeeded == someFailed:
		report.Err, report.Crashed = runner.Failure(s.name, p), !complete
	}
	report.Outcomes = s.outcomes(tests, p.Duration/time.Duration(max(1, len(tests))))
	return report
}

// ended returns the tests that have a verdict in libtest's file, and the first of some units that has none. Their logs are those of the printed ones.
func (s *suite) ended(units []depgraph.Unit, logfile string, printed []*libtest.Test) (tests []*libtest.Test, next *libtest.Test) {
	logs, done := map[string]string{}, map[string]bool{}
	for _, t := range printed {
		logs[t.Name] = t.Log
	}
	data, _ := os.ReadFile(logfile) // without one, no test has ended
	for _, t := range libtest.Ended(data) {
		if unit := s.unitOf[t.Name]; unit != "" {
			t.Log, done[unit], tests = logs[t.Name], true, append(tests, t)
		}
	}
	if i := slices.IndexFunc(units, func(u depgraph.Unit) bool { return !done[u.Name] }); i >= 0 {
		name := s.tests[units[i].Name][0]
		next = &libtest.Test{Name: name, Log: logs[name]}
	}
	return tests, next
}

// outcomes returns those of the units whose tests all began. Each test is taken to have had an even share of the time.
func (s *suite) outcomes(tests []*libtest.Test, share time.Duration) (all []*testsel.Outcome) {
	byUnit := map[string][]*libtest.Test{}
	for _, t := range tests {
		unit := s.unitOf[t.Name]
		if byUnit[unit] = append(byUnit[unit], t); len(byUnit[unit]) < len(s.tests[unit]) {
			continue
		}
		o := &testsel.Outcome{Unit: testUnit(s.name, unit), Verdict: depgraph.Skip, Final: t.Verdict == 0}
		for _, t := range byUnit[unit] {
			if o.Verdict != depgraph.Fail && o.Verdict != 0 && t.Verdict != depgraph.Skip {
				o.Verdict = t.Verdict
			}
			if o.Duration, o.Log = o.Duration+share, append(o.Log, t.Log...); t.Verdict == depgraph.Fail {
				o.Findings = append(o.Findings, s.findings(t)...)
			}
			s.modes[t.Name] = cmp.Or(map[depgraph.Verdict]string{depgraph.Skip: ignored}[t.Verdict], t.Mode)
		}
		all = append(all, o)
	}
	return all
}

// findings returns where a test failed. rustdoc counts the lines of a panic from the start of the example, so that is placed at the example.
func (s *suite) findings(t *libtest.Test) (found []depgraph.Finding) {
	example := libtest.ExampleOf(t.Name)
	for _, f := range libtest.Findings(t.Log) {
		placed, inside := s.Place(f)
		if s.Doc && (!inside || f.File == example.File && f.Line < example.Line) {
			placed, inside = s.Place(depgraph.Finding{File: example.File, Line: example.Line, Message: f.Message})
		}
		if inside {
			found = append(found, placed)
		}
	}
	return found
}
