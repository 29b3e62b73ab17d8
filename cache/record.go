package cache

import (
	"time"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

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
	w.Observations(r.Inputs)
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
	for _, c := range r.Cases { // they take up the rest of the record
		w.String(c.Name)
		w.Byte(byte(c.Verdict))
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
	r.Inputs, r.Log = in.Observations(), in.Digest()
	r.Time, r.Duration, r.Widened = time.Unix(0, int64(in.Fixed())), time.Duration(in.Uint()), in.Strings()
	r.Origin = in.String()
	for range in.Count() {
		r.Findings = append(r.Findings, depgraph.Finding{
			File: in.String(), Line: in.Int(), Column: in.Int(), Message: in.String(), Region: in.String(), Offset: in.Int(),
		})
	}
	for in.More() && in.OK() {
		r.Cases = append(r.Cases, depgraph.Case{Name: in.String(), Verdict: depgraph.Verdict(in.Byte())})
	}
	if r.Coupling == 0 {
		r.Coupling = couplingFromNotes(r.Widened)
	}
	if !in.OK() {
		return nil
	}
	return r
}

// recordID returns the id of an encoded receipt.
func recordID(record string) depgraph.ReceiptID {
	in := wire.NewReader(record)
	return depgraph.ReceiptID(in.Fixed())
}
