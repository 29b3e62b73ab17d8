package cache

import (
	"reflect"
	"testing"

	"revalidate/depgraph"
)

func FuzzReceipt(f *testing.F) {
	record := encodeReceipt(result("c", "u", 1, 0).Receipts[0])
	f.Add(record)
	f.Add(record[:len(record)/2])
	manifest := func(d depgraph.Digest) *depgraph.Manifest { return &depgraph.Manifest{Digest: d} }
	f.Fuzz(func(t *testing.T, record string) {
		r := decodeReceipt("c", "u", record, manifest)
		if r == nil {
			return
		}
		again := encodeReceipt(r)
		if got := decodeReceipt("c", "u", again, manifest); !reflect.DeepEqual(got, r) {
			t.Fatalf("%+v came back as %+v", r, got)
		}
		if decodeReceipt("c", "u", again[:len(again)-1], manifest) != nil {
			t.Fatal("a record cut short was accepted")
		}
	})
}

func FuzzChecksum(f *testing.F) {
	f.Add([]byte("key"), []byte("payload"), uint(3), byte(1))
	f.Fuzz(func(t *testing.T, key, payload []byte, at uint, flip byte) {
		record := append(append([]byte{}, key...), withChecksum(key, payload)...)
		record[at%uint(len(record))] ^= flip
		if got, ok := checked(record[:len(key)], record[len(key):]); ok != (flip == 0) || ok && string(got) != string(payload) {
			t.Fatalf("checked = %q, %v", got, ok)
		}
	})
}
