// Package wire is the compact encoding of the stored records. Decoded strings
// share the memory of their record, which is what keeps loading cheap.
// It touches no file, clock, variable, process or network.
package wire

import (
	"encoding/binary"

	"revalidate/depgraph"
)

// Writer builds a record.
type Writer []byte

// Uint appends a number in as few bytes as it needs.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int appends a count, a line or another number that is rarely negative.
func (w *Writer) Int(v int) { w.Uint(uint64(v)) }

// Fixed appends a number in eight bytes.
func (w *Writer) Fixed(v uint64) { *w = binary.LittleEndian.AppendUint64(*w, v) }

// Byte appends one byte.
func (w *Writer) Byte(v byte) { *w = append(*w, v) }

// Bool appends one byte, 1 or 0.
func (w *Writer) Bool(v bool) {
	if v {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// String appends s after its length.
func (w *Writer) String(s string) {
	w.Int(len(s))
	*w = append(*w, s...)
}

// Strings appends a list after its length.
func (w *Writer) Strings(list []string) {
	w.Int(len(list))
	for _, s := range list {
		w.String(s)
	}
}

// Digest appends sixteen bytes.
func (w *Writer) Digest(d [16]byte) { *w = append(*w, d[:]...) }

// Input writes all that identifies an input.
func (w *Writer) Input(in depgraph.Input) {
	w.Byte(byte(in.Kind))
	w.String(in.Name)
	w.String(in.Selector)
	w.String(depgraph.EncodeQualifier(in.Qualifier))
}

// Observations appends a list of inputs with their digests, after its length.
func (w *Writer) Observations(observations []depgraph.Observation) {
	w.Int(len(observations))
	for _, o := range observations {
		w.Input(o.Input)
		w.Digest(o.Digest)
	}
}

// Reader decodes a record. Past the end it returns zeros and is no longer OK.
type Reader struct {
	rest   string
	broken bool
}

// NewReader returns a Reader of record.
func NewReader(record string) Reader { return Reader{rest: record} }

// OK reports whether every read so far found its bytes.
func (r *Reader) OK() bool { return !r.broken }

// More reports whether any bytes are left.
func (r *Reader) More() bool { return r.rest != "" }

// Rest returns the bytes that are left.
func (r *Reader) Rest() string { return r.rest }

func (r *Reader) take(n int) string {
	if n < 0 || n > len(r.rest) {
		r.rest, r.broken = "", true
		return ""
	}
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if s := r.take(1); s != "" {
		return s[0]
	}
	return 0
}

// Bool reads what Writer.Bool wrote.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Uint reads what Writer.Uint wrote.
func (r *Reader) Uint() uint64 {
	var v uint64
	for shift := 0; shift < 64; shift += 7 {
		b := r.Byte()
		v |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return v
		}
	}
	r.take(-1)
	return 0
}

// Int reads what Writer.Int wrote.
func (r *Reader) Int() int { return int(r.Uint()) }

// Count reads the length of a list. It is never more than the bytes that are
// left, so a damaged record cannot cause a huge allocation.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.take(-1)
		return 0
	}
	return int(n)
}

// Fixed reads what Writer.Fixed wrote.
func (r *Reader) Fixed() uint64 {
	var b [8]byte
	copy(b[:], r.take(8))
	return binary.LittleEndian.Uint64(b[:])
}

// String reads what Writer.String wrote.
func (r *Reader) String() string { return r.take(r.Count()) }

// Strings reads what Writer.Strings wrote.
func (r *Reader) Strings() []string {
	var list []string
	for range r.Count() {
		list = append(list, r.String())
	}
	return list
}

// Digest reads sixteen bytes.
func (r *Reader) Digest() (d [16]byte) {
	copy(d[:], r.take(16))
	return d
}

// Input reads what [Writer.Input] wrote.
func (r *Reader) Input() depgraph.Input {
	in := depgraph.Input{Kind: depgraph.Kind(r.Byte()), Name: r.String(), Selector: r.String()}
	qualifier, ok := depgraph.DecodeQualifier(in.Kind, r.String())
	in.Qualifier, r.broken = qualifier, r.broken || !ok
	return in
}

// Observations reads what [Writer.Observations] wrote.
func (r *Reader) Observations() []depgraph.Observation {
	observations := make([]depgraph.Observation, r.Count())
	for i := range observations {
		observations[i] = depgraph.Observation{Input: r.Input(), Digest: r.Digest()}
	}
	return observations
}
