// Package parallel spreads short pieces of work over all cores. It starts goroutines, and touches nothing else.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// workers counts the goroutines that all calls of Each have running. Loops nest
// (checks, then folders, then files), and one limit for all of them keeps
// inner loops from starting threads that would only contend.
var workers atomic.Int32

// Each calls fn for every index below n, on the caller's goroutine and on as
// many others as there are idle cores. Indexes are handed out in batches of
// grain, so that very small pieces do not contend for the counter.
func Each(n, grain int, fn func(i int)) {
	if n <= grain {
		for i := range n {
			fn(i)
		}
		return
	}
	var next atomic.Int64
	step := func() bool {
		start := int(next.Add(int64(grain))) - grain
		for i := start; i < min(start+grain, n); i++ {
			fn(i)
		}
		return start+grain < n
	}
	limit := int32(runtime.GOMAXPROCS(0) - 1)
	var wg sync.WaitGroup
	for more := true; more; more = step() {
		for int(next.Load())+grain < n && claimCore(limit) {
			wg.Go(func() {
				defer workers.Add(-1)
				for step() {
					continue
				}
			})
		}
	}
	// While it waits, the caller's core is free for a loop inside the last pieces.
	workers.Add(-1)
	wg.Wait()
	workers.Add(1)
}

func claimCore(limit int32) bool {
	busy := workers.Load()
	return busy < limit && workers.CompareAndSwap(busy, busy+1)
}
