package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"revalidate/depgraph"
)

func newStore(t *testing.T) *Store {
	t.Helper()
	s := Open(filepath.Join(t.TempDir(), "store"))
	t.Cleanup(s.Close)
	return s
}

// reopen closes a store and returns it as the next command would see it.
func reopen(t *testing.T, s *Store) *Store {
	s.Close()
	next := Open(s.Dir())
	t.Cleanup(next.Close)
	return next
}

func observation(kind depgraph.Kind, name string, version int) depgraph.Observation {
	return depgraph.Observation{Input: depgraph.Input{Kind: kind, Name: name}, Digest: depgraph.SumFields(name, fmt.Sprint(version))}
}

// result returns what one run of a unit saves. A higher version is a later run, on other inputs.
func result(check, unit string, version, logSize int) Batch {
	log := fmt.Append(nil, check, unit, version, strings.Repeat(".", logSize))
	members := depgraph.NewManifest([]depgraph.Observation{observation(depgraph.File, "src/"+check, version)})
	r := &depgraph.Receipt{
		Check: check, Unit: unit, Verdict: depgraph.Verdict(1 + version%2), Flaky: version%3 == 0,
		Inputs: []depgraph.Observation{
			observation(depgraph.File, unit, version),
			{Input: depgraph.Input{Kind: depgraph.Glob, Name: "src/*", Selector: "*"}.With(depgraph.ExcludeGlob, "old"), Digest: members.Digest},
		},
		Shared:   []*depgraph.Manifest{depgraph.NewManifest([]depgraph.Observation{observation(depgraph.Program, check, version/2)})},
		Findings: []depgraph.Finding{{File: unit, Line: 3, Column: 4, Message: "wrong", Region: "intro", Offset: -1}},
		Widened:  []string{"not traced"},
		Log:      depgraph.Sum(log), Time: time.Unix(int64(1000+version), 5), Duration: time.Second,
	}
	r.SetID()
	return Batch{Receipts: []*depgraph.Receipt{r}, Members: []*depgraph.Manifest{members}, Logs: [][]byte{log}}
}

func joined(batches ...Batch) (all Batch) {
	for _, b := range batches {
		all.Receipts, all.Members, all.Logs = append(all.Receipts, b.Receipts...), append(all.Members, b.Members...), append(all.Logs, b.Logs...)
	}
	return all
}

// save saves a result and returns its receipt.
func save(s *Store, check, unit string, version, logSize int) *depgraph.Receipt {
	b := result(check, unit, version, logSize)
	s.Save(b)
	return b.Receipts[0]
}

func history(s *Store, check, unit string) []*depgraph.Receipt {
	return slices.Collect(s.Load(check).History(unit))
}

func wantHistory(t *testing.T, s *Store, check, unit string, want ...*depgraph.Receipt) {
	t.Helper()
	if got := history(s, check, unit); !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:%s has %d receipts, want %d:\n%+v\n%+v\nnotices: %q", check, unit, len(got), len(want), got, want, s.Notices())
	}
}

// wantNotices asserts that the store has said one thing for each of parts, which contains that part.
func wantNotices(t *testing.T, s *Store, parts ...string) {
	t.Helper()
	if got := s.Notices(); !slices.EqualFunc(got, parts, strings.Contains) {
		t.Fatalf("notices %q, want %q", got, parts)
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	ok(t, err)
	ok(t, os.WriteFile(path, change(data), 0o600))
}
