package cache

import (
	"cmp"
	"slices"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// receiptsPerUnit is how many receipts a unit keeps, so that an undo or a switch of branch finds an earlier one.
const receiptsPerUnit = 32

// Batch is what one transaction saves.
type Batch struct {
	// Receipts are in the order in which they were made. Their shared manifests are saved with them.
	Receipts []*depgraph.Receipt
	// Members list the members of the receipts' composite inputs, such as the files that a glob matched.
	Members []*depgraph.Manifest
	// Logs are saved under their depgraph.Sum, which receipts refer to.
	Logs         [][]byte
	Inconclusive []InconclusiveRun
	Memos        []Memo
}

func (b *Batch) empty() bool {
	return len(b.Receipts)+len(b.Members)+len(b.Logs)+len(b.Inconclusive)+len(b.Memos) == 0
}

// Save writes all of b or nothing. The cause of a failure becomes a notice.
func (s *Store) Save(b Batch) {
	if b.empty() {
		return
	}
	err := s.update(func(tx *bolt.Tx) error {
		blobs, receipts, attempts := tx.Bucket([]byte(blobsBucket)), tx.Bucket([]byte(receiptsBucket)), tx.Bucket([]byte(attemptsBucket))
		err := cmp.Or(putAll(blobs, b.blobs(blobs)), putAll(receipts, b.histories(receipts)), putAll(attempts, b.attempts()))
		for _, r := range b.Receipts {
			err = cmp.Or(err, remove(attempts, unitKey(r.Check, r.Unit)))
		}
		return err
	})
	if err != nil {
		s.notice("results were not saved, so these checks will run again: %v", err)
		s.noteUnsaved(b.Receipts)
	}
}

// blobs returns the memos of the batch, and those of its logs and manifests that are not stored yet.
func (b *Batch) blobs(stored *bolt.Bucket) map[string][]byte {
	payloads, seen := map[string][]byte{}, map[string]bool{}
	add := func(key []byte, payload func() []byte) {
		if !seen[string(key)] {
			seen[string(key)] = true
			if old, _ := checked(key, stored.Get(key)); len(old) == 0 {
				payloads[string(key)] = payload()
			}
		}
	}
	for _, log := range b.Logs {
		add(blobKey(logBlob, depgraph.Sum(log)), func() []byte { return log })
	}
	manifests := slices.Clone(b.Members)
	for _, r := range b.Receipts {
		// Shrink may have dropped a log that came in an earlier batch, since nothing referred to it yet.
		if manifests = append(manifests, r.Shared...); !r.Log.Absent() {
			add(blobKey(logBlob, r.Log), func() []byte { return nil })
		}
	}
	for _, m := range manifests {
		add(blobKey(manifestBlob, m.Digest), func() []byte {
			var w wire.Writer
			w.Observations(m.Observations)
			return w
		})
	}
	for _, m := range b.Memos {
		payloads[string(blobKey(memoBlob, m.Key))] = encodeMemo(m)
	}
	return payloads
}

// histories returns, for each unit in the batch, its new receipts followed by the stored ones that are kept.
func (b *Batch) histories(stored *bolt.Bucket) map[string][]byte {
	payloads := map[string][]byte{}
	for _, r := range b.Receipts {
		key := unitKey(r.Check, r.Unit)
		earlier, ok := payloads[string(key)]
		if !ok {
			earlier, _ = checked(key, stored.Get(key))
		}
		var w wire.Writer
		w.String(encodeReceipt(r))
		for in, kept := wire.NewReader(string(earlier)), 1; in.More() && kept < receiptsPerUnit; {
			if old := in.String(); recordID(old) != r.ID {
				w.String(old)
				kept++
			}
		}
		payloads[string(key)] = w
	}
	return payloads
}

func (b *Batch) attempts() map[string][]byte {
	payloads := map[string][]byte{}
	for _, a := range b.Inconclusive {
		var w wire.Writer
		w.Fixed(uint64(a.Time.UnixNano()))
		w.Uint(uint64(a.Stopped))
		w.String(a.Message)
		payloads[string(unitKey(a.Check, a.Unit))] = append(w, a.Log...)
	}
	return payloads
}
