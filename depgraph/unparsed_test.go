package depgraph

import (
	"strings"
	"testing"
)

// onlyAIsWhole takes the regions of the file a for symbols, except its markers.
func onlyAIsWhole(address string) string {
	if strings.HasPrefix(address, "a#") && !strings.HasPrefix(address, "a#@") {
		return "whole"
	}
	return ""
}

// parts reads "name=state" pairs.
func parts(text string) map[string]string {
	all := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, state, _ := strings.Cut(pair, "=")
		all[name] = state
	}
	return all
}

func TestAReviewOfWholeTextOutlivesANewParser(t *testing.T) {
	for _, c := range []struct {
		approved, now string
		holds         bool
	}{
		{"a#f=whole b#g=1", "a#f=1 b#g=1", true},
		{"a#:own=whole", "a#:own=1 a#f=2 a#g=3", true},
		{"a#:own=whole a#f=whole", "a#:own=1 a#f=2", true},
		{"a#:own=whole a#@m=1", "a#f=2 a#@m=1", true},
		{"a#:own=whole", "a#f=2 a#@m=1", false},
		{"a#f=older", "a#f=1", false},
		{"a#f=whole b#g=1", "a#f=1 b#g=2", false},
		{"a#f=whole", "a#f=1 a#g=2", false},
		{"a#f=whole a#g=whole", "a#f=1", false},
		{"b#g=whole", "b#g=1", false},
	} {
		approval := Review{Parts: parts(c.approved)}.Approval()
		if s := Reviewed(Status{}, false, Review{Parts: parts(c.now), WholeText: onlyAIsWhole}, []Approval{approval}); s.State.Holds() != c.holds {
			t.Errorf("approved %s, now %s: %s", c.approved, c.now, s.State)
		}
	}
}

func TestAnApprovalOfWholeTextOutlivesANewParser(t *testing.T) {
	symbol := func(name, content string) Term {
		return Term{Subject{OfFile, name}, map[string][]string{"content": {content}}, "a", 0}
	}
	before := []Term{symbol("a#f", "1"), symbol("a#gone", "1"), symbol("a", "1"), symbol("a#@m", "1")}
	after := []Term{symbol("a#f", "2"), symbol("a#new", "1"), symbol("a", "2"), symbol("a#@m", "2")}
	for approved, want := range map[string]string{"a#f=whole": "a a#@m a#gone a#new", "a#:own=whole": "a a#@m", "a#:own=older a#f=older": "a a#@m a#f a#gone a#new"} {
		terms := &Terms{Terms: after, WholeText: onlyAIsWhole}
		for name, state := range parts(approved) {
			terms.Approvals = append(terms.Approvals, Approval{Subject: Subject{OfFile, name}, State: state})
		}
		var unapproved []string
		for _, w := range CompareTerms(&Terms{Terms: before}, terms).Unapproved {
			unapproved = append(unapproved, w.Name)
		}
		if got := strings.Join(unapproved, " "); got != want {
			t.Errorf("with %s approved: %s", approved, got)
		}
	}
}
