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

// Memo returns the value that was saved under a key.
func (s *Store) Memo(key depgraph.Digest) ([]byte, bool) {
	payload, found := s.get(blobsBucket, blobKey(memoBlob, key))
	in := wire.NewReader(payload)
	in.Fixed()
	return []byte(in.Rest()), found
}
