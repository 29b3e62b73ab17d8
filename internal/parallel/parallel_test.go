package parallel

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func withCores(t *testing.T, n int) {
	was := runtime.GOMAXPROCS(n)
	t.Cleanup(func() {
		runtime.GOMAXPROCS(was)
		if left := workers.Load(); left != 0 {
			t.Errorf("%d helpers are still counted", left)
		}
	})
}

func TestEveryIndexOnce(t *testing.T) {
	for _, cores := range []int{1, 4} {
		withCores(t, cores)
		for n := range 40 {
			for _, grain := range []int{1, 3, 8} {
				calls := make([]atomic.Int32, n*n)
				Each(n, grain, func(i int) { Each(n, 1, func(j int) { calls[i*n+j].Add(1) }) })
				for i := range calls {
					if got := calls[i].Load(); got != 1 {
						t.Fatalf("%d cores, n %d, grain %d: index %d had %d calls", cores, n, grain, i, got)
					}
				}
			}
		}
	}
}

func TestPiecesOverlap(t *testing.T) {
	withCores(t, 2)
	meet := make(chan struct{})
	Each(2, 1, func(int) {
		select {
		case meet <- struct{}{}:
		case <-meet:
		case <-time.After(30 * time.Second):
			t.Error("the pieces ran one after the other")
		}
	})
}

func TestOneCoreStartsNoHelper(t *testing.T) {
	withCores(t, 1)
	next := 0
	Each(100, 1, func(i int) {
		if runtime.Gosched(); i != next {
			t.Errorf("index %d came in place of %d", i, next)
		}
		next++
	})
}
