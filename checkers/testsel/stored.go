package testsel

import (
	"fmt"
	"maps"
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// sharedState is what is known of a check's suites. A suite is there once it has run.
type sharedState struct {
	suites map[string]suiteRecord
	digest depgraph.Digest
}

// suiteRecord is what is known of one suite.
type suiteRecord struct {
	slots suiteState
	// whole says that all its tests have run, so that all the writers are known.
	whole bool
	// writers has, by test, a sum of the code with which it left what the slots hold.
	writers map[string]uint64
	// shards has the ids of the shards' records that went into this one, oldest first.
	shards []uint64
}

// stateIn returns the shared state as it was when a snapshot first needed it.
func (c *Core) stateIn(w checkers.Workspace) *sharedState {
	state, _ := checkers.Once(w, c, "state", "", func() (*sharedState, error) { return c.loadState(w), nil })
	return state
}

// replaceState stores a suite's part of the shared state, and returns all of that.
func (c *Core) replaceState(w checkers.Workspace, suite string, now suiteRecord) *sharedState {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.loadState(w)
	state.suites[suite] = now
	c.saveState(w, state)
	return state
}

// stateName includes the check's definition, since another command may run other tests in another way.
func (c *Core) stateName(w checkers.Workspace) string {
	definition, _ := w.Digest(depgraph.Input{Kind: depgraph.Definition, Name: c.check})
	return "what tests share in " + c.check + "\x00" + definition.String()
}

func (c *Core) saveState(w checkers.Workspace, state *sharedState) {
	var data wire.Writer
	for _, suite := range slices.Sorted(maps.Keys(state.suites)) {
		data.String(suite)
		state.suites[suite].encode(&data, func(write Write) Write { return write })
	}
	state.digest = state.versions()
	w.Memos().Save(c.stateName(w), data)
}

func (c *Core) loadState(w checkers.Workspace) *sharedState {
	state := &sharedState{suites: map[string]suiteRecord{}}
	for r := wire.NewReader(string(w.Memos().Load(c.stateName(w)))); r.More() && r.OK(); {
		suite := r.String()
		state.suites[suite] = decodeSuite(&r)
	}
	state.digest = state.versions()
	return state
}

// encode writes the record, with each write as shown returns it.
func (record suiteRecord) encode(w *wire.Writer, shown func(Write) Write) {
	w.Bool(record.whole)
	w.Int(len(record.shards))
	for _, id := range record.shards {
		w.Fixed(id)
	}
	w.Int(len(record.writers))
	for _, test := range slices.Sorted(maps.Keys(record.writers)) {
		w.String(test)
		w.Fixed(record.writers[test])
	}
	w.Int(len(record.slots))
	for _, slot := range slices.SortedFunc(maps.Keys(record.slots), compareSlots) {
		s := record.slots[slot]
		w.Strings([]string{slot.File, slot.Selector})
		w.Uint(uint64(s.version))
		w.Int(len(s.writes))
		for _, test := range slices.Sorted(maps.Keys(s.writes)) {
			w.String(test)
			w.Int(len(s.writes[test]))
			for _, write := range s.writes[test] {
				write = shown(write)
				w.String(write.Via)
				w.Fixed(write.Key)
				w.Fixed(write.Value)
				for _, flag := range []bool{write.Adds, write.Counts, write.Caches, write.FromData, write.Unsure, write.private} {
					w.Bool(flag)
				}
			}
		}
	}
}

func decodeSuite(r *wire.Reader) suiteRecord {
	record := suiteRecord{slots: suiteState{}, whole: r.Bool(), writers: map[string]uint64{}}
	for range r.Count() {
		record.shards = append(record.shards, r.Fixed())
	}
	for range r.Count() {
		record.writers[r.String()] = r.Fixed()
	}
	for range r.Count() {
		address := append(r.Strings(), "", "")
		s := newSlotState(Slot{address[0], address[1]})
		record.slots[s.slot], s.version = s, Key(r.Uint())
		for range r.Count() {
			test := r.String()
			for range r.Count() {
				s.writes[test] = append(s.writes[test], Write{
					Via: r.String(), Key: r.Fixed(), Value: r.Fixed(), Adds: r.Bool(), Counts: r.Bool(), Caches: r.Bool(), FromData: r.Bool(), Unsure: r.Bool(), private: r.Bool(),
				})
			}
		}
	}
	record.slots.findLazyFields()
	return record
}

// versions digests all that the digest of a footprint can depend on.
func (state *sharedState) versions() depgraph.Digest {
	var fields []string
	for suite, record := range state.suites {
		for slot, s := range record.slots {
			fields = append(fields, fmt.Sprint(suite, "\x00", slot.address(), s.version))
		}
	}
	slices.Sort(fields)
	return depgraph.SumFields(fields...)
}
