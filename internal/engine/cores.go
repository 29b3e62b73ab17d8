package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"revalidate/checkers"
	"revalidate/internal/trace"
)

const (
	// A process lends its core once it was found asleep restLooks times running, restInterval apart.
	restLooks    = 3
	restInterval = 15 * time.Millisecond
	// mostPerCore bounds the memory that sleeping processes take.
	mostPerCore = 8
)

// cores shares out an attempt's slots: the one that it was started on, and those that it finds free.
type cores struct {
	mu sync.Mutex
	// extra counts the slots that it found, and granted the claims at work.
	extra, granted int
	// queue has the claims that wait, by rank. Only the first is ever woken.
	queue []*waiter
	// lenders has the processes that may lend their core, with how often in a row each was found asleep.
	lenders map[*trace.Pulse]int
}

type waiter struct {
	checkers.Claim
	woken chan struct{}
}

func (a *attempt) Core(ctx context.Context, claim checkers.Claim) (release func(), ok bool) {
	c, w := &a.cores, &waiter{claim, make(chan struct{}, 1)}
	w.Borrow = w.Borrow && a.overlaps()
	c.mu.Lock()
	defer a.unlockCores()
	at := slices.IndexFunc(c.queue, func(other *waiter) bool { return other.Rank > w.Rank })
	if at < 0 {
		at = len(c.queue)
	}
	c.queue = slices.Insert(c.queue, at, w)
	for ctx.Err() == nil && (c.queue[0] != w || !c.hasRoom(w.Borrow)) {
		a.awaitCore(ctx, w)
	}
	if c.queue = slices.DeleteFunc(c.queue, func(other *waiter) bool { return other == w }); ctx.Err() != nil {
		return nil, false
	}
	c.granted++
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer a.unlockCores()
		c.granted--
	}), true
}

// overlaps reports whether more processes may run than there are slots. A number that the user gave is kept to.
func (a *attempt) overlaps() bool { return a.jobsByDefault && a.check.Lock == "" }

func (c *cores) hasRoom(borrow bool) bool {
	room := 1 + c.extra
	for _, looks := range c.lenders {
		if borrow && looks >= restLooks {
			room++
		}
	}
	return c.granted < min(room, mostPerCore*(1+c.extra))
}

// awaitCore gives up the lock until something has happened that may have made room.
func (a *attempt) awaitCore(ctx context.Context, w *waiter) {
	c := &a.cores
	var slots chan<- struct{}
	var look <-chan time.Time
	if c.queue[0] == w && a.check.Lock == "" {
		if slots = a.slots; w.Borrow {
			look = time.After(restInterval)
		}
	}
	c.mu.Unlock()
	select {
	case slots <- struct{}{}:
		c.mu.Lock()
		c.extra++
	case <-look:
		c.mu.Lock()
		for pulse := range c.lenders {
			if c.lenders[pulse]++; !pulse.Asleep() {
				c.lenders[pulse] = 0
			}
		}
	case <-w.woken:
		c.mu.Lock()
	case <-ctx.Done():
		c.mu.Lock()
	}
}

// unlockCores ends a change: it wakes the first claim or, if none waits, gives back the slots that are unused.
func (a *attempt) unlockCores() {
	c := &a.cores
	defer c.mu.Unlock()
	if len(c.queue) > 0 {
		select {
		case c.queue[0].woken <- struct{}{}:
		default:
		}
		return
	}
	for ; c.extra > 0 && c.extra >= c.granted; c.extra-- {
		<-a.slots
	}
}

// lend offers the core of a process whenever that sleeps, until done is called.
func (c *cores) lend() (pulse *trace.Pulse, done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if pulse = new(trace.Pulse); c.lenders == nil {
		c.lenders = map[*trace.Pulse]int{}
	}
	c.lenders[pulse] = 0
	return pulse, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.lenders, pulse)
	}
}
