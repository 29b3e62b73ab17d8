package sched

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestOrder(t *testing.T) {
	for want, onBudget := range map[string]bool{"failed slow quick needs-slow": false, "failed quick slow needs-slow": true} {
		var started []string
		tasks := []Task{
			{Name: "needs-slow", After: []string{"slow", "skipped"}}, {Name: "quick", Cost: time.Second}, {Name: "skipped"},
			{Name: "slow", Cost: time.Minute}, {Name: "failed", Urgent: true, Cost: time.Second},
		}
		for i, task := range tasks {
			tasks[i].Needed = func() bool { return task.Name != "skipped" }
			tasks[i].Run = func(func()) { started = append(started, task.Name) }
		}
		if Run(tasks, 1, onBudget); strings.Join(started, " ") != want {
			t.Errorf("on a budget %v: %v", onBudget, started)
		}
	}
}

func TestYieldLetsAnotherStart(t *testing.T) {
	other, needed := make(chan struct{}), func() bool { return true }
	var order []string
	Run([]Task{
		{Name: "waits", Needed: needed, Run: func(yield func()) {
			yield()
			yield()
			<-other
			order = append(order, "waits")
		}},
		{Name: "after", After: []string{"waits"}, Needed: needed, Run: func(func()) { order = append(order, "after") }},
		{Name: "other", Needed: needed, Run: func(func()) { close(other) }},
	}, 1, false)
	if !slices.Equal(order, []string{"waits", "after"}) {
		t.Errorf("a task started before the one that it waits for had ended: %v", order)
	}
}

func TestEachKeepsToItsSlots(t *testing.T) {
	for limit, serial := range map[int32]bool{3: false, 1: true} {
		var active, ran atomic.Int32
		Each(t.Context(), make(Slots, 3), serial, make([]int, 50), func(int) {
			if active.Add(1) > limit {
				t.Errorf("more than %d at once", limit)
			}
			time.Sleep(100 * time.Microsecond)
			active.Add(-1)
			ran.Add(1)
		})
		if ran.Load() != 50 {
			t.Errorf("%d ran", ran.Load())
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	ran := 0
	if Each(ctx, make(Slots, 1), true, make([]int, 5), func(int) { ran++; cancel() }); ran != 1 {
		t.Errorf("%d ran although the first cancelled", ran)
	}
}

type sleeper struct{ asleep atomic.Bool }

func (s *sleeper) Asleep() bool { return s.asleep.Load() }

func TestCores(t *testing.T) {
	slots := make(Slots, 2)
	slots.Take(t.Context()) // the batch's own
	c := &Cores{Slots: slots, MayLend: true}
	take := func(borrow bool, patience time.Duration) (func(), bool) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		return c.Take(ctx, 0, borrow)
	}
	first, _ := take(false, time.Minute)
	second, _ := take(false, time.Minute)
	process := &sleeper{}
	defer c.Lend(process)()
	if _, ok := take(true, 2*sleepChecks*sleepInterval); ok {
		t.Fatal("a third core was granted while both were busy")
	}
	process.asleep.Store(true)
	borrowed, ok := take(true, time.Minute)
	if !ok {
		t.Fatal("the core of a sleeping process was not lent")
	}
	first()
	second()
	if borrowed(); len(slots) != 1 {
		t.Errorf("%d slots are still taken", len(slots))
	}
}

type locker struct {
	held []string
}

func (l *locker) Lock(_ context.Context, name string, waiting func()) (func(), error) {
	if waiting(); name == "taken" {
		return nil, errors.New("gave up")
	}
	l.held = append(l.held, name)
	return func() { l.held = slices.DeleteFunc(l.held, func(s string) bool { return s == name }) }, nil
}

func TestLockAll(t *testing.T) {
	l, waits := &locker{}, 0
	unlock, err := LockAll(t.Context(), l, []string{"b", "a"}, func() { waits++ })
	if err != nil || waits != 1 || !slices.Equal(l.held, []string{"b", "a"}) {
		t.Fatalf("held %v after %d waits: %v", l.held, waits, err)
	}
	unlock()
	if _, err := LockAll(t.Context(), l, []string{"a", "taken"}, func() {}); err == nil || len(l.held) > 0 {
		t.Errorf("held %v: %v", l.held, err)
	}
}

func TestBudget(t *testing.T) {
	b, stop := NewBudget(time.Hour, func() {})
	if stop(); !b.Fits(time.Minute) || b.Fits(2*time.Hour) || !(Budget{}).Fits(2*time.Hour) {
		t.Error("wrong answer on what fits")
	}
	over := make(chan struct{})
	NewBudget(-time.Second, func() { close(over) })
	<-over
}
