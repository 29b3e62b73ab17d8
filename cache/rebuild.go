package cache

import (
	"errors"
	"maps"
	"math"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Shrink brings the store under limit bytes, with room to grow, and drops whatever no receipt refers to.
// The oldest receipts and memos go first. The receipts that holding names never go, but may lose their logs.
func (s *Store) Shrink(limit int64, holding map[depgraph.ReceiptID]bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exclusively(func() error {
		if err := s.removeIndexes(limit / 4); err != nil {
			return err
		}
		// Pages are not full, so half the limit in records makes a file of well under the limit.
		return s.rebuild(limit/2, holding)
	})
}

// repair rewrites a database in which damage was met. The caller holds s.mu.
func (s *Store) repair() {
	if !s.damaged.Load() || s.isFallback {
		return
	}
	err := s.exclusively(func() error { return s.rebuild(math.MaxInt64, nil) })
	if s.unusable = err != nil; s.unusable {
		s.notice("the store in %s is damaged and could not be repaired: %v", s.dir, err)
	}
	s.damaged.Store(false)
}

// rebuild replaces the database, if there is one, by a new one with the intact records that fit in room. That is written
// aside and renamed, so that neither a full disk nor a kill leaves half a database. The caller holds the exclusive lock.
func (s *Store) rebuild(room int64, holding map[depgraph.ReceiptID]bool) error {
	path, next := s.path(databaseFile), s.path(databaseFile+newSuffix)
	defer func() { _ = os.RemoveAll(next) }()
	var found *inventory
	var transaction uint64
	err := s.scan(func(v *inventory) (err error) {
		found = v
		found.decode()
		transaction, err = writeDatabase(next, found.choose(room, holding))
		return err
	})
	if err != nil {
		return err
	}
	s.writeCheckpoint(checkpoint{})
	if err := errors.Join(removeIrregular(path), os.Rename(next, path)); err != nil {
		return err
	}
	s.markIntact(transaction)
	switch {
	case found.FileDamaged && found.Receipts == 0:
		s.notice("%s was damaged or missing: discarded all its receipts, so checks run again", databaseFile)
	case found.FileDamaged:
		s.notice("%s was damaged: kept %d intact receipts and discarded the rest, whose checks run again", databaseFile, found.Receipts)
	case found.Damaged > 0:
		s.notice("%s was damaged: discarded %d records, whose checks run again, and kept %d receipts", databaseFile, found.Damaged, found.Receipts)
	}
	return nil
}

// recordOverhead is what a record takes beyond its payload: key, checksum and the page's entry for it.
const recordOverhead = 48

// choose returns the payloads to keep, by bucket and key. Room goes to the receipts
// that hold, then to their logs, then to the other entries by age, and last to attempts.
func (v *inventory) choose(room int64, holding map[depgraph.ReceiptID]bool) map[string]map[string][]byte {
	kept, blobs, units, attempts := map[*entry]bool{}, map[string][]byte{}, map[string][]byte{}, map[string][]byte{}
	fits := func(key string) bool { return len(blobs[key]) > 0 || int64(len(v.blobs[key])) <= room }
	keepBlob := func(key string) {
		if payload, ok := v.blobs[key]; ok && len(blobs[key]) == 0 {
			blobs[key] = payload
			room -= int64(len(payload) + recordOverhead)
		}
	}
	keep := func(e *entry) {
		kept[e] = true
		room -= int64(len(e.key) + len(e.encoded) + recordOverhead)
		for _, m := range e.manifests {
			if key := string(blobKey(manifestBlob, m.Digest)); blobs[key] == nil {
				keepBlob(key)
				for _, o := range m.Observations {
					keepBlob(string(blobKey(manifestBlob, o.Digest)))
				}
			}
		}
	}
	newestFirst := slices.SortedStableFunc(slices.Values(v.entries), func(a, b *entry) int { return b.time.Compare(a.time) })
	for _, e := range newestFirst {
		if holding[e.id] {
			keep(e)
		}
	}
	for _, e := range newestFirst {
		if kept[e] && fits(e.blob) {
			keepBlob(e.blob)
		} else if kept[e] && e.blob != "" {
			blobs[e.blob] = nil // an empty log was removed, whereas a missing one is damage
		}
	}
	for _, e := range slices.DeleteFunc(newestFirst, func(e *entry) bool { return kept[e] }) {
		if room <= 0 || !fits(e.blob) {
			break
		}
		keep(e)
		keepBlob(e.blob)
	}
	for _, e := range v.entries {
		if w := wire.Writer(units[e.key]); kept[e] && e.key != "" {
			w.String(e.encoded)
			units[e.key] = w
		}
	}
	for _, r := range v.records[attemptsBucket] {
		if room -= int64(len(r.payload) + recordOverhead); room > 0 {
			attempts[string(r.key)] = r.payload
		}
	}
	return map[string]map[string][]byte{receiptsBucket: units, blobsBucket: blobs, attemptsBucket: attempts}
}

// transactionBytes bounds the memory that writing a new database takes.
const transactionBytes = 16 << 20

// writeDatabase makes a database of the given records, and returns the number of its last transaction.
func writeDatabase(path string, buckets map[string]map[string][]byte) (transaction uint64, err error) {
	if err := os.RemoveAll(path); err != nil {
		return 0, err
	}
	empty, err := transact(path, createBuckets)
	transaction = empty
	for name, payloads := range buckets {
		for keys := slices.Sorted(maps.Keys(payloads)); err == nil && len(keys) > 0; {
			transaction, err = transact(path, func(tx *bolt.Tx) (err error) {
				b := tx.Bucket([]byte(name))
				b.FillPercent = 1
				for size := 0; err == nil && size < transactionBytes && len(keys) > 0; keys = keys[1:] {
					size += len(payloads[keys[0]]) + recordOverhead
					err = put(b, []byte(keys[0]), payloads[keys[0]])
				}
				return err
			})
		}
	}
	if err == nil && transaction > empty { // it is about to replace the only other copy of its records
		return transact(path, func(tx *bolt.Tx) error { return tx.DB().Sync() })
	}
	return transaction, err
}
