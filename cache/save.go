package cache

import (
	"bytes"
	"slices"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// receiptsPerUnit is how many edits back an undo, or a switch of branch, still finds its receipt.
const receiptsPerUnit = 32

// Batch is what one transaction saves.
type Batch struct {
	// Receipts are in the order in which they were made. Their shared manifests are saved with them.
	Receipts []*depgraph.Receipt
	// Members hold what the receipts' composite inputs stood for.
	Members []*depgraph.Manifest
	// Logs are saved under their depgraph.Sum, which receipts refer to.
	Logs     [][]byte
	Attempts []Attempt
	Memos    []Memo
}

// Save writes all of b or nothing. The cause of a failure becomes a notice.
func (s *Store) Save(b Batch) {
	if len(b.Receipts)+len(b.Members)+len(b.Logs)+len(b.Attempts)+len(b.Memos) == 0 {
		return
	}
	err := s.update(func(tx *bolt.Tx) error {
		if err := saveBlobs(tx.Bucket(blobsBucket), b); err != nil {
			return err
		}
		attempts := tx.Bucket(attemptsBucket)
		for _, a := range b.Attempts {
			var w wire.Writer
			w.Fixed(uint64(a.Time.UnixNano()))
			w.Uint(uint64(a.Stopped))
			w.String(a.Message)
			if err := put(attempts, unitKey(a.Check, a.Unit), append(w, a.Log...)); err != nil {
				return err
			}
		}
		return saveReceipts(tx.Bucket(receiptsBucket), attempts, b.Receipts)
	})
	if err != nil {
		s.notice("results were not saved, so these checks will run again: %v", err)
	}
}

// pair is a record on its way into a bucket.
type pair struct{ key, payload []byte }

// sortPairs puts records in key order. The library splits pages only on commit,
// so many insertions in any other order take quadratic time.
func sortPairs(pairs []pair) []pair {
	slices.SortStableFunc(pairs, func(a, b pair) int { return bytes.Compare(a.key, b.key) })
	return pairs
}

func saveBlobs(bucket *bolt.Bucket, b Batch) error {
	var blobs []pair
	seen := map[string]bool{}
	add := func(key []byte, payload func() []byte) {
		if seen[string(key)] {
			return
		}
		seen[string(key)] = true
		if stored, _ := unseal(key, bucket.Get(key)); len(stored) == 0 {
			blobs = append(blobs, pair{key, payload()})
		}
	}
	addManifests := func(manifests []*depgraph.Manifest) {
		for _, m := range manifests {
			add(blobKey(manifestBlob, m.Digest), func() []byte {
				var w wire.Writer
				encodeObservations(&w, m.Observations)
				return w
			})
		}
	}
	addManifests(b.Members)
	for _, r := range b.Receipts {
		addManifests(r.Shared)
	}
	for _, log := range b.Logs {
		add(blobKey(logBlob, depgraph.Sum(log)), func() []byte { return log })
	}
	// A log that came in an earlier batch may have been collected since, when nothing referred to it yet.
	for _, r := range b.Receipts {
		if !r.Log.Absent() {
			add(blobKey(logBlob, r.Log), func() []byte { return nil })
		}
	}
	for _, m := range b.Memos {
		blobs = append(blobs, pair{blobKey(memoBlob, m.Key), encodeMemo(m)})
	}
	for _, p := range sortPairs(blobs) {
		if err := put(bucket, p.key, p.payload); err != nil {
			return err
		}
	}
	return nil
}

func saveReceipts(bucket, attempts *bolt.Bucket, receipts []*depgraph.Receipt) error {
	records := make([]pair, len(receipts))
	for i, r := range receipts {
		records[i] = pair{unitKey(r.Check, r.Unit), []byte(encodeReceipt(r))}
	}
	for _, p := range sortPairs(records) {
		var w wire.Writer
		record := string(p.payload)
		w.String(record)
		earlier, _ := unseal(p.key, bucket.Get(p.key))
		in := wire.NewReader(string(earlier))
		for kept := 1; in.More() && kept < receiptsPerUnit; {
			if old := in.String(); recordID(old) != recordID(record) {
				w.String(old)
				kept++
			}
		}
		if err := put(bucket, p.key, w); err != nil {
			return err
		}
		if err := remove(attempts, p.key); err != nil {
			return err
		}
	}
	return nil
}
