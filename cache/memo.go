package cache

import (
	"time"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Memo is a value that was costly to compute, such as a tool's version or a
// runner's list of tests. Losing one costs time and changes no verdict.
type Memo struct {
	// Key identifies it. Saving a memo replaces the one that had the same key.
	Key   depgraph.Digest
	Value []byte
	// Time is when it was computed. The oldest go first when the store shrinks.
	Time time.Time
}

func encodeMemo(m Memo) []byte {
	var w wire.Writer
	w.Fixed(uint64(m.Time.UnixNano()))
	return append(w, m.Value...)
}

// decodeMemo leaves out the key, which is in the record's.
func decodeMemo(payload string) Memo {
	in := wire.NewReader(payload)
	return Memo{Time: time.Unix(0, int64(in.Fixed())), Value: []byte(in.Rest())}
}

// Memo returns the value that was saved under a key, here or in the fallback store.
func (s *Store) Memo(key depgraph.Digest) ([]byte, bool) {
	payload, found := s.get(blobsBucket, blobKey(memoBlob, key))
	return decodeMemo(payload).Value, found
}
