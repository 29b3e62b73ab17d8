package depgraph

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func evidence(j *Decider, name string, receipts ...*Receipt) Evidence {
	return Evidence{Name: name, Decision: j.Decide(historyOf(receipts...), Policy{}), History: historyOf(receipts...)}
}

func TestDecideCommitment(t *testing.T) {
	now, then := snapshotOf("a", "2", "b", "2"), snapshotOf("a", "1", "b", "1")
	j, about := NewDecider(now), []Input{input("a")}
	passing, blocked := evidence(j, "c", now.receipt(Pass, "a")), evidence(j, "c", now.receipt(Pass, "a"))
	blocked.Decision.State = Blocked
	for name, c := range map[string]struct {
		evidence []Evidence
		flaws    []Reason
		state    State
		receipts int
		reasons  string
	}{
		"no check":                 {nil, nil, Unverified, 0, "no-evidence"},
		"a pass":                   {[]Evidence{passing}, nil, Verified, 1, ""},
		"a pass and a flaw":        {[]Evidence{passing}, []Reason{{Kind: Missing}}, Unverified, 1, "missing"},
		"a pass on something else": {[]Evidence{evidence(j, "c", now.receipt(Pass, "b"))}, nil, Uncovered, 1, "uncovered a"},
		"a pass and a failure":     {[]Evidence{passing, evidence(j, "d", now.receipt(Fail, "b"))}, nil, Failed, 2, "not-passing d"},
		"never run":                {[]Evidence{evidence(j, "c")}, nil, Unverified, 0, "not-passing c"},
		"once verified":            {[]Evidence{evidence(j, "c", then.receipt(Pass, "a"))}, nil, Stale, 0, "not-passing c"},
		"once uncovered":           {[]Evidence{evidence(j, "c", then.receipt(Pass, "b"))}, nil, Unverified, 0, "not-passing c"},
		"once failed":              {[]Evidence{evidence(j, "c", then.receipt(Fail, "a"))}, nil, Unverified, 0, "not-passing c"},
		"a new unit":               {[]Evidence{passing, evidence(j, "c:new")}, nil, Stale, 1, "not-passing c:new"},
		"a new check":              {[]Evidence{passing, evidence(j, "d")}, nil, Unverified, 1, "not-passing d"},
		"a blocked pass":           {[]Evidence{blocked}, nil, Stale, 0, "not-passing c"},
	} {
		if s := j.DecideCommitment(Claim{About: about, Evidence: c.evidence, Flaws: c.flaws}); s.State != c.state || len(s.Receipts) != c.receipts || spell(s.Reasons) != c.reasons {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestCoverage(t *testing.T) {
	w := snapshotOf("d", "1", "d#a", "1", "d#a1", "1", "d#a:own", "1", "d#b", "1", "d#blank", "1", "d#broken", "1", "e", "1", "e#a", "1")
	w.filler = []Span{{4, 5}, {10, 12}}
	w.spans = map[string][]Span{
		"d": {{0, 20}}, "d#a": {{0, 10}}, "d#a:own": {{0, 4}}, "d#a1": {{5, 10}}, "d#b": {{12, 20}}, "d#blank": {{4, 5}}, "e#a": {{0, 10}},
	}
	for _, c := range []struct {
		about string
		seen  []string
		want  State
	}{
		{"d#a", []string{"d"}, Verified},
		{"d#a", []string{"d#a"}, Verified},
		{"d#a", []string{"d#b"}, Uncovered},
		{"d#a", []string{"e", "e#a"}, Uncovered},
		{"d#a1", []string{"d#a"}, Verified},
		{"d#a", []string{"d#a1"}, Uncovered},
		{"d#a", []string{"d#a1", "d#a:own"}, Verified},
		{"d", []string{"d#a", "d#b"}, Verified},
		{"d", []string{"d#a:own", "d#b"}, Uncovered},
		{"d", []string{"d#*"}, Verified},
		{"e", []string{"e*"}, Verified},
		{"e", []string{"d*"}, Uncovered},
		{"d#blank", []string{"d#b"}, Uncovered},
		{"d#blank", []string{"d#a"}, Verified},
		{"d#broken", []string{"d#a"}, Uncovered},
		{"absent", []string{"absent"}, Uncovered},
	} {
		for _, form := range []func(*Receipt) *Receipt{func(r *Receipt) *Receipt { return r }, shared} {
			j, claim := NewDecider(w), Claim{About: []Input{input(c.about)}}
			for _, address := range c.seen {
				claim.Evidence = append(claim.Evidence, evidence(j, "c:"+address, form(w.receipt(Pass, address))))
			}
			if got := j.DecideCommitment(claim).State; got != c.want {
				t.Errorf("about %s, having seen %v: %s", c.about, c.seen, got)
			}
		}
	}
}

func TestOnlyReadingCovers(t *testing.T) {
	w := snapshotOf("a", "1")
	for _, kind := range []Kind{Stat, Entry, Output, Env} {
		j, r := NewDecider(w), w.receipt(Pass, "a")
		r.Inputs[0].Input.Kind = kind
		if got := j.DecideCommitment(Claim{About: []Input{input("a")}, Evidence: []Evidence{evidence(j, "c", r)}}).State; got != Uncovered {
			t.Errorf("%s: %s", kind, got)
		}
	}
}

func TestSpansCoverAgreesWithPositions(t *testing.T) {
	spans := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Span {
		start := rapid.IntRange(0, 12).Draw(t, "start")
		return Span{start, start + rapid.IntRange(0, 6).Draw(t, "length")}
	}), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		have, want, covered := spans.Draw(t, "have"), spans.Draw(t, "want"), true
		for at := range 20 {
			holds := func(s Span) bool { return s.Start <= at && at < s.End }
			covered = covered && (!slices.ContainsFunc(want, holds) || slices.ContainsFunc(have, holds))
		}
		if spansCover(have, want) != covered {
			t.Fatalf("want %v", covered)
		}
	})
}
