package depgraph

import (
	"testing"
)

func TestDecide(t *testing.T) {
	now, then := snapshotOf("a", "2"), snapshotOf("a", "1")
	pass, fail, oldPass, oldFail := now.receipt(Pass, "a"), now.receipt(Fail, "a"), then.receipt(Pass, "a"), then.receipt(Fail, "a")
	none := now.receipt(0, "a")
	for name, c := range map[string]struct {
		history History
		policy  Policy
		state   State
		receipt *Receipt
		reasons string
	}{
		"no receipt":                {historyOf(), Policy{}, Stale, nil, "new"},
		"a pass":                    {historyOf(pass), Policy{}, Passed, pass, ""},
		"a pass on other content":   {historyOf(oldPass), Policy{}, Stale, nil, "changed a"},
		"an edit undone":            {historyOf(oldFail, pass), Policy{}, Passed, pass, ""},
		"a failure after a pass":    {historyOf(fail, oldPass), Policy{}, Failed, fail, "changed a"},
		"the newest verdict stands": {historyOf(fail, pass), Policy{}, Failed, fail, ""},
		"no verdict is no pass":     {historyOf(none), Policy{}, Failed, none, ""},
		"force":                     {historyOf(pass), Policy{Force: true}, Stale, pass, "forced"},
		"uncached":                  {historyOf(pass), Policy{Uncached: true}, Stale, pass, "uncached"},
		"retry of a failure":        {historyOf(fail), Policy{Retry: true}, Stale, fail, "retry"},
		"retry of a pass":           {historyOf(pass), Policy{Retry: true}, Passed, pass, ""},
	} {
		if d := NewDecider(now).Decide(c.history, c.policy); d.State != c.state || d.Receipt != c.receipt || spell(d.Reasons) != c.reasons {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestChanges(t *testing.T) {
	then := snapshotOf("a", "1", "d#x", "1", "src/a", "1", "src/b", "1")
	for _, c := range []struct {
		input string
		now   *fakeSnapshot
		want  string
	}{
		{"a", snapshotOf("a", "1", "b", "1"), ""},
		{"a", snapshotOf(), "removed a"},
		{"b", snapshotOf("b", ""), "added b"},
		{"b", snapshotOf("b", unreadable), "unreadable b"},
		{"d#x", snapshotOf("d#x", "2"), "changed d#x"},
		{"src/*", snapshotOf("src/b", "2", "src/c", "1"), "removed src/a, changed src/b, added src/c"},
		{"new/*", snapshotOf("new/a", "1"), "added new/a"},
	} {
		own := then.receipt(Pass, c.input)
		c.now.recalled = then.recalled
		// The second look at a shared manifest is answered from memory.
		j := NewDecider(c.now)
		for _, r := range []*Receipt{own, shared(own), shared(own)} {
			if got := spell(j.Changes(r)); got != c.want || j.Holds(r) != (c.want == "") {
				t.Errorf("%s: changes %q, holds %v; want %q", c.input, got, j.Holds(r), c.want)
			}
		}
	}
}

func TestGlobIsNamedWhenItsMembersAreForgotten(t *testing.T) {
	r := snapshotOf("src/a", "1").receipt(Pass, "src/*")
	if got := spell(NewDecider(snapshotOf("src/a", "2")).Changes(r)); got != "changed src/*" {
		t.Error(got)
	}
}

func TestOwnChangesDoNotLeakIntoSharedOnes(t *testing.T) {
	then, j := snapshotOf("a", "1", "b", "1", "c", "1"), NewDecider(snapshotOf())
	common := shared(then.receipt(Pass, "b", "c"))
	withOwn := *common
	withOwn.Inputs = then.receipt(Pass, "c", "a").Inputs
	if got := spell(j.Changes(&withOwn)) + "; " + spell(j.Changes(common)); got != "removed a, removed b, removed c; removed b, removed c" {
		t.Error(got)
	}
}
