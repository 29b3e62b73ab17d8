package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
)

func TestRoundTrip(t *testing.T) {
	s, b := newStore(t), result("lint", "a b/é.go", 1, 10)
	s.Save(b)
	s = reopen(t, s)
	r := b.Receipts[0]
	wantHistory(t, s, "lint", r.Unit, r)
	if got := s.Find(r.ID); !reflect.DeepEqual(got, r) || s.Find(r.ID+1) != nil {
		t.Errorf("Find = %+v", got)
	}
	if log, err := s.Log(r); err != nil || !slices.Equal(log, b.Logs[0]) {
		t.Errorf("Log = %q, %v", log, err)
	}
	if members, found := s.Members(b.Members[0].Digest); !found || !slices.Equal(members, b.Members[0].Observations) {
		t.Errorf("Members = %v, %v", members, found)
	}
	wantNotices(t, s)
}

func TestReadingCreatesNothing(t *testing.T) {
	s := newStore(t)
	wantHistory(t, s, "lint", "")
	summary, err := s.Inspect()
	s.Save(Batch{})
	if err := errors.Join(err, s.Clear()); err != nil || summary != (Summary{}) || s.LoadIndex("/w") != "" || s.Size() != 0 {
		t.Errorf("summary %+v, error %v", summary, err)
	}
	s.Close()
	if _, err := os.Stat(s.Dir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder was made: %v", err)
	}
	wantNotices(t, s)
}

func TestLoadKeepsChecksAndUnitsApart(t *testing.T) {
	s := newStore(t)
	for _, name := range [][2]string{{"a", ""}, {"a", "b"}, {"a", "c"}, {"ab", ""}, {"a b", "d"}} {
		save(s, name[0], name[1], 1, 0)
	}
	if got := slices.Sorted(slices.Values(s.Load("a").Units())); !slices.Equal(got, []string{"", "b", "c"}) {
		t.Errorf("all units: %q", got)
	}
	if got := s.Load("a", "b", "d").Units(); !slices.Equal(got, []string{"b"}) {
		t.Errorf("some units: %q", got)
	}
}

func TestHistoryIsNewestFirstAndBounded(t *testing.T) {
	s := newStore(t)
	var want []*depgraph.Receipt
	for version := range receiptsPerUnit + 3 {
		want = slices.Insert(want, 0, save(s, "c", "", version, 0))
	}
	want = want[:receiptsPerUnit]
	wantHistory(t, s, "c", "", want...)

	s.Save(Batch{Receipts: want[5:6]})
	wantHistory(t, s, "c", "", slices.Concat(want[5:6], want[:5], want[6:])...)

	b := joined(result("d", "", 2, 0), result("d", "", 1, 0))
	s.Save(b)
	wantHistory(t, s, "d", "", b.Receipts[1], b.Receipts[0])
}

func TestInconclusiveRunLastsUntilTheNextReceipt(t *testing.T) {
	s, want := newStore(t), InconclusiveRun{"c", "u", time.Unix(7, 8), 0, "timed out", []byte("so far")}
	s.Save(Batch{Inconclusive: []InconclusiveRun{want}})
	if got, found := s.LastInconclusiveRun("c", "u"); !found || !reflect.DeepEqual(got, want) {
		t.Errorf("LastInconclusiveRun = %+v, %v", got, found)
	}
	wantHistory(t, s, "c", "u")
	save(s, "c", "u", 1, 0)
	if _, found := s.LastInconclusiveRun("c", "u"); found {
		t.Error("the attempt outlived a receipt")
	}
}

func TestIndexPerWorkspace(t *testing.T) {
	s := newStore(t)
	roots := []string{filepath.Dir(s.Dir()), "/one", "/two"}
	for _, root := range roots {
		s.SaveIndex(root, []byte("index of "+root))
	}
	for _, root := range roots {
		if got := s.LoadIndex(root); got != "index of "+root {
			t.Errorf("LoadIndex(%s) = %q", root, got)
		}
	}
	rewrite(t, s.indexPath("/one"), func(data []byte) []byte { return data[:len(data)-1] })
	if got := s.LoadIndex("/one"); got != "" {
		t.Errorf("a damaged index was used: %q", got)
	}
	wantNotices(t, s, "index was damaged")
	s = reopen(t, s)
	s.LoadIndex("/one")
	wantNotices(t, s)
}

func TestClearSparesOtherFiles(t *testing.T) {
	dir := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, "index.html"), nil, 0o600))
	s := Open(dir)
	save(s, "c", "", 1, 0)
	s.SaveIndex("/w", []byte("x"))
	ok(t, s.Clear())
	s = reopen(t, s)
	wantHistory(t, s, "c", "")
	wantNotices(t, s)
	if left, _ := fs.Glob(os.DirFS(dir), "*"); !slices.Equal(left, []string{"index.html", lockFile}) {
		t.Errorf("left %q", left)
	}
}

