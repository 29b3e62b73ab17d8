package testsel

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/secret"
	"revalidate/internal/trace"
	"revalidate/internal/wire"
)

// A shard sees only what its own tests leave behind, while a test of another shard might have found that. So each of its receipts
// carries its record of the suite, and holds in another store only once that record has been merged into the one there.
// Merging gives a slot the version that the shard gave it, and so makes the tests stale that can reach it and ran elsewhere.

// shardMark begins the key of the input that carries a shard's record.
const shardMark = footprintMark + "s"

// maxShardIDs bounds the ids in a suite's record. Forgetting one costs merging it again.
const maxShardIDs = 1024

// shardRecord is what a run learned of a suite.
type shardRecord struct {
	suiteRecord
	id    uint64
	suite string
	// before has the versions, from the start of the run, of the slots that had any writes.
	before map[uint64]Key
	// tests are those whose receipts carry it and are still true, and time is that of one of those.
	tests selection
	time  time.Time
}

// versionsOfWritten returns a shardRecord's before.
func (state suiteState) versionsOfWritten() map[uint64]Key {
	versions := map[uint64]Key{}
	for _, s := range state {
		if len(s.writes) > 0 {
			versions[s.address] = s.version
		}
	}
	return versions
}

// shardInput returns the input that carries a record, and adds its id to that.
func (c *Core) shardInput(suite string, record *suiteRecord, before map[uint64]Key) depgraph.Input {
	var body wire.Writer
	body.Int(len(before))
	for _, address := range slices.Sorted(maps.Keys(before)) {
		body.Fixed(address)
		body.Uint(uint64(before[address]))
	}
	record.encode(&body, func(w Write) Write {
		if w.private { // a short secret could be found from the digest of a value
			return Write{Via: w.Via, Key: 1, Value: 1, FromData: w.FromData, private: true}
		}
		return w
	})
	id, key := xxh3.Hash(body), wire.Writer(shardMark)
	record.addShards(id)
	key.String(suite)
	key.Fixed(id)
	return depgraph.Input{Kind: depgraph.Fact, Name: "what the tests of its shard left in memory", Qualifier: depgraph.FactKey{Check: c.check, Key: string(append(key, body...))}}
}

func (record *suiteRecord) addShards(ids ...uint64) {
	for _, id := range ids {
		if !slices.Contains(record.shards, id) {
			record.shards = append(record.shards, id)
		}
	}
	record.shards = record.shards[max(0, len(record.shards)-maxShardIDs):]
}

// carried returns the suite and the id of the record that an input carries, with a reader of the rest. The id is 0 for any other input.
func carried(in depgraph.Input) (suite string, id uint64, body wire.Reader) {
	key, _ := in.Qualifier.(depgraph.FactKey)
	if rest, carries := strings.CutPrefix(key.Key, shardMark); carries && in.Kind == depgraph.Fact {
		body = wire.NewReader(rest)
		suite, id = body.String(), body.Fixed()
	}
	return suite, id, body
}

// carrierIn returns the input of a receipt that carries a record, if it has one.
func carrierIn(receipt *depgraph.Receipt) (depgraph.Input, bool) {
	for _, m := range receipt.Shared {
		if len(m.Observations) == 1 {
			if _, id, _ := carried(m.Observations[0].Input); id != 0 {
				return m.Observations[0].Input, true
			}
		}
	}
	return depgraph.Input{}, false
}

// lacks reports whether an input carries a record that has not been merged.
func (state *sharedState) lacks(in depgraph.Input) bool {
	suite, id, _ := carried(in)
	return id != 0 && !slices.Contains(state.suites[suite].shards, id)
}

