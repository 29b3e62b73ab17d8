package cache

import (
	"slices"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Summary counts what a store holds. Memos are not counted.
type Summary struct {
	Units, Receipts, Logs int
	// Damaged counts the records that failed their checksum and the receipts that relied on one.
	Damaged int
	// FileDamaged says that the file itself was damaged, so that more may be lost than could be counted.
	FileDamaged bool
}

// Intact reports whether no damage was found.
func (s Summary) Intact() bool { return s.Damaged == 0 && !s.FileDamaged }

// inventory is what a scan found in a database.
type inventory struct {
	Summary
	transaction uint64
	records     map[string][]record // the intact ones, by bucket and in key order

	// decode fills in the rest, and the counts of the Summary.
	blobs     map[string][]byte
	entries   []*entry                               // the memos, and then the receipts by unit, newest first
	manifests map[depgraph.Digest]*depgraph.Manifest // with only their composite inputs
}

type record struct{ key, payload []byte }

// entry is a receipt or a memo.
type entry struct {
	time time.Time
	// blob is the key of the receipt's log or of the memo. A receipt without output has none.
	blob string

	// The rest is set only for a receipt.
	key, encoded string
	id           depgraph.ReceiptID
	manifests    []*depgraph.Manifest // its shared ones, and one without a digest for its own inputs
}

func (v *inventory) add(bucket string, key, value []byte) {
	if payload, ok := checked(key, value); ok {
		v.records[bucket] = append(v.records[bucket], record{key, payload})
	} else {
		v.Damaged++
	}
}

// decode reads the records far enough to count them and to choose among them.
func (v *inventory) decode() {
	v.blobs, v.manifests = map[string][]byte{}, map[depgraph.Digest]*depgraph.Manifest{}
	for _, r := range v.records[blobsBucket] {
		if v.blobs[string(r.key)] = r.payload; r.key[0] == memoBlob {
			v.entries = append(v.entries, &entry{time: decodeMemo(string(r.payload)).Time, blob: string(r.key)})
		}
	}
	units, logs := map[string]bool{}, map[string]bool{}
	for _, stored := range slices.DeleteFunc(v.records[receiptsBucket], func(r record) bool { return isOldMemo(r.key) }) {
		key, lost := string(stored.key), false
		for in := wire.NewReader(string(stored.payload)); in.More(); {
			// The older receipts go with a lost one, or their verdicts would take its place.
			e := v.receipt(key, in.String())
			if lost = lost || e == nil; lost {
				v.Damaged++
				continue
			}
			v.entries = append(v.entries, e)
			v.Receipts++
			if units[key] = true; len(v.blobs[e.blob]) > 0 {
				logs[e.blob] = true
			}
		}
	}
	v.Units, v.Logs = len(units), len(logs)
}

// receipt returns nil for a receipt that is malformed, or whose log or shared manifest is lost.
func (v *inventory) receipt(key, encoded string) *entry {
	r := decodeReceipt("", "", encoded, v.manifest)
	if r == nil {
		return nil
	}
	e := &entry{time: r.Time, key: key, encoded: encoded, id: r.ID, manifests: append(r.Shared, &depgraph.Manifest{Observations: composites(r.Inputs)})}
	if !r.Log.Absent() {
		if e.blob = string(blobKey(logBlob, r.Log)); v.blobs[e.blob] == nil {
			return nil
		}
	}
	return e
}

func (v *inventory) manifest(d depgraph.Digest) *depgraph.Manifest {
	if payload, ok := v.blobs[string(blobKey(manifestBlob, d))]; ok && v.manifests[d] == nil {
		in := wire.NewReader(string(payload))
		v.manifests[d] = &depgraph.Manifest{Digest: d, Observations: composites(in.Observations())}
	}
	return v.manifests[d]
}

// composites returns the observations whose members are stored as manifests. It copies them, so that the others can be freed.
func composites(observations []depgraph.Observation) []depgraph.Observation {
	return append([]depgraph.Observation(nil), slices.DeleteFunc(observations, func(o depgraph.Observation) bool { return !o.Input.Kind.Composite() })...)
}

// Inspect reads every record. If any is damaged, Close repairs the store.
func (s *Store) Inspect() (summary Summary, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	unlock, err := s.lockDatabase(true)
	if err != nil {
		return Summary{}, err
	}
	defer unlock()
	err = s.scan(func(v *inventory) error {
		v.decode()
		summary = v.Summary
		return nil
	})
	if !summary.Intact() {
		s.damaged.Store(true)
	}
	return summary, err
}
