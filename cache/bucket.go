package cache

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
)

// Format is the version of the stored records, with the hash behind their digests.
const Format = "1 " + depgraph.Algorithm

// The buckets of the database, with what their keys lead to.
const (
	metaBucket     = "meta"     // formatKey to Format
	receiptsBucket = "receipts" // a unitKey to the unit's receipts, newest first
	blobsBucket    = "blobs"    // a blobKey to a manifest, a log or a memo
	attemptsBucket = "attempts" // a unitKey to the unit's last run that gave no verdict

	formatKey = "format"
)

var allBuckets = []string{attemptsBucket, blobsBucket, metaBucket, receiptsBucket}

// The kinds of blob.
const (
	manifestBlob = 'm'
	memoBlob     = 'v'
	logBlob      = 'l' // empty once it has been removed to save space
)

func blobKey(kind byte, d depgraph.Digest) []byte { return append([]byte{kind}, d[:]...) }

func unitKey(check, unit string) []byte { return []byte(check + "\x00" + unit) }

func createBuckets(tx *bolt.Tx) error {
	for _, name := range allBuckets {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return put(tx.Bucket([]byte(metaBucket)), []byte(formatKey), []byte(Format))
}

// checkFormat fails for a database of another format.
func checkFormat(tx *bolt.Tx) error {
	meta := tx.Bucket([]byte(metaBucket))
	if meta == nil {
		return errDamaged
	}
	if format, ok := checked([]byte(formatKey), meta.Get([]byte(formatKey))); !ok {
		return errDamaged
	} else if string(format) != Format {
		return fmt.Errorf("it has format %q, and this version knows %q; use the revalidate that wrote it, or run `revalidate cache clear`", format, Format)
	}
	return nil
}

// checksumSize is the length of the checksum that comes before the payload in every stored value.
const checksumSize = 8

func checksum(key []byte, payloadHash uint64) uint64 { return xxh3.Hash(key)*31 + payloadHash }

// withChecksum returns the value to store for a key and a payload.
func withChecksum(key, payload []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, checksum(key, xxh3.Hash(payload))), payload)
}

// checked returns the payload of a stored value if its checksum is right.
func checked(key, value []byte) (payload []byte, ok bool) {
	if len(value) < checksumSize || storedChecksum(value) != checksum(key, xxh3.Hash(value[checksumSize:])) {
		return nil, false
	}
	return value[checksumSize:], true
}

func storedChecksum(value []byte) uint64 {
	if len(value) < checksumSize {
		return 0
	}
	return binary.LittleEndian.Uint64(value)
}

// put stores a record. It keeps the sum of a bucket's checksums as its sequence number, which shows
// a page that is missing, or one that is intact but older than it should be, as a power cut can leave.
func put(b *bolt.Bucket, key, payload []byte) error {
	value := withChecksum(key, payload)
	if err := b.SetSequence(b.Sequence() - storedChecksum(b.Get(key)) + storedChecksum(value)); err != nil {
		return err
	}
	return b.Put(key, value)
}

// putAll stores payloads in key order. bbolt splits pages only on commit, so many insertions in any other order take quadratic time.
func putAll(b *bolt.Bucket, payloads map[string][]byte) error {
	for _, key := range slices.Sorted(maps.Keys(payloads)) {
		if err := put(b, []byte(key), payloads[key]); err != nil {
			return err
		}
	}
	return nil
}

// remove undoes put.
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
