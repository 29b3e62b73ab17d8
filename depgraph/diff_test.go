package depgraph

import (
	"strings"
	"testing"
)

func listed(changes ...Change) func() []Change { return func() []Change { return changes } }

func changed(path string, regions ...string) Change {
	c := Change{Path: path, Kind: Changed}
	for _, selector := range regions {
		c.Regions = append(c.Regions, Reason{Kind: Changed, Input: path + "#" + selector})
	}
	return c
}

func TestPath(t *testing.T) {
	before := snapshotOf("d", "1", "d#a", "1", "d#a1", "1", "d#b", "1", "link", "1", "scene#x", "1", "src/gone", "1", "lib/same", "1")
	now := snapshotOf("d", "2", "d#a", "2", "d#a1", "2", "d#b", "1", "link", "2", "scene#x", "2", "src/new", "1", "lib/same", "1", "ignored", "1")
	now.spans = map[string][]Span{"d#a": {{0, 10}}, "d#a1": {{5, 10}}, "d#b": {{10, 20}}}
	now.links, now.includes = map[string]string{"link": "d"}, map[string][]Input{"scene": inputs("d")}
	regions, whole := changed("d", "a1"), changed("d")
	for name, c := range map[string]struct {
		diff  *Diff
		paths map[Input]string
	}{
		"with a base": {NewDiff(now, listed(regions, Change{Path: "src/gone", Kind: Removed}, Change{Path: "src/new", Kind: Added}), before, nil), map[Input]string{
			input("d"): "d#a1 d", input("d#a"): "d#a1 d#a", input("d#a1"): "d#a1", input("d#b"): "",
			input("link"): "link", input("scene#x"): "scene#x", input("ignored"): "", {Kind: Env, Name: "d"}: "",
			input("src/*"): "src/new src/*", input("src/g*"): "src/gone src/g*", input("lib/*"): "",
		}},
		"whole files, with a base":       {NewDiff(now, listed(whole), before, nil), map[Input]string{input("d#a"): "d#a", input("d#b"): ""}},
		"a file that was not committed":  {NewDiff(now, listed(whole), before, []Change{whole}), map[Input]string{input("d#b"): "d#b"}},
		"whole files, without a base":    {NewDiff(now, listed(whole), nil, nil), map[Input]string{input("d#b"): "d#b", input("lib/same"): ""}},
		"named regions, without a base":  {NewDiff(now, listed(regions), nil, nil), map[Input]string{input("d#a"): "d#a1 d#a", input("d#b"): "", input("d#b*"): ""}},
		"a new file, in folder listings": {NewDiff(now, listed(Change{Path: "a/b/c", Kind: Added}), nil, nil), map[Input]string{{Kind: Listing}: "./", {Kind: Listing, Name: "a/b"}: "a/b/", {Kind: Listing, Name: "b"}: ""}},
	} {
		for in, want := range c.paths {
			if got := strings.Join(c.diff.Path(in), " "); got != want {
				t.Errorf("%s: the path to %s is %q, want %q", name, in, got, want)
			}
		}
	}
}

func TestReceiptBefore(t *testing.T) {
	before, now := snapshotOf("a", "1"), snapshotOf("a", "2")
	failure, pass := now.receipt(Fail, "a"), shared(before.receipt(Pass, "a"))
	if got := NewDiff(now, listed(changed("a")), before, nil).ReceiptBefore(historyOf(failure, pass)); got != pass {
		t.Errorf("got %+v", got)
	}
	if got := NewDiff(now, listed(changed("a")), before, []Change{changed("a")}).ReceiptBefore(historyOf(failure, pass)); got != nil {
		t.Errorf("the commit spoke for a file that was not committed: %+v", got)
	}
}
