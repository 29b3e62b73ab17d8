package gotest

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"revalidate/checkers/gotest/internal/outline"
	"revalidate/depgraph"
)

// plan is the state of a suite's processes.
//
// A process for each test shows exactly what that test needs: whatever init,
// TestMain or a sync.Once does for it is done again there. One process for all
// gives the verdicts of go test. Where there are both, each is used for that.
type plan struct {
	// together has the outcomes of running the whole package in order, and apart the others.
	together, apart map[string]outcome
	mu              sync.Mutex

	// times has how long each test takes, as far as that is known, and total their sum.
	times map[string]time.Duration
	total time.Duration
	// first says that most tests have never run, and forced that one runs although its receipt is valid.
	first, forced bool
	// needsNeighbours says that the verdict of a stale test was found to depend on its neighbours.
	needsNeighbours bool
	// failing has the stale tests that failed last time, and validVerdicts the verdicts of those whose receipts are valid.
	failing       map[string]bool
	validVerdicts map[string]depgraph.Verdict

	started, running atomic.Int64
	// hung says that a process has run out of time.
	hung atomic.Bool
	// stopped counts those that were ended early after that.
	stopped atomic.Int64
}

// slowPackage is the time from which running all of a package's tests once more needs a reason.
const slowPackage = 2 * time.Second

// quickTest is the time up to which running a test costs little.
const quickTest = 100 * time.Millisecond

func (s *suite) runApart(tests []string) {
	outcomes := s.run(tests)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.apart, outcomes)
}

func (s *suite) history(test string) depgraph.History {
	return s.batch.job.History(path.Join(s.target.dir, test))
}

// loadHistory reads the tests' times and last verdicts from their receipts.
func (s *suite) loadHistory() {
	s.times, s.failing, s.validVerdicts = map[string]time.Duration{}, map[string]bool{}, map[string]depgraph.Verdict{}
	for _, name := range s.tests {
		for r := range s.history(name) {
			s.times[name], s.total = r.Duration, s.total+r.Duration
			if s.stale[name].Name != "" {
				s.needsNeighbours = s.needsNeighbours || r.Coupling.Has(depgraph.NeedsNeighbours)
				if s.failing[name] = r.Verdict == depgraph.Fail; s.batch.job.Holds(r) {
					s.forced, s.validVerdicts[name] = true, r.Verdict
				}
			}
			break
		}
	}
	s.first = 2*len(s.times) < len(s.tests)
}

// begin runs what has to come first, and returns the rest.
func (s *suite) begin() []lane {
	s.widen()
	s.apart = map[string]outcome{}
	if !s.checker.byPackage {
		s.loadHistory()
	}
	tests, probed := s.staleTests(), s.probes.probed[s.target.dir]
	if len(tests) == len(s.tests) && (s.first || s.forced || s.total < slowPackage || !probed) || s.needsNeighbours || s.batch.oneProcess {
		if s.together = s.run(s.tests); s.checker.byPackage || len(s.tests) == 1 || !probed {
			return nil
		}
		for name, o := range s.together {
			s.times[name] = o.duration(name)
		}
		if s.batch.oneProcess { // a test's inputs are known if it has a valid receipt with the same verdict
			tests = slices.DeleteFunc(tests, func(name string) bool {
				return s.validVerdicts[name] == depgraph.Pass && s.together[name].verdict == depgraph.Pass
			})
		}
	} else if !probed {
		return []lane{{suite: s, chunks: [][]string{tests}}}
	}
	if len(tests) <= 2 {
		return s.lanes(slices.Collect(slices.Chunk(tests, 1)))
	}
	chunks := s.split(tests, s.measureStart(tests))
	if len(chunks) == 1 && len(chunks[0]) > 1 && s.together != nil {
		return nil
	}
	return s.lanes(chunks)
}

