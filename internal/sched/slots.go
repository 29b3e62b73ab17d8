package sched

import (
	"context"
	"sync"
	"time"
)

// Slots bounds how many things run at once. Sending takes a slot, and receiving gives it back.
type Slots chan struct{}

// Take waits for a slot. It reports false if ctx ends first.
func (s Slots) Take(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// Release gives a slot back.
func (s Slots) Release() { <-s }

// Each calls run for each item, on a slot of its own, until ctx ends. If serial is set, it runs one at a time.
func Each[T any](ctx context.Context, slots Slots, serial bool, items []T, run func(T)) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, item := range items {
		if !slots.Take(ctx) {
			return
		}
		wg.Go(func() {
			defer slots.Release()
			if ctx.Err() == nil {
				run(item)
			}
		})
		if serial {
			wg.Wait()
		}
	}
}

// Locker has locks that several processes share. Lock calls waiting if the lock is taken, and fails only if ctx ends.
type Locker interface {
	Lock(ctx context.Context, name string, waiting func()) (unlock func(), err error)
}

// LockAll takes locks in the given order. waiting is called at most once, before it first has to wait.
func LockAll(ctx context.Context, locker Locker, names []string, waiting func()) (unlock func(), err error) {
	var held []func()
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	waiting = sync.OnceFunc(waiting)
	for _, name := range names {
		release, err := locker.Lock(ctx, name, waiting)
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}

// Budget is the time within which a command has to end. The zero value is no limit.
type Budget struct{ deadline time.Time }

// NewBudget returns a budget of this length from now on, and calls exhausted when it is over. The caller must call stop.
func NewBudget(length time.Duration, exhausted func()) (b Budget, stop func()) {
	timer := time.AfterFunc(length, exhausted)
	return Budget{time.Now().Add(length)}, func() { timer.Stop() }
}

// Limited reports whether there is a limit.
func (b Budget) Limited() bool { return !b.deadline.IsZero() }

// Fits reports whether work that takes this long would end in time.
func (b Budget) Fits(cost time.Duration) bool { return !b.Limited() || cost <= time.Until(b.deadline) }
