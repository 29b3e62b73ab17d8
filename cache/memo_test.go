package cache

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"revalidate/depgraph"
)

// memo returns a memo that is as old as the result with the same version.
func memo(name string, version, size int) Memo {
	return Memo{Key: depgraph.SumFields(name), Value: fmt.Append(nil, name, version, strings.Repeat(".", size)), Time: time.Unix(int64(1000+version), 0)}
}

func wantMemos(t *testing.T, s *Store, want ...Memo) {
	t.Helper()
	for _, m := range want {
		if got, found := s.Memo(m.Key); !found || !bytes.Equal(got, m.Value) {
			t.Fatalf("got the memo %.20q (found: %v), want %.20q", got, found, m.Value)
		}
	}
}

func wantNoMemo(t *testing.T, s *Store, m Memo) {
	t.Helper()
	if got, found := s.Memo(m.Key); found {
		t.Fatalf("found the memo %.20q", got)
	}
}

func TestMemoIsReplacedAndNotCounted(t *testing.T) {
	s, empty := newStore(t), Memo{Key: depgraph.SumFields("empty")}
	wantNoMemo(t, s, empty)
	s.Save(Batch{Memos: []Memo{memo("a", 1, 0), empty}})
	s.Save(Batch{Memos: []Memo{memo("a", 2, 0), memo("b", 1, 0), memo("b", 2, 0)}})
	s = reopen(t, s)
	wantMemos(t, s, memo("a", 2, 0), memo("b", 2, 0), empty)
	if got, err := s.Inspect(); err != nil || got != (Summary{}) {
		t.Errorf("Inspect = %+v, %v", got, err)
	}
}

func TestMemosSurviveRepair(t *testing.T) {
	s, hit, spared := newStore(t), memo("hit", 1, 0), memo("spared", 1, 0)
	s.Save(Batch{Memos: []Memo{hit, spared}})
	r := save(s, "c", "", 1, 0)
	s = reopen(t, s)
	rewrite(t, s.path(databaseFile), func(data []byte) []byte { return bytes.ReplaceAll(data, hit.Value, []byte("hit2")) })
	wantNoMemo(t, s, hit)
	wantMemos(t, s, spared)
	wantHistory(t, s, "c", "", r)
	wantNotices(t, s, "discarded 1 record")
}

func TestShrinkDropsTheOldestMemosAfterKeepingStandingReceipts(t *testing.T) {
	const size = 10_000
	s := newStore(t)
	standing, between := save(s, "c", "standing", 0, size), save(s, "c", "between", 3, size)
	memos := []Memo{memo("old", 1, size), memo("middle", 2, size), memo("new", 4, size)}
	s.Save(Batch{Memos: memos})
	shrink := func(items int64) {
		ok(t, s.Shrink(2*(items*size+size/2), map[depgraph.ReceiptID]bool{standing.ID: true}))
		wantHistory(t, s, "c", "standing", standing)
		_, err := s.Log(standing)
		ok(t, err)
	}
	shrink(5)
	wantMemos(t, s, memos...)
	shrink(4)
	wantNoMemo(t, s, memos[0])
	wantMemos(t, s, memos[1:]...)
	wantHistory(t, s, "c", "between", between)
	shrink(2)
	wantMemos(t, s, memos[2])
	wantHistory(t, s, "c", "between")
	shrink(1)
	wantNoMemo(t, s, memos[2])
	wantNotices(t, s)
}

func TestFallbackGivesWhatTheStoreLacks(t *testing.T) {
	main, linked := newStore(t), newStore(t)
	main.Save(Batch{Memos: []Memo{memo("shared", 1, 0), memo("both", 1, 0)}})
	r := save(main, "c", "", 1, 0)
	linked.SetFallback(main.Dir())
	wantMemos(t, linked, memo("shared", 1, 0), memo("both", 1, 0))
	linked.Save(Batch{Memos: []Memo{memo("both", 2, 0)}})
	wantMemos(t, linked, memo("shared", 1, 0), memo("both", 2, 0))
	wantMemos(t, main, memo("both", 1, 0))
	r.Origin = "the store in " + main.Dir()
	wantHistory(t, linked, "c", "", r)
}

func TestDamagedFallbackIsLeftAlone(t *testing.T) {
	main, linked := newStore(t), newStore(t)
	save(main, "c", "", 1, 0)
	ok(t, os.WriteFile(main.path(databaseFile), []byte("garbage"), 0o600))
	linked.SetFallback(main.Dir())
	wantHistory(t, linked, "c", "")
	linked.Close()
	wantNotices(t, linked)
	if data, _ := os.ReadFile(main.path(databaseFile)); string(data) != "garbage" {
		t.Error("the fallback was changed")
	}
}