func TestAnotherFormatIsLeftAlone(t *testing.T) {
	s := newStore(t)
	save(s, "c", "", 1, 0)
	ok(t, s.update(func(tx *bolt.Tx) error {
		return put(tx.Bucket([]byte(metaBucket)), []byte(formatKey), []byte("2 other"))
	}))
	before, err := os.ReadFile(s.path(databaseFile))
	ok(t, err)
	s = reopen(t, s)
	wantHistory(t, s, "c", "")
	save(s, "c", "", 2, 0)
	s.Close()
	wantNotices(t, s, `format "2 other"`, "not saved")
	if after, _ := os.ReadFile(s.path(databaseFile)); !slices.Equal(before, after) {
		t.Error("the database was changed")
	}
	ok(t, s.Clear())
	wantHistory(t, s, "c", "", save(s, "c", "", 2, 0))
}

func TestWritingWhileShrinkingLosesNothing(t *testing.T) {
	const writers, versions = 6, 10
	dir := newStore(t).Dir()
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			s := Open(dir)
			for version := range versions {
				save(s, "c", fmt.Sprint(w), version, 3000)
				if got := len(history(s, "c", fmt.Sprint(w))); got != version+1 {
					t.Errorf("writer %d sees %d receipts after saving %d", w, got, version+1)
				}
				if version == w {
					if err := s.Shrink(1<<30, nil); err != nil {
						t.Error(err)
					}
				}
			}
			if s.Close(); len(s.Notices()) > 0 {
				t.Error(s.Notices())
			}
		})
	}
	wg.Wait()
	if got, err := Open(dir).Inspect(); err != nil || got != (Summary{Units: writers, Receipts: writers * versions, Logs: writers * versions}) {
		t.Errorf("Inspect = %+v, %v", got, err)
	}
}

func TestLock(t *testing.T) {
	first := newStore(t)
	for name, second := range map[string]*Store{"one store": first, "two stores": Open(first.Dir())} {
		t.Run(name, func(t *testing.T) {
			free := func() { t.Error("waited for a free lock") }
			unlock, err := first.Lock(t.Context(), "db", free)
			ok(t, err)
			unlockOther, err := second.Lock(t.Context(), "other", free)
			ok(t, err)
			unlockOther()

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if _, err := second.Lock(ctx, "db", cancel); !errors.Is(err, context.Canceled) {
				t.Fatalf("took a held lock: %v", err)
			}
			unlock, err = second.Lock(t.Context(), "db", sync.OnceFunc(unlock))
			ok(t, err)
			unlock()
		})
	}
}

func TestShrinkDropsTheOldestFirst(t *testing.T) {
	const limit, units = 200_000, 40
	s := newStore(t)
	var all []*depgraph.Receipt
	for i := range units {
		all = append(all, save(s, "c", fmt.Sprint(i), i, 10_000))
	}
	ok(t, s.Shrink(limit, map[depgraph.ReceiptID]bool{all[0].ID: true}))
	s = reopen(t, s)
	kept := len(s.Load("c").Units()) - 1
	if kept < 2 || kept > units/2 || s.Size() > limit {
		t.Fatalf("kept %d receipts in %d bytes", kept, s.Size())
	}
	for _, r := range append(all[units-kept:], all[0]) {
		wantHistory(t, s, "c", r.Unit, r)
		_, err := s.Log(r)
		if _, found := s.Members(r.Inputs[1].Digest); err != nil || !found {
			t.Errorf("%s: log %v, members %v", r.Unit, err, found)
		}
	}
	if _, found := s.Members(all[1].Inputs[1].Digest); found {
		t.Error("kept the members of a receipt that is gone")
	}
	wantNotices(t, s)
}

func TestShrinkKeepsAStandingVerdictWithoutItsLog(t *testing.T) {
	s := newStore(t)
	r := save(s, "c", "", 1, 100_000)
	ok(t, s.Shrink(1, map[depgraph.ReceiptID]bool{r.ID: true}))
	s = reopen(t, s)
	wantHistory(t, s, "c", "", r)
	if _, err := s.Log(r); !errors.Is(err, ErrNoLog) {
		t.Errorf("Log: %v", err)
	}
	save(s, "c", "", 1, 100_000)
	if _, err := s.Log(r); err != nil {
		t.Errorf("the same output again did not bring the log back: %v", err)
	}
	s.Close()
	wantNotices(t, s)
}

func TestShrinkingBetweenALogAndItsReceiptIsNoDamage(t *testing.T) {
	s, b := newStore(t), result("c", "", 1, 10)
	s.Save(Batch{Logs: b.Logs})
	ok(t, s.Shrink(1<<30, nil))
	s.Save(Batch{Receipts: b.Receipts})
	if got, err := s.Inspect(); err != nil || got != (Summary{Units: 1, Receipts: 1}) {
		t.Errorf("Inspect = %+v, %v", got, err)
	}
}
