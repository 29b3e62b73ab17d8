package cache

import (
	"encoding/binary"
	"time"

	"github.com/zeebo/xxh3"
	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

const checksumSize = 8

func checksum(key, payload []byte) uint64 { return xxh3.Hash(key)*31 + xxh3.Hash(payload) }

// seal puts a checksum of key and payload before the payload.
func seal(key, payload []byte) []byte {
	value := make([]byte, checksumSize, checksumSize+len(payload))
	binary.LittleEndian.PutUint64(value, checksum(key, payload))
	return append(value, payload...)
}

func unseal(key, value []byte) ([]byte, bool) {
	if len(value) < checksumSize || binary.LittleEndian.Uint64(value) != checksum(key, value[checksumSize:]) {
		return nil, false
	}
	return value[checksumSize:], true
}

// A bucket's sequence number holds the sum of its records' checksums. That shows
// a page which is intact, but older than it should be, as a power cut can leave.

func storedChecksum(value []byte) uint64 {
	if len(value) < checksumSize {
		return 0
	}
	return binary.LittleEndian.Uint64(value)
}

func put(b *bolt.Bucket, key, payload []byte) error {
	value := seal(key, payload)
	if err := b.SetSequence(b.Sequence() - storedChecksum(b.Get(key)) + storedChecksum(value)); err != nil {
		return err
	}
	return b.Put(key, value)
}

func remove(b *bolt.Bucket, key []byte) error {
	value := b.Get(key)
	if value == nil {
		return nil
	}
	if err := b.SetSequence(b.Sequence() - storedChecksum(value)); err != nil {
		return err
	}
	return b.Delete(key)
}

func unitKey(check, unit string) []byte { return []byte(check + "\x00" + unit) }

// The kinds of blob.
const (
	manifestBlob = 'm'
	memoBlob     = 'v'
	logBlob      = 'l' // empty once it has been removed to save space
)

func blobKey(kind byte, d depgraph.Digest) []byte { return append([]byte{kind}, d[:]...) }

func encodeObservations(w *wire.Writer, observations []depgraph.Observation) {
	w.Int(len(observations))
	for _, o := range observations {
		w.Input(o.Input)
		w.Digest(o.Digest)
	}
}

func decodeObservations(r *wire.Reader) []depgraph.Observation {
	observations := make([]depgraph.Observation, r.Count())
	for i := range observations {
		observations[i] = depgraph.Observation{Input: r.Input(), Digest: r.Digest()}
	}
	return observations
}

// encodeReceipt leaves out the check and the unit, which are in the record's key.
// Apart is the lowest bit of a byte whose other bits are the Coupling.
func encodeReceipt(r *depgraph.Receipt) string {
	var w wire.Writer
	w.Fixed(uint64(r.ID))
	w.Int(len(r.Shared))
	for _, m := range r.Shared {
		w.Digest(m.Digest)
	}
	w.Byte(byte(r.Verdict))
	w.Bool(r.Flaky)
	isolation := byte(r.Coupling) << 1
	if r.Apart {
		isolation |= 1
	}
	w.Byte(isolation)
	encodeObservations(&w, r.Inputs)
	w.Digest(r.Log)
	w.Fixed(uint64(r.Time.UnixNano()))
	w.Uint(uint64(r.Duration))
	w.Strings(r.Widened)
	w.String(r.Origin)
	w.Int(len(r.Findings))
	for _, f := range r.Findings {
		w.String(f.File)
		w.Int(f.Line)
		w.Int(f.Column)
		w.String(f.Message)
		w.String(f.Region)
		w.Int(f.Offset)
	}
	return string(w)
}

// decodeReceipt returns nil if the record is malformed or manifest has none for a digest.
func decodeReceipt(check, unit, record string, manifest func(depgraph.Digest) *depgraph.Manifest) *depgraph.Receipt {
	in := wire.NewReader(record)
	r := &depgraph.Receipt{ID: depgraph.ReceiptID(in.Fixed()), Check: check, Unit: unit}
	r.Shared = make([]*depgraph.Manifest, in.Count())
	for i := range r.Shared {
		if r.Shared[i] = manifest(in.Digest()); r.Shared[i] == nil {
			return nil
		}
	}
	r.Verdict, r.Flaky = depgraph.Verdict(in.Byte()), in.Bool()
	isolation := in.Byte()
	r.Apart, r.Coupling = isolation&1 != 0, depgraph.Coupling(isolation>>1)
	r.Inputs, r.Log = decodeObservations(&in), in.Digest()
	r.Time, r.Duration, r.Widened = time.Unix(0, int64(in.Fixed())), time.Duration(in.Uint()), in.Strings()
	r.Origin = in.String()
	for range in.Count() {
		r.Findings = append(r.Findings, depgraph.Finding{
			File: in.String(), Line: in.Int(), Column: in.Int(), Message: in.String(), Region: in.String(), Offset: in.Int(),
		})
	}
	if r.Coupling == 0 {
		r.Coupling = couplingFromNotes(r.Widened)
	}
	if !in.OK() {
		return nil
	}
	return r
}

func recordID(record string) depgraph.ReceiptID {
	in := wire.NewReader(record)
	return depgraph.ReceiptID(in.Fixed())
}
