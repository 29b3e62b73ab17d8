package gotest

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/gotest/internal/probe"
	"revalidate/internal/trace"
)

// period is what a process did between two cuts.
type period struct {
	probe.Period
	// running are the tests that ran in it. Without any, it was start-up or TestMain.
	running []string
	// dependents are further tests that depend on it: they left goroutines running, or read a file that was written in it.
	dependents              []string
	files, lists, variables []string
	// spawns says that it started a process, and rerunsBinary that this may have been the test binary.
	spawns, rerunsBinary bool
	// logged has the paths in the log of package testing, if there is no trace. maySpawn says that one of them may have been a program.
	logged   []loggedUse
	maySpawn bool
}

// divide returns the periods of an execution, and reports whether its log of variables is complete.
func (e *execution) divide(w checkers.Workspace) (periods []*period, logged bool) {
	for _, p := range e.periods {
		periods = append(periods, &period{Period: p})
	}
	e.findRunning(periods)
	e.addTrace(w, periods)
	at, dir := 0, e.dir
	for line := range strings.Lines(e.testlog) {
		switch op, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); {
		case op == "getenv" && name == probe.LogMark+strconv.Itoa(at+1) && at+1 < len(periods):
			at++
		case op == "getenv" && name != probe.Variable:
			periods[at].variables = append(periods[at].variables, name)
		case op == "chdir":
			dir = name
		case (op == "open" || op == "stat") && e.untraced:
			if !filepath.IsAbs(name) {
				name = filepath.Join(dir, name)
			}
			periods[at].logged = append(periods[at].logged, loggedUse{filepath.Clean(name), op == "open"})
		}
	}
	return periods, at == len(periods)-1 && strings.HasSuffix(e.testlog, "\n")
}

// findRunning follows the tests through the cuts. A parallel test waits from the start of the next
// test until it resumes. If no cut tells when that is, it may run whenever no serial test does.
func (e *execution) findRunning(periods []*period) {
	type state struct {
		name                           string
		parallel, waits, resumes, goes bool
		// goroutines is how many there were before it began, other than those of tests.
		goroutines int
	}
	var open, lingering []*state
	resumes, before := map[int]bool{}, 0
	for _, p := range periods {
		resumes[p.Test] = resumes[p.Test] || p.Edge == probe.Resumes
	}
	for i, p := range periods {
		serial := slices.ContainsFunc(open, func(t *state) bool { return !t.parallel })
		goes := slices.ContainsFunc(p.Sites, func(site int) bool { return e.sites[site].Has(outline.Goes) })
		for _, t := range open {
			if !t.waits || !t.resumes && !serial {
				p.running, t.goes = union(p.running, []string{t.name}), t.goes || goes
			}
		}
		for _, t := range lingering {
			p.dependents = append(p.dependents, t.name)
		}
		if p.Edge == 0 {
			return
		}
		name := e.sites[p.Test].Name
		at := slices.IndexFunc(open, func(t *state) bool { return t.name == name })
		if p.Edge == probe.Begins {
			for _, t := range open {
				t.waits = t.parallel
			}
			test := e.output.Tests[name]
			open = append(open, &state{name: name, parallel: test != nil && test.Parallel, resumes: resumes[p.Test]})
		}
		now := p.Goroutines - len(open)
		switch {
		case p.Edge == probe.Begins && i > 0: // the goroutine of the last test may not have ended yet
			open[len(open)-1].goroutines = min(now, before)
		case p.Edge == probe.Begins:
			open[len(open)-1].goroutines = now
		case at >= 0 && p.Edge == probe.Resumes:
			open[at].waits = false
		case at >= 0:
			lingering = append(lingering, open[at])
			open = slices.Delete(open, at, at+1)
		}
		before, lingering = now, slices.DeleteFunc(lingering, func(t *state) bool { return !t.goes || now <= t.goroutines })
	}
}

func (e *execution) addTrace(w checkers.Workspace, periods []*period) {
	in := func(use trace.Use) *period { return periods[min(max(use.Period, 0), len(periods)-1)] }
	for _, a := range e.process.Trace {
		rel, inside := w.Files().Relative(a.Path)
		var writers []*period
		for _, use := range a.Uses {
			p := in(use)
			// The binary's own start is in the first period, with that of its loader.
			if p.spawns = p.spawns || use.Ops&trace.Exec != 0 && use.Period > 0; inside {
				p.files = append(p.files, rel)
			}
			if inside && use.Ops&trace.List != 0 {
				p.lists = append(p.lists, rel)
			}
			for _, writer := range writers {
				if use.Ops&(trace.Read|trace.Exec) != 0 {
					writer.dependents = union(writer.dependents, p.running)
				}
			}
			if use.Ops&trace.Write != 0 {
				writers = append(writers, p)
			}
		}
	}
	copied := slices.ContainsFunc(e.binaryUses, func(use trace.Use) bool { return use.Ops&trace.Read != 0 })
	for _, p := range periods {
		p.rerunsBinary = p.spawns && copied
	}
	for _, use := range e.binaryUses[min(1, len(e.binaryUses)):] {
		if p := in(use); use.Ops&trace.Exec != 0 {
			p.spawns, p.rerunsBinary = true, true
		}
	}
}
