package cache

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// bundleVersion is the version of a bundle, the form in which receipts go to a shared cache.
const bundleVersion = 1

// maxBundle bounds a bundle before compression.
const maxBundle = 256 << 20

// SharedReceipt is a passing receipt as machines share it.
type SharedReceipt struct {
	Receipt *depgraph.Receipt
	// InputsHash is a SHA-256 over the content of all the inputs of the receipt.
	InputsHash [sha256.Size]byte
	Log        []byte
}

// Pack returns the bytes of a bundle of receipts.
func Pack(entries []SharedReceipt) []byte {
	var manifests, receipts, w wire.Writer
	packed := map[depgraph.Digest]bool{}
	for _, e := range entries {
		for _, m := range e.Receipt.Shared {
			if !packed[m.Digest] {
				packed[m.Digest] = true
				manifests.Observations(m.Observations)
			}
		}
		receipts.Strings([]string{e.Receipt.Check, e.Receipt.Unit, encodeReceipt(e.Receipt), string(e.InputsHash[:]), string(e.Log)})
	}
	w.Int(bundleVersion)
	w.String(Format)
	w.Int(len(packed))
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	_, _ = z.Write(slices.Concat(w, manifests, receipts)) // a bytes.Buffer takes all
	_ = z.Close()
	return out.Bytes()
}

// Unpack undoes Pack. It computes the ids of receipts and the digests of logs and manifests again, and does not trust those in data.
func Unpack(data []byte) ([]SharedReceipt, error) {
	damaged := errors.New("it is damaged, or of another version")
	z, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, damaged
	}
	var plain strings.Builder
	if n, err := io.Copy(&plain, io.LimitReader(z, maxBundle+1)); err != nil || n > maxBundle {
		return nil, damaged
	}
	in := wire.NewReader(plain.String())
	if in.Int() != bundleVersion || in.String() != Format {
		return nil, damaged
	}
	manifests := map[depgraph.Digest]*depgraph.Manifest{}
	for range in.Count() {
		m := depgraph.NewManifest(in.Observations())
		manifests[m.Digest] = m
	}
	var entries []SharedReceipt
	for in.More() {
		fields := in.Strings()
		if len(fields) != 5 || len(fields[3]) != sha256.Size {
			return nil, damaged
		}
		r := decodeReceipt(fields[0], fields[1], fields[2], func(d depgraph.Digest) *depgraph.Manifest { return manifests[d] })
		if r == nil || r.Verdict != depgraph.Pass && r.Verdict != depgraph.Skip {
			return nil, damaged
		}
		if r.Log = (depgraph.Digest{}); fields[4] != "" {
			r.Log = depgraph.Sum([]byte(fields[4]))
		}
		r.SetID()
		entries = append(entries, SharedReceipt{r, [sha256.Size]byte([]byte(fields[3])), []byte(fields[4])})
	}
	if !in.OK() {
		return nil, damaged
	}
	return entries, nil
}
