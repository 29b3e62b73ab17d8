package cache

import (
	"math"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Shrink brings the store under limit bytes, with room to grow, and drops
// whatever no receipt refers to. The oldest receipts go first. Those in
// standing go last, and then lose only their logs.
func (s *Store) Shrink(limit int64, standing map[depgraph.ReceiptID]bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exclusively(func() error {
		if err := s.removeIndexes(limit / 4); err != nil {
			return err
		}
		// Pages are not full, so half the limit in records makes a file of well under the limit.
		return s.rebuild(limit/2, standing)
	})
}

// repair rewrites a database in which damage was met. The caller holds s.mu.
func (s *Store) repair() {
	if !s.damaged.Load() {
		return
	}
	err := s.exclusively(func() error { return s.rebuild(math.MaxInt64, nil) })
	if s.beyondRepair = err != nil; s.beyondRepair {
		s.notice("the store in %s is damaged and could not be repaired: %v", s.dir, err)
	}
	s.damaged.Store(false)
}

// replace makes the database that write leaves at next the store's. The caller holds the lock alone.
func (s *Store) replace(write func(next string) (transaction uint64, err error)) error {
	next := s.path(databaseFile + newSuffix)
	defer func() { _ = os.RemoveAll(next) }()
	transaction, err := write(next)
	if err != nil {
		return err
	}
	s.writeHead(head{})
	if err := clearWay(s.path(databaseFile)); err != nil {
		return err
	}
	if err := os.Rename(next, s.path(databaseFile)); err != nil {
		return err
	}
	s.vouch(transaction)
	return nil
}

// rebuild replaces the database by a new one with the intact records that fit in room.
func (s *Store) rebuild(room int64, standing map[depgraph.ReceiptID]bool) error {
	var found Summary
	err := s.replace(func(next string) (transaction uint64, err error) {
		err = s.takeInventory(func(v *inventory) (err error) {
			found = v.Summary
			transaction, err = writeDatabase(next, v.choose(room, standing))
			return err
		})
		return transaction, err
	})
	if err != nil {
		return err
	}
	switch {
	case found.Torn && found.Receipts == 0:
		s.notice("%s was damaged or missing: discarded all its receipts, so checks run again", databaseFile)
	case found.Torn:
		s.notice("%s was damaged: kept %d intact receipts and discarded the rest, whose checks run again", databaseFile, found.Receipts)
	case found.Damaged > 0:
		s.notice("%s was damaged: discarded %d records, whose checks run again, and kept %d receipts", databaseFile, found.Damaged, found.Receipts)
	}
	return nil
}

// selection is the records that a new database gets.
type selection struct {
	*inventory
	room  int64
	blobs map[string][]byte
	kept  map[*held]bool
}

// recordOverhead is what a record takes beyond its payload: key, checksum and the page's entry for it.
const recordOverhead = 48

func (c *selection) takeBlob(key []byte) {
	if payload, ok := c.inventory.blobs[string(key)]; ok && len(c.blobs[string(key)]) == 0 {
		c.blobs[string(key)] = payload
		c.room -= int64(len(payload) + recordOverhead)
	}
}

// take keeps a receipt with all that it needs but its log.
func (c *selection) take(h *held) {
	c.kept[h] = true
	c.room -= int64(len(h.key) + len(h.record) + recordOverhead)
	for _, d := range h.composites {
		c.takeBlob(blobKey(manifestBlob, d))
	}
	for _, m := range h.manifests {
		if key := blobKey(manifestBlob, m.Digest); c.blobs[string(key)] == nil {
			c.takeBlob(key)
			for _, o := range m.Observations {
				c.takeBlob(blobKey(manifestBlob, o.Digest))
			}
		}
	}
	if key := string(blobKey(logBlob, h.log)); !h.log.Absent() && c.blobs[key] == nil {
		c.blobs[key] = []byte{}
	}
}

// logFits reports whether the receipt's log is kept already or has room.
func (c *selection) logFits(h *held) bool {
	key := blobKey(logBlob, h.log)
	return len(c.blobs[string(key)]) > 0 || int64(len(c.inventory.blobs[string(key)])) <= c.room
}

// choose returns the records for each bucket.
func (v *inventory) choose(room int64, standing map[depgraph.ReceiptID]bool) map[string][]pair {
	c := &selection{v, room, map[string][]byte{}, map[*held]bool{}}
	newestFirst := slices.SortedStableFunc(slices.Values(v.receipts), func(a, b *held) int { return b.time.Compare(a.time) })
	for _, h := range newestFirst {
		if standing[h.id] {
			c.take(h)
		}
	}
	for _, h := range newestFirst {
		if c.kept[h] && c.logFits(h) {
			c.takeBlob(blobKey(logBlob, h.log))
		}
	}
	for _, h := range newestFirst {
		if c.kept[h] {
			continue
		}
		if c.room <= 0 || !c.logFits(h) {
			break
		}
		c.take(h)
		c.takeBlob(blobKey(logBlob, h.log))
	}

	var units, blobs, attempts []pair
	for _, h := range v.receipts {
		if !c.kept[h] {
			continue
		}
		if len(units) == 0 || string(units[len(units)-1].key) != h.key {
			units = append(units, pair{key: []byte(h.key)})
		}
		(*wire.Writer)(&units[len(units)-1].payload).String(h.record)
	}
	for key, payload := range c.blobs {
		blobs = append(blobs, pair{[]byte(key), payload})
	}
	for _, p := range v.attempts {
		if c.room -= int64(len(p.payload) + recordOverhead); c.room > 0 {
			attempts = append(attempts, p)
		}
	}
	return map[string][]pair{string(receiptsBucket): units, string(blobsBucket): sortPairs(blobs), string(attemptsBucket): attempts}
}

// transactionBytes bounds the memory that writing a new database takes.
const transactionBytes = 16 << 20

// writeDatabase makes a database of the given records, and returns the number of its last transaction.
func writeDatabase(path string, buckets map[string][]pair) (transaction uint64, err error) {
	if err := os.RemoveAll(path); err != nil {
		return 0, err
	}
	db, err := openDatabase(path, false)
	if err != nil {
		return 0, err
	}
	defer db.close()
	update := func(fn func(*bolt.Tx) error) error {
		return db.Update(func(tx *bolt.Tx) error {
			transaction = uint64(tx.ID())
			return fn(tx)
		})
	}
	err = update(initialize)
	for name, records := range buckets {
		for err == nil && len(records) > 0 {
			err = update(func(tx *bolt.Tx) error {
				b := tx.Bucket([]byte(name))
				b.FillPercent = 1
				for size := 0; size < transactionBytes && len(records) > 0; records = records[1:] {
					size += len(records[0].payload) + recordOverhead
					if err := put(b, records[0].key, records[0].payload); err != nil {
						return err
					}
				}
				return nil
			})
		}
	}
	if err == nil && len(buckets) > 0 {
		err = db.Sync() // it is about to replace the only other copy
	}
	return transaction, err
}
