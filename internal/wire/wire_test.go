package wire

import (
	"math"
	"reflect"
	"strings"
	"testing"
)

type fields struct {
	Uint, Fixed uint64
	Int         int
	Byte        byte
	Bool        bool
	String      string
	Strings     []string
	Digest      [16]byte
}

func (f fields) encode() string {
	var w Writer
	w.Uint(f.Uint)
	w.Fixed(f.Fixed)
	w.Int(f.Int)
	w.Byte(f.Byte)
	w.Bool(f.Bool)
	w.String(f.String)
	w.Strings(f.Strings)
	w.Digest(f.Digest)
	return string(w)
}

func decode(r *Reader) fields {
	return fields{r.Uint(), r.Fixed(), r.Int(), r.Byte(), r.Bool(), r.String(), r.Strings(), r.Digest()}
}

var examples = []fields{
	{},
	{127, 1, 128, 0x80, true, "é\x00", []string{"", "a"}, [16]byte{15: 1}},
	{math.MaxUint64, math.MaxUint64, math.MinInt, 255, false, strings.Repeat("x", 300), []string{""}, [16]byte{1}},
}

func TestRoundTrip(t *testing.T) {
	for _, want := range examples {
		r := NewReader(want.encode() + "rest")
		if got := decode(&r); !reflect.DeepEqual(got, want) || !r.OK() || r.Rest() != "rest" {
			t.Errorf("%+v came back as %+v, with %q left", want, got, r.Rest())
		}
	}
}

func TestRecordCutShort(t *testing.T) {
	for _, f := range examples {
		record := f.encode()
		for n := range len(record) {
			r := NewReader(record[:n])
			if decode(&r); r.OK() || r.More() {
				t.Errorf("accepted %d of %d bytes", n, len(record))
			}
		}
	}
}

func TestImpossibleCounts(t *testing.T) {
	for _, record := range []string{"\x02a", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01a", strings.Repeat("\x80", 20)} {
		if r := NewReader(record); r.Count() != 0 || r.OK() {
			t.Errorf("accepted %q", record)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, example := range examples {
		f.Add(example.encode())
	}
	f.Fuzz(func(t *testing.T, record string) {
		r := NewReader(record)
		want := decode(&r)
		again := NewReader(want.encode())
		if got := decode(&again); !reflect.DeepEqual(got, want) || !again.OK() || again.More() || len(want.Strings) > len(record) {
			t.Fatalf("%+v came back as %+v", want, got)
		}
	})
}
