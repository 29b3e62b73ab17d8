package sched

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// A process lends its core once it was found asleep sleepChecks times in a row, sleepInterval apart.
	sleepChecks   = 3
	sleepInterval = 15 * time.Millisecond
	// maxPerCore bounds the memory that sleeping processes take.
	maxPerCore = 8
)

// Sleeper is a running process that can tell whether all its threads are waiting.
type Sleeper interface{ Asleep() bool }

// Cores shares out the cores of one batch: the slot that it was started on, and those that it finds free.
type Cores struct {
	// Slots has the further cores. If it is nil, the batch keeps to its own.
	Slots Slots
	// MayLend allows more processes than cores while some of them sleep.
	MayLend bool

	mu sync.Mutex
	// extra counts the slots that it took, and granted the claims at work.
	extra, granted int
	// queue has the claims that wait, by rank. Only the first is ever woken.
	queue []*claim
	// lenders has the processes that may lend their core, with how often in a row each was found asleep.
	lenders map[Sleeper]int
}

type claim struct {
	rank   int64
	borrow bool
	woken  chan struct{}
}

// Take waits for a core, after the claims of a lower rank. With borrow, it also
// accepts the core of a sleeping process. It fails if ctx ends first.
func (c *Cores) Take(ctx context.Context, rank int64, borrow bool) (release func(), ok bool) {
	mine := &claim{rank, borrow && c.MayLend, make(chan struct{}, 1)}
	c.mu.Lock()
	defer c.unlock()
	at := slices.IndexFunc(c.queue, func(other *claim) bool { return other.rank > rank })
	if at < 0 {
		at = len(c.queue)
	}
	c.queue = slices.Insert(c.queue, at, mine)
	for ctx.Err() == nil && (c.queue[0] != mine || !c.hasRoom(mine.borrow)) {
		c.wait(ctx, mine)
	}
	if c.queue = slices.DeleteFunc(c.queue, func(other *claim) bool { return other == mine }); ctx.Err() != nil {
		return nil, false
	}
	c.granted++
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.unlock()
		c.granted--
	}), true
}

func (c *Cores) hasRoom(borrow bool) bool {
	room := 1 + c.extra
	for _, checks := range c.lenders {
		if borrow && checks >= sleepChecks {
			room++
		}
	}
	return c.granted < min(room, maxPerCore*(1+c.extra))
}

// wait gives up the mutex until something has happened that may have made room.
func (c *Cores) wait(ctx context.Context, mine *claim) {
	var slots Slots
	var check <-chan time.Time
	if c.queue[0] == mine {
		if slots = c.Slots; mine.borrow {
			check = time.After(sleepInterval)
		}
	}
	c.mu.Unlock()
	select {
	case slots <- struct{}{}:
		c.mu.Lock()
		c.extra++
	case <-check:
		c.mu.Lock()
		for lender := range c.lenders {
			if c.lenders[lender]++; !lender.Asleep() {
				c.lenders[lender] = 0
			}
		}
	case <-mine.woken:
		c.mu.Lock()
	case <-ctx.Done():
		c.mu.Lock()
	}
}

// unlock ends a change: it wakes the first claim or, if none waits, gives back the slots that are unused.
func (c *Cores) unlock() {
	defer c.mu.Unlock()
	if len(c.queue) > 0 {
		select {
		case c.queue[0].woken <- struct{}{}:
		default:
		}
		return
	}
	for ; c.extra > 0 && c.extra >= c.granted; c.extra-- {
		c.Slots.Release()
	}
}

// Lend offers the core of a process whenever that sleeps, until done is called.
func (c *Cores) Lend(process Sleeper) (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lenders == nil {
		c.lenders = map[Sleeper]int{}
	}
	c.lenders[process] = 0
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.lenders, process)
	}
}
