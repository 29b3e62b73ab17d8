package cache

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"
	"syscall"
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

// scan calls visit for each intact record, and then done while their bytes are still
// valid. A database that is missing or unusable has none. The caller holds the lock.
func (s *Store) scan(visit func(bucket string, key, payload []byte), done func(found Summary, transaction uint64) error) error {
	last := s.readHead().transaction
	db, err := openDatabase(s.path(databaseFile), true)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return done(Summary{Torn: last > 0}, 0)
	case errors.Is(err, errDamaged):
		return done(Summary{Torn: true}, 0)
	case err != nil:
		return err
	}
	defer db.close()
	info, err := db.file.Stat()
	if err != nil {
		return err
	}
	return guard(func() error {
		return db.View(func(tx *bolt.Tx) error {
			var found Summary
			var format, bucketBefore string
			var keyBefore []byte
			sound := walkPages(tx, info.Size(), func(bucket string, key, value []byte) {
				payload, ok := unseal(key, value)
				switch {
				// A key out of order comes from a page that no longer belongs here.
				case !ok || bucket == bucketBefore && bytes.Compare(key, keyBefore) <= 0:
					found.Damaged++
					return
				case bucket == string(metaBucket) && bytes.Equal(key, formatKey):
					format = string(payload)
				case format != "" || bucket != string(receiptsBucket): // receipts of an unknown format mean nothing
					visit(bucket, key, payload)
				}
				bucketBefore, keyBefore = bucket, key
			})
			if err := checkFormat(format); err != nil && format != "" {
				return err
			}
			found.Torn = !sound || format == "" || uint64(tx.ID()) < last
			return done(found, uint64(tx.ID()))
		})
	})
}

// takeInventory calls fn with what the database holds. The caller holds the lock.
func (s *Store) takeInventory(fn func(*inventory) error) error {
	v := &inventory{blobs: map[string][]byte{}, members: map[depgraph.Digest]*depgraph.Manifest{}}
	// Buckets come in the order of their names, so a receipt's blobs are known by its turn.
	return s.scan(func(bucket string, key, payload []byte) {
		switch bucket {
		case string(attemptsBucket):
			v.attempts = append(v.attempts, pair{key, payload})
		case string(blobsBucket):
			if v.blobs[string(key)] = payload; key[0] == logBlob && len(payload) > 0 {
				v.Logs++
			}
		case string(receiptsBucket):
			v.addUnit(key, payload)
		}
	}, func(found Summary, _ uint64) error {
		v.Damaged, v.Torn = v.Damaged+found.Damaged, found.Torn
		return fn(v)
	})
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
