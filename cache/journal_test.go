package cache

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"revalidate/depgraph"
)

func TestJournalSavesAllKindsOfRecordInOrder(t *testing.T) {
	s, first, second := newStore(t), result("c", "", 1, 0), result("c", "", 2, 0)
	j := NewJournal(s)
	if j.Flush(); j.Used() || s.Size() != 0 {
		t.Fatal("an empty journal counts as used, or made the store")
	}
	j.Add(first)
	j.Add(second)
	j.Add(Batch{Inconclusive: []InconclusiveRun{{Check: "d", Message: "timed out"}}, Memos: []Memo{memo("a", 1, 0)}})
	j.Flush()
	wantHistory(t, s, "c", "", second.Receipts[0], first.Receipts[0])
	wantMemos(t, s, memo("a", 1, 0))
	_, err := s.Log(first.Receipts[0])
	_, hasMembers := s.Members(first.Members[0].Digest)
	if a, _ := s.LastInconclusiveRun("d", ""); err != nil || !hasMembers || a.Message != "timed out" || !j.Used() {
		t.Errorf("log: %v, members: %v, attempt: %+v, used: %v", err, hasMembers, a, j.Used())
	}
}

func TestJournalSavesAfterADelay(t *testing.T) {
	s := newStore(t)
	save(s, "other", "", 1, 0)
	synctest.Test(t, func(t *testing.T) { // the clock in here is simulated
		j := NewJournal(s)
		for version := range 2 {
			j.Add(result("c", "", version, 0))
			for _, want := range []int{version, version + 1} {
				time.Sleep(flushDelay * 2 / 3)
				if got := len(history(s, "c", "")); got != want {
					t.Errorf("%d receipts are saved, want %d", got, want)
				}
			}
		}
	})
}

func TestJournalListsMembersOnce(t *testing.T) {
	s, calls := newStore(t), 0
	j, m := NewJournal(s), result("c", "", 1, 0).Members[0]
	for _, d := range []depgraph.Digest{m.Digest, {}, m.Digest} {
		j.AddMembers(d, func() []depgraph.Observation {
			calls++
			return m.Observations
		})
	}
	j.Flush()
	if got, _ := s.Members(m.Digest); calls != 1 || !slices.Equal(got, m.Observations) {
		t.Errorf("%d calls gave %v", calls, got)
	}
}

func TestJournalHasSavedWhenFlushReturns(t *testing.T) {
	s := newStore(t)
	j := NewJournal(s)
	var wg sync.WaitGroup
	for writer := range 8 {
		wg.Go(func() {
			j.Add(result("c", fmt.Sprint(writer), 1, 0))
			if j.Flush(); len(history(s, "c", fmt.Sprint(writer))) != 1 {
				t.Errorf("the receipt of writer %d is not saved", writer)
			}
		})
	}
	wg.Wait()
}