// mayHaveReadSecret reports whether a test read a short secret from a variable, or a file that git ignores, other than its runner's caches.
func (r *run) mayHaveReadSecret(o *outcome) bool {
	view := r.job.Files()
	return slices.ContainsFunc([]*work{o.own, o.other, o.shared}, func(w *work) bool {
		return slices.ContainsFunc(w.Files, func(file string) bool {
			exists, _ := view.Exists(file)
			return exists && view.Ignored(file, false) && (o.report.Readers == nil || o.report.Readers(trace.Access{Path: file}) != Nobody)
		}) || len(w.Variables) > 0 && slices.ContainsFunc(view.Env(), func(entry string) bool {
			name, value, _ := strings.Cut(entry, "=")
			return (slices.Contains(w.Variables, name) || slices.Contains(w.Variables, AllVariables)) && secret.Guessable(name, value)
		})
	})
}

// Merge implements [checkers.Merger].
func (c *Core) Merge(ctx context.Context, w checkers.Workspace, check *depgraph.CheckPlan, history func(*depgraph.UnitPlan) depgraph.History) bool {
	known := c.stateIn(w)
	// recordOf returns the input with the record of a unit's newest receipt that is true apart from the shared state.
	recordOf := func(u *depgraph.UnitPlan, wanted func(depgraph.Input) bool) (depgraph.Input, *depgraph.Receipt) {
		for receipt := range history(u) {
			if in, carries := carrierIn(receipt); carries && wanted(in) && c.holdsAlone(ctx, w, receipt) {
				return in, receipt
			}
		}
		return depgraph.Input{}, nil
	}
	if !slices.ContainsFunc(check.Units, func(u depgraph.UnitPlan) bool {
		if u.Decision.State != depgraph.Stale || u.Decision.Receipt != nil {
			return false
		}
		_, receipt := recordOf(&u, known.lacks)
		return receipt != nil
	}) {
		return false
	}
	records, covered := map[uint64]*shardRecord{}, check.Selected.All
	for i := range check.Units {
		u := &check.Units[i]
		in, receipt := recordOf(u, func(depgraph.Input) bool { return true })
		suite, id, body := carried(in)
		if receipt == nil {
			covered = covered && u.Auxiliary
			continue
		} else if records[id] == nil {
			records[id] = decodeShardRecord(suite, id, receipt.Time, &body)
		}
		records[id].tests[u.Name] = true
	}
	bySuite := map[string][]*shardRecord{}
	for _, record := range slices.SortedFunc(maps.Values(records), func(a, b *shardRecord) int { return a.time.Compare(b.time) }) {
		bySuite[record.suite] = append(bySuite[record.suite], record)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.loadState(w)
	for suite, records := range bySuite {
		merged := state.suites[suite].merge(records)
		merged.whole = merged.whole || covered
		state.suites[suite] = merged
	}
	c.saveState(w, state)
	return true
}

func decodeShardRecord(suite string, id uint64, when time.Time, body *wire.Reader) *shardRecord {
	record := &shardRecord{id: id, suite: suite, time: when, before: map[uint64]Key{}, tests: selection{}}
	for range body.Count() {
		record.before[body.Fixed()] = Key(body.Uint())
	}
	record.suiteRecord = decodeSuite(body)
	return record
}

// holdsAlone reports whether a receipt holds, or would if the shared state were the one that it was made with.
func (c *Core) holdsAlone(ctx context.Context, w checkers.Workspace, receipt *depgraph.Receipt) bool {
	version, _ := c.version(ctx, w) // after an error no footprint holds
	rest := &depgraph.Receipt{
		Inputs: slices.DeleteFunc(slices.Clone(receipt.Inputs), func(o depgraph.Observation) bool { return IsFootprint(o.Input) }),
		Shared: slices.DeleteFunc(slices.Clone(receipt.Shared), func(m *depgraph.Manifest) bool {
			if len(m.Observations) != 1 || !IsFootprint(m.Observations[0].Input) {
				return false
			}
			in := m.Observations[0].Input
			return in.Kind == depgraph.Fact || sourceVersionOf(in) == version
		}),
	}
	return w.Holds(rest)
}

// merge returns a record with those of some shards, oldest first, taken in.
func (record suiteRecord) merge(shards []*shardRecord) suiteRecord {
	for _, shard := range slices.Backward(shards) {
		if !record.whole && shard.whole {
			record = shard.suiteRecord
			record.addShards(shard.id)
		}
	}
	if record.slots == nil {
		record.slots, record.writers = suiteState{}, map[string]uint64{}
	}
	// isNew has the slots that the shards were the first to write to.
	isNew, ranIn := map[*slotState]bool{}, map[string]*shardRecord{}
	for _, shard := range shards {
		for test := range shard.tests {
			ranIn[test] = shard
		}
		if !slices.Contains(record.shards, shard.id) {
			record.takeIn(shard, shards, isNew)
		}
	}
	record.slots.findLazyFields()
	// Each shard has filled the caches for itself, which disturbs nobody unless they disagree.
	for s, first := range isNew {
		if first && s.onlyAgreeingCaches(ranIn) {
			s.version = 0
		}
	}
	return record
}

// takeIn adds what one of some shards learned.
func (record *suiteRecord) takeIn(shard *shardRecord, all []*shardRecord, isNew map[*slotState]bool) {
	for slot := range shard.slots {
		if record.slots[slot] == nil {
			record.slots[slot] = newSlotState(slot)
		}
	}
	for slot, ours := range record.slots {
		theirs, wasEmpty := shard.slots[slot], len(ours.writes) == 0
		if theirs == nil {
			theirs = newSlotState(slot)
		}
		maps.DeleteFunc(ours.writes, func(test string, _ []Write) bool { return shard.tests[test] })
		for test, writes := range theirs.writes {
			if shard.tests[test] {
				ours.writes[test] = writes
			}
		}
		before, hadWrites := shard.before[ours.address]
		if _, decided := isNew[ours]; !decided {
			isNew[ours] = wasEmpty && ours.version == 0 || slices.ContainsFunc(all, func(other *shardRecord) bool { return other.firstGave(slot, ours.version) })
		}
		switch isNew[ours] = isNew[ours] && !hadWrites; {
		case ours.version == before, wasEmpty && ours.version == 0:
			ours.version = theirs.version
		case theirs.version != before && theirs.version != ours.version: // no test has seen the two changes together
			ours.version = KeyOf(fmt.Sprint(ours.version, theirs.version))
		}
	}
	for test := range shard.tests {
		if record.writers[test] = shard.writers[test]; shard.writers[test] == 0 {
			delete(record.writers, test)
		}
	}
	record.addShards(append(shard.shards, shard.id)...)
}

// firstGave reports whether a shard found a slot without writes, and left it with this version.
func (shard *shardRecord) firstGave(slot Slot, version Key) bool {
	_, hadWrites := shard.before[slot.hash()]
	return !hadWrites && shard.slots[slot] != nil && shard.slots[slot].version == version
}

// onlyAgreeingCaches reports whether all writes to a slot fill a cache or raise a counter, and no two shards put different values under one key.
func (s *slotState) onlyAgreeingCaches(ranIn map[string]*shardRecord) bool {
	routine, values := s.routine(), map[uint64]map[*shardRecord]map[uint64]bool{}
	for test, writes := range s.writes {
		for _, w := range writes {
			switch {
			case !routine(w):
				return false
			case w.Counts || s.lazy[w.Via] && !w.FromData:
				continue
			case values[w.Key] == nil:
				values[w.Key] = map[*shardRecord]map[uint64]bool{}
			}
			values[w.Key][ranIn[test]] = addTo(values[w.Key][ranIn[test]], w.Value)
		}
	}
	for _, byShard := range values {
		all := slices.Collect(maps.Values(byShard))
		if slices.ContainsFunc(all, func(other map[uint64]bool) bool { return !maps.Equal(other, all[0]) }) {
			return false
		}
	}
	return true
}
