package depgraph

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"
)

// Algorithm names the hash behind every [Digest]. It is stored and printed with them.
const Algorithm = "xxh3-128"

// Digest identifies what an input contains. The zero Digest stands for an
// input that does not exist: a missing file or an unset variable.
type Digest [16]byte

// Sum returns the digest of data.
func Sum(data []byte) Digest { return xxh3.Hash128(data).Bytes() }

// SumFields returns the digest of a sequence of strings. Moving text from one
// field to the next changes it.
func SumFields(fields ...string) Digest {
	buf := make([]byte, 0, 256)
	for _, field := range fields {
		buf = appendField(buf, field)
	}
	return Sum(buf)
}

// SumSecurely is like [Sum], but takes the digest from a SHA-256. It is for digests that
// stand in for content in a shared cache, such as a checker's facts or a video's frames.
func SumSecurely(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(sum[:])
}

// Present returns the digest of a checker's fact that says only that a file is there.
func Present() Digest { return SumFields("present") }

// Absent reports whether d stands for an input that does not exist.
func (d Digest) Absent() bool { return d == Digest{} }

func (d Digest) String() string {
	if d.Absent() {
		return "absent"
	}
	return Algorithm + ":" + hex.EncodeToString(d[:])
}

func appendField(buf []byte, field string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(field))), field...)
}
