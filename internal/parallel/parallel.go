// Package parallel spreads short pieces of work over all cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// helpers counts the goroutines at work beside their callers. Loops nest
// (checks, then folders, then files), and one limit for all of them keeps
// inner loops from starting threads that would only contend.
var helpers atomic.Int32

// Each calls fn for every index below n, on the caller's goroutine and on as
// many others as there are idle cores. An index is handed out with the next
// grain-1, so that very small pieces do not contend for the counter.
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
		for int(next.Load())+grain < n && claim(limit) {
			wg.Go(func() {
				defer helpers.Add(-1)
				for step() {
					continue
				}
			})
		}
	}
	// While it waits, the caller's core is free for a loop inside the last pieces.
	helpers.Add(-1)
	wg.Wait()
	helpers.Add(1)
}

func claim(limit int32) bool {
	busy := helpers.Load()
	return busy < limit && helpers.CompareAndSwap(busy, busy+1)
}
