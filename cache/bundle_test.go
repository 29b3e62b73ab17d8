package cache

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"revalidate/depgraph"
)

func FuzzUnpack(f *testing.F) {
	shared := depgraph.NewManifest([]depgraph.Observation{{Input: depgraph.Input{Kind: depgraph.File, Name: "a"}, Digest: depgraph.Sum(nil)}})
	packed := Pack([]SharedReceipt{{Receipt: &depgraph.Receipt{Check: "c", Verdict: depgraph.Pass, Shared: []*depgraph.Manifest{shared}}, Log: []byte("log")}})
	if entries, err := Unpack(packed); err != nil || string(entries[0].Log) != "log" || entries[0].Receipt.Shared[0].Digest != shared.Digest {
		f.Fatalf("got %+v, %v", entries, err)
	}
	z, _ := gzip.NewReader(bytes.NewReader(packed))
	plain, _ := io.ReadAll(z)
	f.Add(plain)
	f.Add(plain[:len(plain)-1])
	f.Fuzz(func(t *testing.T, plain []byte) {
		var data bytes.Buffer
		z, _ := gzip.NewWriterLevel(&data, gzip.NoCompression)
		_, _ = z.Write(plain)
		_ = z.Close()
		entries, _ := Unpack(data.Bytes())
		for _, e := range entries {
			if e.Receipt.Verdict == depgraph.Fail {
				t.Fatal("a failure was unpacked")
			}
		}
		if again, err := Unpack(Pack(entries)); err != nil || len(again) != len(entries) {
			t.Fatalf("%d entries became %d: %v", len(entries), len(again), err)
		}
	})
}
