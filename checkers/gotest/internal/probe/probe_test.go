package probe

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestInstrument(t *testing.T) {
	src, sites := []byte("func a() {}\nfunc b() {}\n"), []Site{{Offset: 10}, {Offset: 22, Index: 1, Test: true}}
	for race, want := range map[bool]string{
		false: "func a() {_rvHits[0]=1;}\nfunc b() {_rvCut(1,1);defer _rvCut(1,2);_rvHits[1]=1;}\n",
		true:  "func a() {_rvHit(0);}\nfunc b() {_rvCut(1,1);defer _rvCut(1,2);_rvHit(1);}\n",
	} {
		if got := string(Instrument(src, sites, race)); got != want {
			t.Errorf("race %v: got %q, want %q", race, got, want)
		}
	}
}

func TestRead(t *testing.T) {
	var l Layout
	l.Add("a", 2)
	l.Add("b", 2)
	at := uint32(l.marksAt())
	for name, c := range map[string]struct {
		cuts []uint32
		want *Marks
	}{
		"no cuts":      {nil, &Marks{All: []int{3}, During: map[int][]int{}}},
		"one test":     {[]uint32{1, at + 1, 1, at, 2, at + 1, 2, at + 1, at + 2}, &Marks{All: []int{0, 1, 2, 3}, Before: []int{0}, During: map[int][]int{1: {1, 2}}}},
		"cut short":    {[]uint32{1, at + 1, 2, at}, nil},
		"unknown site": {[]uint32{1, at + 1, 1, at + 4}, nil},
	} {
		path := filepath.Join(t.TempDir(), "marks")
		if err := l.Create(path, true); err != nil {
			t.Fatal(err)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		data[at+3] = 1
		for _, word := range c.cuts {
			data = binary.NativeEndian.AppendUint32(data, word)
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := l.Read(path); (err != nil) != (c.want == nil) || err == nil && !reflect.DeepEqual(got, *c.want) {
			t.Errorf("%s: got %+v, %v, want %+v", name, got, err, c.want)
		}
	}
}
