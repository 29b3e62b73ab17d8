package snapshot

import (
	"slices"
	"sync"

	"revalidate/cache"
	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// Once returns what compute gives, and calls it once for each key and snapshot.
func Once[T any](s *Snapshot, key any, compute func() (T, error)) (T, error) {
	once, known := s.once.Load(key)
	if !known {
		once, _ = s.once.LoadOrStore(key, sync.OnceValues(compute))
	}
	return once.(func() (T, error))()
}

// Memo returns the value that this command or an earlier one saved under a key.
func (src *Source) Memo(key depgraph.Digest) ([]byte, bool) {
	if value, known := src.memos.Load(key); known {
		return value.([]byte), true
	}
	value, found := src.Store.Memo(key)
	if !found {
		return nil, false
	}
	src.memos.LoadOrStore(key, value)
	return value, true
}

// SaveMemo replaces the value under a key.
func (src *Source) SaveMemo(key depgraph.Digest, value []byte) {
	src.memos.Store(key, value)
	src.Journal.Add(cache.Batch{Memos: []cache.Memo{{Key: key, Value: value, Time: src.Now()}}})
}

// Memos implements [checkers.Workspace].
func (s *Snapshot) Memos() checkers.Memos { return memos{s} }

type memos struct{ snapshot *Snapshot }

func (m memos) Once(key any, compute func() (any, error)) (any, error) {
	return Once(m.snapshot, key, compute)
}

func (m memos) Load(name string) []byte {
	value, _ := m.snapshot.Source.Memo(depgraph.SumFields("saved", name))
	return value
}

func (m memos) Save(name string, value []byte) {
	m.snapshot.Source.SaveMemo(depgraph.SumFields("saved", name), value)
	m.snapshot.Source.relist.Store(true)
}

func (m memos) Cached(name string, inputs []depgraph.Input, compute func() ([]byte, error)) ([]byte, error) {
	src := m.snapshot.Source
	key, err := cachedKey(m.snapshot, name, inputs)
	if err != nil {
		return nil, err
	}
	if value, known := src.Memo(key); known {
		return value, nil
	}
	// compute sees the disk as it is now. Its value is kept only if that is what the key describes, and stays so.
	fresh := src.Take()
	before, newest := stampsOf(fresh, inputs)
	stamp.WaitPast(newest)
	value, err := compute()
	after, _ := stampsOf(src.Take(), inputs)
	if freshKey, keyErr := cachedKey(fresh, name, inputs); err == nil && keyErr == nil && freshKey == key && slices.Equal(before, after) {
		src.SaveMemo(key, value)
	}
	return value, err
}

func cachedKey(s *Snapshot, name string, inputs []depgraph.Input) (depgraph.Digest, error) {
	observations := make([]depgraph.Observation, len(inputs))
	for i, in := range inputs {
		digest, err := s.Digest(in)
		if err != nil {
			return depgraph.Digest{}, err
		}
		observations[i] = depgraph.Observation{Input: in, Digest: digest}
	}
	return depgraph.SumFields("cached", name, depgraph.NewManifest(observations).Digest.String()), nil
}

// stampsOf returns the readings of the files behind some inputs, and the latest of their change times.
func stampsOf(s *Snapshot, inputs []depgraph.Input) (readings []workspace.Stamped, newest stamp.Time) {
	for _, in := range inputs {
		expansion, _ := s.Expand(in) // what cannot be read has no parts
		for _, r := range expansion.Parts {
			readings, newest = append(readings, r), max(newest, r.Changed)
		}
	}
	return readings, newest
}
