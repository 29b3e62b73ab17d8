package cache

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Summary counts what a store holds.
type Summary struct {
	Units, Receipts, Logs int
	// Damaged counts the records that failed their checksum and the receipts that relied on one.
	Damaged int
	// Torn says that the file itself was damaged, so that more may be lost than could be counted.
	Torn bool
}

// Intact reports whether no damage was found.
func (s Summary) Intact() bool { return s.Damaged == 0 && !s.Torn }

// inventory is all that can still be read from a database.
type inventory struct {
	Summary
	blobs    map[string][]byte // valid while the transaction is open
	receipts []*held           // by unit, newest first
	attempts []pair
	members  map[depgraph.Digest]*depgraph.Manifest
}

// held is a stored receipt.
type held struct {
	key, record string
	id          depgraph.ReceiptID
	time        time.Time
	manifests   []*depgraph.Manifest // its shared ones
	composites  []depgraph.Digest    // of its own inputs
	log         depgraph.Digest
}

// takeInventory calls fn with what the database holds, which is nothing if it is missing or unusable.
// The caller holds the lock.
func (s *Store) takeInventory(fn func(*inventory) error) error {
	v := &inventory{blobs: map[string][]byte{}, members: map[depgraph.Digest]*depgraph.Manifest{}}
	db, err := openDatabase(s.path(databaseFile), true)
	var tx *bolt.Tx
	if err == nil {
		defer closeDatabase(db)
		err = guard(func() (err error) {
			if tx, err = db.Begin(false); err != nil {
				return err
			}
			v.Torn = uint64(tx.ID()) < s.readHead()
			return s.checkVersion(tx)
		})
	}
	if tx != nil {
		defer func() { _ = guard(tx.Rollback) }()
	}
	switch {
	case err == nil:
		v.scan(tx, blobsBucket, func(key, payload []byte) { v.blobs[string(key)] = payload })
		v.scan(tx, attemptsBucket, func(key, payload []byte) { v.attempts = append(v.attempts, pair{key, payload}) })
		v.scan(tx, receiptsBucket, v.addUnit)
		for key, payload := range v.blobs {
			if key[0] == logBlob && len(payload) > 0 {
				v.Logs++
			}
		}
	case errors.Is(err, fs.ErrNotExist):
		v.Torn = s.readHead() > 0
	case errors.Is(err, errDamaged):
		v.Torn = true
	default:
		return err
	}
	return fn(v)
}

func (v *inventory) scan(tx *bolt.Tx, bucket []byte, add func(key, payload []byte)) {
	err := guard(func() error {
		last := ""
		return tx.Bucket(bucket).ForEach(func(key, value []byte) error {
			// A key out of order comes from a page that no longer belongs here.
			if payload, ok := unseal(key, value); ok && string(key) > last {
				last = string(key)
				add(key, payload)
			} else {
				v.Damaged++
			}
			return nil
		})
	})
	v.Torn = v.Torn || err != nil
}

func (v *inventory) manifest(d depgraph.Digest) *depgraph.Manifest {
	if payload, ok := v.blobs[string(blobKey(manifestBlob, d))]; ok && v.members[d] == nil {
		in := wire.NewReader(string(payload))
		v.members[d] = &depgraph.Manifest{Digest: d, Observations: composites(decodeObservations(&in))}
	}
	return v.members[d]
}

func composites(observations []depgraph.Observation) []depgraph.Observation {
	var found []depgraph.Observation
	for _, o := range observations {
		if o.Input.Kind.Composite() {
			found = append(found, o)
		}
	}
	return found
}

func (v *inventory) addUnit(key, payload []byte) {
	name, lost := string(key), false
	check, unit, _ := strings.Cut(name, "\x00")
	before := v.Receipts
	for in := wire.NewReader(string(payload)); in.More(); {
		record := in.String()
		r := decodeReceipt(check, unit, record, v.manifest)
		if r != nil && !r.Log.Absent() && v.blobs[string(blobKey(logBlob, r.Log))] == nil {
			r = nil
		}
		// The older ones go with a lost receipt, or their verdicts would take its place.
		if lost = lost || r == nil; lost {
			v.Damaged++
			continue
		}
		h := &held{key: name, record: record, id: r.ID, time: r.Time, manifests: r.Shared, log: r.Log}
		for _, o := range composites(r.Inputs) {
			h.composites = append(h.composites, o.Digest)
		}
		v.receipts = append(v.receipts, h)
		v.Receipts++
	}
	if v.Receipts > before {
		v.Units++
	}
}

// Inspect reads every record. If any is damaged, Close repairs the store.
func (s *Store) Inspect() (Summary, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	release, err := s.acquire(true)
	if err != nil {
		return Summary{}, err
	}
	defer release()
	var summary Summary
	err = s.takeInventory(func(v *inventory) error {
		summary = v.Summary
		return nil
	})
	if !summary.Intact() {
		s.damaged.Store(true)
	}
	return summary, err
}
