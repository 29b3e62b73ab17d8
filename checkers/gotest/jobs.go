package gotest

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// job is processes that run one after another.
type job struct {
	*suite
	chunks [][]string
	time   time.Duration
	// failing says that one of its tests failed last time.
	failing bool
}

// test runs the stale tests of the suites.
func (b *batch) test(suites []*suite) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, s := range suites {
		release, ok := b.host.Core(b.ctx, checkers.Claim{Rank: math.MinInt64, Borrow: true})
		if !ok {
			return
		}
		wg.Go(func() {
			jobs := s.begin()
			release()
			s.runJobs(jobs)
			if release, ok := b.host.Core(b.ctx, checkers.Claim{}); ok {
				s.confirm()
				release()
			}
			s.dropUnconfirmed()
		})
	}
}

// runJobs starts each job when a core is free, or a test that has one is asleep.
func (s *suite) runJobs(jobs []job) {
	var wg sync.WaitGroup
	defer wg.Wait()
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, j := range jobs {
		release, ok := s.host.Core(s.ctx, checkers.Claim{Rank: j.rank(), Borrow: true})
		if !ok {
			return
		}
		wg.Go(func() {
			defer release()
			for _, tests := range j.chunks {
				if end := s.host.Deadline; end.IsZero() || len(tests) > 1 || s.times[tests[0]] < time.Until(end) {
					s.runApart(tests)
				}
			}
		})
	}
}

// rank puts slow jobs first, so that none finishes last and alone. On a budget, last failures and quick jobs go first.
func (j job) rank() int64 {
	switch {
	case j.host.Deadline.IsZero():
		return -int64(j.time)
	case j.failing:
		return -1
	}
	return int64(j.time)
}

// dropUnconfirmed forgets the failures of a run that was ended before the neighbours of those tests had their say.
func (s *suite) dropUnconfirmed() {
	if s.ctx.Err() == nil {
		return
	}
	maps.DeleteFunc(s.apart, func(name string, o outcome) bool {
		return o.verdict == depgraph.Fail && s.together[name].verdict == 0 && !s.passedApart(name)
	})
}
