package cache

import (
	"testing"

	"revalidate/depgraph"
)

func TestFirstReleaseCouplingIsMigrated(t *testing.T) {
	const (
		pytestAlone  = "its verdict differs when it runs alone, so it rests on the tests before it in its file"
		pytestMemory = "it can reach what an earlier test left in memory, such as a cache, so it rests on that test's work too"
		goAlone      = "its verdict differs when it runs alone, or may, so it rests on all the tests of its package"
		goGroup      = "to save starting a process, it shared one with 3 others"
	)
	for _, c := range []struct {
		notes        []string
		stored, want depgraph.Coupling
	}{
		{[]string{"not traced"}, 0, 0},
		{[]string{pytestAlone}, 0, depgraph.NeedsNeighbours},
		{[]string{"not traced", goAlone}, 0, depgraph.NeedsNeighbours},
		{[]string{goGroup}, 0, depgraph.SharedProcess},
		{[]string{pytestMemory, pytestAlone}, 0, depgraph.SharedMemory | depgraph.NeedsNeighbours},
		{[]string{goGroup}, depgraph.SharedMemory, depgraph.SharedMemory},
	} {
		for _, apart := range []bool{false, true} {
			got := decodeReceipt("c", "u", encodeReceipt(&depgraph.Receipt{Widened: c.notes, Coupling: c.stored, Apart: apart}), nil)
			if got.Coupling != c.want || got.Apart != apart {
				t.Errorf("%q with coupling %b and apart %v: got %b and %v, want %b", c.notes, c.stored, apart, got.Coupling, got.Apart, c.want)
			}
		}
	}
}

func TestFirstReleaseMemosAreNotCountedAndGoOnRewriting(t *testing.T) {
	s := newStore(t)
	r, old := save(s, "c", "", 1, 0), save(s, ":memos", "list", 1, 0)
	save(s, ":tools", "cc --version", 1, 0)
	if got, err := s.Inspect(); err != nil || got != (Summary{Units: 1, Receipts: 1, Logs: 1}) || s.Find(old.ID) != nil {
		t.Errorf("Inspect = %+v, %v; Find = %+v", got, err, s.Find(old.ID))
	}
	ok(t, s.Shrink(1<<30, nil))
	wantHistory(t, s, ":memos", "list")
	wantHistory(t, s, ":tools", "cc --version")
	wantHistory(t, s, "c", "", r)
	if log, err := s.Log(old); err == nil {
		t.Errorf("kept the memo's value %q", log)
	}
	wantNotices(t, s)
}
