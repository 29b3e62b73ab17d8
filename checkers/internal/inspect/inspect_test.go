package inspect

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"revalidate/checkers"
	"revalidate/depgraph"
)

func TestBatchesKeepAFileTogether(t *testing.T) {
	var units []depgraph.Unit
	for i := range 150 {
		units = append(units, depgraph.Unit{Subject: depgraph.Input{Name: strconv.Itoa(i / 50)}})
	}
	var sizes []int
	for _, batch := range new(Checker).Batches(units) {
		sizes = append(sizes, len(batch))
	}
	if !slices.Equal(sizes, []int{100, 50}) {
		t.Errorf("got batches of %v", sizes)
	}
}

func TestFindingsFailAndErrorsGiveNoVerdict(t *testing.T) {
	c := &Checker{Check: func(ins *Inspection) error {
		if ins.Unit.Name != "good" {
			ins.Failf(depgraph.Input{Name: "a.md"}, 3, "it is %s", ins.Unit.Name)
		}
		if ins.Unit.Name == "unreadable" {
			return errors.New("cannot read it")
		}
		return nil
	}}
	job := checkers.Job{Units: []depgraph.Unit{{Name: "good"}, {Name: "bad"}, {Name: "unreadable"}}}
	r := c.Run(t.Context(), job)
	if r[0].Verdict != depgraph.Pass || r[1].Verdict != depgraph.Fail || string(r[1].Log) != "a.md:3: it is bad\n" || r[2].Verdict != 0 || r[2].Err == nil {
		t.Errorf("got %+v", r)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if r := c.Run(ctx, job)[0]; r.Verdict != 0 || !errors.Is(r.Err, context.Canceled) {
		t.Errorf("after cancelling, got %+v", r)
	}
}

func TestLine(t *testing.T) {
	for verbatim, want := range map[bool]int{true: 12, false: 10} {
		if got := (Excerpt{Text: []byte("a\nb\nc\n"), first: 10, verbatim: verbatim}).Line(4); got != want {
			t.Errorf("verbatim %v: got %d, want %d", verbatim, got, want)
		}
	}
}

func TestQuoteCutsBetweenCharacters(t *testing.T) {
	if got, want := Quote(strings.Repeat("é", 81)), `"`+strings.Repeat("é", 80)+`..."`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