// measureStart returns what a process costs beyond its tests. If need be, it runs a quick test to find out.
func (s *suite) measureStart(tests []string) time.Duration {
	if o, ok := s.together[tests[0]]; ok {
		rest := o.process.Duration
		for _, test := range o.output.Tests {
			if rest -= test.Duration; test.Parallel || bytes.Contains(o.process.Output, []byte("=== PAUSE")) {
				rest = 0
				break
			}
		}
		if rest > time.Second+time.Duration(len(tests))*5*time.Millisecond { // times are rounded to 10 ms
			return rest
		}
	}
	quickest := slices.MinFunc(tests, func(a, b string) int { return cmp.Compare(s.times[a], s.times[b]) })
	if s.times[quickest] > quickTest {
		return s.execute(nil).process.Duration
	}
	s.runApart([]string{quickest})
	if o, ok := s.apart[quickest]; ok {
		return max(o.process.Duration-o.duration(quickest), time.Millisecond)
	}
	return time.Millisecond
}

// split gives each test that is yet to run its own process, as far as the time
// that those take to start stays small beside building and running the package.
func (s *suite) split(tests []string, start time.Duration) (chunks [][]string) {
	allowance := max(150*time.Millisecond, (s.buildTime+s.total)/10)
	if o, ok := s.together[tests[0]]; ok && s.first {
		allowance = max(500*time.Millisecond, (s.buildTime+o.process.Duration)/3)
	}
	processes := max(1, int(allowance/start))
	if start < 500*time.Millisecond {
		processes = max(processes, 12)
	}
	var quick []string
	for _, name := range tests {
		if _, done := s.apart[name]; !done && s.times[name] > 4*start {
			chunks = append(chunks, []string{name})
		} else if !done {
			quick = append(quick, name)
		}
	}
	for processes = min(processes, len(quick)); processes > 0; processes-- {
		size := len(quick) / processes
		chunks, quick = append(chunks, quick[:size]), quick[size:]
	}
	return chunks
}

// lanes lets the chunks run side by side, except for those that could spoil each other's files.
func (s *suite) lanes(chunks [][]string) []lane {
	lanes, mutating := []lane{{suite: s}}, s.mutating()
	for _, tests := range chunks {
		l := &lanes[0]
		if !slices.ContainsFunc(tests, func(name string) bool { return mutating[name] }) {
			lanes = append(lanes, lane{suite: s})
			l = &lanes[len(lanes)-1]
		}
		l.chunks = append(l.chunks, tests)
		for _, name := range tests {
			l.time, l.failing = l.time+s.times[name], l.failing || s.failing[name]
		}
	}
	return lanes
}

// mutating returns the tests that change files, themselves or through TestMain or
// a function of the package, and neither ask to run in parallel nor have a folder of their own.
func (s *suite) mutating() map[string]bool {
	decls := slices.Concat(s.scopes[0].decls, s.scopes[1].decls)
	if !slices.ContainsFunc(decls, func(d decl) bool { return d.Has(outline.Mutates) }) {
		return nil
	}
	users := map[string][]decl{}
	for _, d := range decls {
		for use := range strings.FieldsSeq(d.Uses) {
			name := strings.TrimPrefix(use, ".")
			users[name] = append(users[name], d)
		}
	}
	// reaching returns the names of the declarations that lead to one of these.
	reaching := func(queue []decl) map[string]bool {
		names := map[string]bool{}
		for ; len(queue) > 0; queue = queue[1:] {
			if name := queue[0].Name; !names[name] {
				names[name], queue = true, append(queue, users[name]...)
			}
		}
		return names
	}
	mutates := reaching(slices.DeleteFunc(decls, func(d decl) bool { return !d.Has(outline.Mutates) }))
	isolated := reaching(slices.Concat(users["Parallel"], users["TempDir"]))
	tests := map[string]bool{}
	for _, name := range s.tests {
		tests[name] = mutates[name] && !isolated[name] || (mutates["TestMain"] || mutates["init"]) && !isolated["TestMain"]
	}
	return tests
}
