package cache

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Shelf is the receipts of one check, as they were when it was loaded.
// They are decoded when asked for, since most runs need only the newest.
type Shelf struct {
	store *Store
	check string
	units map[string]string
	// whole is the newest receipt of a check without units, which a run asks for several times.
	whole atomic.Pointer[depgraph.Receipt]
	// lent loads the lender's shelf, if there is a lender.
	lent func() *Shelf
}

// Load returns the receipts of a check: of the given units, or if none is given, of all.
func (s *Store) Load(check string, units ...string) *Shelf {
	shelf := &Shelf{store: s, check: check}
	if s.lender != nil {
		shelf.lent = sync.OnceValue(func() *Shelf { return s.lender.Load(check, units...) })
	}
	prefix := unitKey(check, "")
	var arena strings.Builder // one allocation for many small records
	var ends []int
	add := func(key, value []byte) error {
		payload, ok := unseal(key, value)
		if !ok {
			return errDamaged
		}
		arena.Write(key[len(prefix):])
		name := arena.Len()
		arena.Write(payload)
		ends = append(ends, name, arena.Len())
		return nil
	}
	s.view(func(tx *bolt.Tx) error {
		arena.Reset()
		ends = nil
		b := tx.Bucket(receiptsBucket)
		for _, unit := range units {
			key := unitKey(check, unit)
			if value := b.Get(key); value != nil && add(key, value) != nil {
				return errDamaged
			}
		}
		if len(units) > 0 {
			return nil
		}
		c, size := b.Cursor(), 0
		for key, value := c.Seek(prefix); bytes.HasPrefix(key, prefix); key, value = c.Next() {
			size += len(key) + len(value)
		}
		arena.Grow(min(size, int(tx.Size())))
		for key, value := c.Seek(prefix); bytes.HasPrefix(key, prefix); key, value = c.Next() {
			if err := add(key, value); err != nil {
				return err
			}
		}
		return nil
	})
	shelf.units = make(map[string]string, len(ends)/2)
	for all, start := arena.String(), 0; len(ends) > 0; start, ends = ends[1], ends[2:] {
		shelf.units[all[start:ends[0]]] = all[ends[0]:ends[1]]
	}
	return shelf
}

// History returns the receipts of a unit. It ends at one that is damaged, so
// that an older verdict cannot take the place of a newer one.
func (sh *Shelf) History(unit string) depgraph.History {
	return func(yield func(*depgraph.Receipt) bool) {
		for in, first := wire.NewReader(sh.units[unit]), unit == ""; in.More(); first = false {
			record, r := in.String(), sh.whole.Load()
			if !first || r == nil {
				r = sh.store.decode(sh.check, unit, record)
			}
			if first {
				sh.whole.Store(r)
			}
			if r == nil {
				sh.store.damaged.Store(true)
			}
			if r == nil || !yield(r) {
				return
			}
		}
		if sh.lent != nil {
			sh.lent().History(unit)(yield)
		}
	}
}

// Units returns the names of the units that have receipts, in no order.
func (sh *Shelf) Units() []string {
	names := make([]string, 0, len(sh.units))
	for name := range sh.units {
		names = append(names, name)
	}
	if sh.lent != nil {
		names = append(names, slices.DeleteFunc(sh.lent().Units(), func(name string) bool { return sh.units[name] != "" })...)
	}
	return names
}

// Find returns the receipt with this id, or nil.
func (s *Store) Find(id depgraph.ReceiptID) *depgraph.Receipt {
	var name, found string
	s.view(func(tx *bolt.Tx) error {
		return tx.Bucket(receiptsBucket).ForEach(func(key, value []byte) error {
			payload, ok := unseal(key, value)
			if !ok {
				return errDamaged
			} else if isOldMemo(key) {
				return nil
			}
			for in := wire.NewReader(string(payload)); in.More(); {
				if record := in.String(); recordID(record) == id {
					name, found = string(key), record
				}
			}
			return nil
		})
	})
	if found == "" && s.lender != nil {
		return s.lender.Find(id)
	} else if found == "" {
		return nil
	}
	check, unit, _ := strings.Cut(name, "\x00")
	return s.decode(check, unit, found)
}

func (s *Store) decode(check, unit, record string) *depgraph.Receipt {
	r := decodeReceipt(check, unit, record, s.sharedManifest)
	if r != nil && s.lent && r.Origin == "" {
		r.Origin = "the store in " + s.dir
	}
	return r
}

func (s *Store) get(bucket, key []byte) (payload string, found bool) {
	s.view(func(tx *bolt.Tx) error {
		if value := tx.Bucket(bucket).Get(key); value != nil {
			data, ok := unseal(key, value)
			if !ok {
				return errDamaged
			}
			payload, found = string(data), true
		}
		return nil
	})
	if payload == "" && s.lender != nil && bytes.Equal(bucket, blobsBucket) {
		if lent, has := s.lender.get(bucket, key); has {
			return lent, true
		}
	}
	return payload, found
}

// Members returns the observations that were saved under a digest.
func (s *Store) Members(d depgraph.Digest) ([]depgraph.Observation, bool) {
	payload, found := s.get(blobsBucket, blobKey(manifestBlob, d))
	in := wire.NewReader(payload)
	return decodeObservations(&in), found
}

func (s *Store) sharedManifest(d depgraph.Digest) *depgraph.Manifest {
	known, ok := s.manifests.Load(d)
	if !ok {
		observations, found := s.Members(d)
		if !found {
			return nil
		}
		known, _ = s.manifests.LoadOrStore(d, &depgraph.Manifest{Digest: d, Observations: observations})
	}
	return known.(*depgraph.Manifest)
}

// ErrNoLog says that a receipt's output is no longer in the store.
var ErrNoLog = errors.New("its log is no longer kept")

// Log returns the output of the run behind a receipt.
func (s *Store) Log(r *depgraph.Receipt) ([]byte, error) {
	if r.Log.Absent() {
		return nil, nil
	}
	// One that is missing is no sign of damage: its receipt may be unsaved, or collected since.
	log, _ := s.get(blobsBucket, blobKey(logBlob, r.Log))
	if log == "" {
		return nil, ErrNoLog
	}
	return []byte(log), nil
}

// Attempt is a run that gave no verdict. It is kept until the unit has a new receipt.
type Attempt struct {
	Check, Unit string
	Time        time.Time
	// Stopped is how long it had run when a budget ended it. It is zero for any other.
	Stopped time.Duration
	Message string
	Log     []byte
}

// LastAttempt returns a unit's latest run if that gave no verdict.
func (s *Store) LastAttempt(check, unit string) (Attempt, bool) {
	payload, found := s.get(attemptsBucket, unitKey(check, unit))
	in := wire.NewReader(payload)
	return Attempt{check, unit, time.Unix(0, int64(in.Fixed())), time.Duration(in.Uint()), in.String(), []byte(in.Rest())}, found
}
