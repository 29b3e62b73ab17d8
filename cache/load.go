package cache

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// LoadedReceipts is the receipts of one check, as they were when it was loaded.
// They are decoded when asked for, since most runs need only the newest.
type LoadedReceipts struct {
	store *Store
	check string
	units map[string]string // a unit's name to its encoded receipts
	// whole is the newest receipt of a check without units, which a run asks for several times.
	whole atomic.Pointer[depgraph.Receipt]
	// fallback loads the check's receipts from the fallback store, if there is one.
	fallback func() *LoadedReceipts
}

// Load returns the receipts of a check: of the given units, or if none is given, of all.
func (s *Store) Load(check string, units ...string) *LoadedReceipts {
	loaded := &LoadedReceipts{store: s, check: check}
	if s.fallback != nil {
		loaded.fallback = sync.OnceValue(func() *LoadedReceipts { return s.fallback.Load(check, units...) })
	}
	prefix := unitKey(check, "")
	var buffer strings.Builder // one allocation for many small records
	add := func(key, value []byte) error {
		payload, ok := checked(key, value)
		if !ok {
			return errDamaged
		}
		start := buffer.Len()
		buffer.Write(key)
		buffer.Write(payload)
		both := buffer.String()[start:]
		loaded.units[both[len(prefix):len(key)]] = both[len(key):]
		return nil
	}
	s.view(func(tx *bolt.Tx) (err error) {
		b := tx.Bucket([]byte(receiptsBucket))
		c, count, size := b.Cursor(), 0, 0
		if len(units) > 0 {
			loaded.units = make(map[string]string, len(units))
			for _, unit := range units {
				key := unitKey(check, unit)
				if value := b.Get(key); value != nil {
					err = cmp.Or(err, add(key, value))
				}
			}
			return err
		}
		for key, value := c.Seek(prefix); bytes.HasPrefix(key, prefix); key, value = c.Next() {
			count, size = count+1, size+len(key)+len(value)
		}
		buffer.Grow(min(size, int(tx.Size())))
		loaded.units = make(map[string]string, count)
		for key, value := c.Seek(prefix); err == nil && bytes.HasPrefix(key, prefix); key, value = c.Next() {
			err = add(key, value)
		}
		return err
	})
	return loaded
}

// History returns the receipts of a unit. It ends at one that is damaged, and has none from before a failure
// that could not be saved, so that an older verdict cannot take the place of a newer one.
func (c *LoadedReceipts) History(unit string) depgraph.History {
	all, unsaved := c.all(unit), c.store.unsaved()
	if len(unsaved) == 0 {
		return all
	}
	failed := unsaved[string(unitKey(c.check, unit))]
	return func(yield func(*depgraph.Receipt) bool) {
		all(func(r *depgraph.Receipt) bool { return !r.Time.After(failed) || yield(r) })
	}
}

func (c *LoadedReceipts) all(unit string) depgraph.History {
	return func(yield func(*depgraph.Receipt) bool) {
		for in, first := wire.NewReader(c.units[unit]), unit == ""; in.More(); first = false {
			record, r := in.String(), c.whole.Load()
			if !first || r == nil {
				r = c.store.decode(c.check, unit, record)
			}
			if first {
				c.whole.Store(r)
			}
			if r == nil {
				c.store.damaged.Store(true)
			}
			if r == nil || !yield(r) {
				return
			}
		}
		if c.fallback != nil {
			c.fallback().History(unit)(yield)
		}
	}
}

// Units returns the names of the units that have receipts, in no order.
func (c *LoadedReceipts) Units() []string {
	names := slices.AppendSeq(make([]string, 0, len(c.units)), maps.Keys(c.units))
	if c.fallback != nil {
		names = append(names, slices.DeleteFunc(c.fallback().Units(), func(name string) bool { return c.units[name] != "" })...)
	}
	return names
}

// Find returns the receipt with this id, or nil.
func (s *Store) Find(id depgraph.ReceiptID) *depgraph.Receipt {
	var name, found string
	s.view(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte(receiptsBucket)).ForEach(func(key, value []byte) error {
			payload, ok := checked(key, value)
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
	if found == "" && s.fallback != nil {
		return s.fallback.Find(id)
	} else if found == "" {
		return nil
	}
	check, unit, _ := strings.Cut(name, "\x00")
	return s.decode(check, unit, found)
}

func (s *Store) decode(check, unit, record string) *depgraph.Receipt {
	r := decodeReceipt(check, unit, record, s.sharedManifest)
	if r != nil && s.isFallback && r.Origin == "" {
		r.Origin = "the store in " + s.dir
	}
	return r
}

// get returns the payload of a record. A blob that is missing or was removed is looked for in the fallback store.
func (s *Store) get(bucket string, key []byte) (payload string, found bool) {
	s.view(func(tx *bolt.Tx) error {
		if value := tx.Bucket([]byte(bucket)).Get(key); value != nil {
			data, ok := checked(key, value)
			if !ok {
				return errDamaged
			}
			payload, found = string(data), true
		}
		return nil
	})
	if payload == "" && s.fallback != nil && bucket == blobsBucket {
		if other, has := s.fallback.get(bucket, key); has {
			return other, true
		}
	}
	return payload, found
}

// Members returns the observations that were saved under a digest.
func (s *Store) Members(d depgraph.Digest) ([]depgraph.Observation, bool) {
	payload, found := s.get(blobsBucket, blobKey(manifestBlob, d))
	in := wire.NewReader(payload)
	return in.Observations(), found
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
	// One that is missing is no sign of damage: its receipt may be unsaved, or dropped by Shrink since.
	log, _ := s.get(blobsBucket, blobKey(logBlob, r.Log))
	if log == "" {
		return nil, ErrNoLog
	}
	return []byte(log), nil
}

// InconclusiveRun is a run that gave no verdict. It is kept until the unit has a new receipt.
type InconclusiveRun struct {
	Check, Unit string
	Time        time.Time
	// Stopped is how long it had run when a budget ended it. It is zero for any other.
	Stopped time.Duration
	Message string
	Log     []byte
}

// LastInconclusiveRun returns a unit's latest run if that gave no verdict.
func (s *Store) LastInconclusiveRun(check, unit string) (InconclusiveRun, bool) {
	payload, found := s.get(attemptsBucket, unitKey(check, unit))
	in := wire.NewReader(payload)
	return InconclusiveRun{check, unit, time.Unix(0, int64(in.Fixed())), time.Duration(in.Uint()), in.String(), []byte(in.Rest())}, found
}
