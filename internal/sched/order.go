// Package sched decides when work starts: in what order, on which core, under which locks and within what budget.
//
// It knows nothing of receipts. It reads the clock, and asks whether processes are asleep.
package sched

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"revalidate/depgraph"
)

// Task is work that may have to wait for other tasks.
type Task struct {
	Name string
	// After names the tasks that it waits for.
	After []string
	// Urgent tasks start first. Cost is how long it is expected to take.
	Urgent bool
	Cost   time.Duration
	// Needed is asked once those in After have ended. If it reports false, the task is skipped.
	Needed func() bool
	// Run does the work. Before it waits for something other than a core, it calls yield to let another task start.
	Run func(yield func())
}

// Run runs each task after those that it waits for, with up to width at work. On a
// budget quick tasks go first. Otherwise slow ones do, so that they do not finish last and alone.
func Run(tasks []Task, width int, onBudget bool) {
	names, byName, after := make([]string, len(tasks)), make(map[string]*Task, len(tasks)), map[string][]string{}
	for i := range tasks {
		t := &tasks[i]
		if names[i], byName[t.Name] = t.Name, t; len(t.After) > 0 {
			after[t.Name] = t.After
		}
	}
	order, ready := depgraph.NewOrder(names, after)
	slices.SortStableFunc(ready, func(a, b string) int { return byName[a].compare(byName[b], onBudget) })

	yielded, ended := make(chan struct{}), make(chan string)
	for active, left := 0, len(tasks); left > 0; {
		if len(ready) == 0 || active >= width {
			select {
			case <-yielded:
				active--
			case name := <-ended:
				ready, left = append(ready, order.Finish(name)...), left-1
			}
			continue
		}
		t := byName[ready[0]]
		if ready = ready[1:]; !t.Needed() {
			ready, left = append(ready, order.Finish(t.Name)...), left-1
			continue
		}
		active++
		go func() {
			yield := sync.OnceFunc(func() { yielded <- struct{}{} })
			t.Run(yield)
			yield()
			ended <- t.Name
		}()
	}
}

func (t *Task) compare(other *Task, onBudget bool) int {
	switch {
	case t.Urgent && !other.Urgent:
		return -1
	case other.Urgent && !t.Urgent:
		return 1
	}
	// Small differences are noise, and would only make the order unrepeatable.
	const step = time.Second / 4
	if onBudget {
		return cmp.Compare(t.Cost.Truncate(step), other.Cost.Truncate(step))
	}
	return cmp.Compare(other.Cost.Truncate(step), t.Cost.Truncate(step))
}
