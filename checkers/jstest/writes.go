package jstest

import (
	"slices"

	"revalidate/checkers/testsel"
)

// write is a change that a test file has left in mocha's memory. Without a Key, it could not be seen what that is.
type write struct {
	// Modules are those that lead to what changed. Without any, all tests can reach it, and Slot names it.
	Modules      []string
	Slot, Via    string
	Key, Value   uint64
	Adds, Counts bool
}

// writesOf returns what a test file has left. All the variables of a module are one slot.
// Names do not show what went into a value, as members are not followed, so each counts as made from data.
func (g *attribution) writesOf(t *test) (writes []testsel.Write) {
	for _, w := range t.Writes {
		var slots []testsel.Slot
		for _, file := range w.Modules {
			slots = append(slots, testsel.Slot{File: file})
		}
		if len(slots) == 0 || slices.ContainsFunc(w.Modules, func(file string) bool { return !g.modules[file] }) {
			slots = []testsel.Slot{{Selector: w.Slot}}
		}
		for _, slot := range slots {
			writes = append(writes, testsel.Write{Slot: slot, Via: w.Via, Key: w.Key, Value: w.Value, Adds: w.Adds, Counts: w.Counts, FromData: true})
		}
	}
	return writes
}
