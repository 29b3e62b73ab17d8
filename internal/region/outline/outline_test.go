package outline

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"revalidate/depgraph"
)

func TestSubtractAgreesWithSetsOfOffsets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	spans := func() (all []depgraph.Span) {
		for start := random.IntN(4); start < 30; start = all[len(all)-1].End + random.IntN(4) {
			all = append(all, Span(start, start+1+random.IntN(5)))
		}
		return all
	}
	holds := func(all []depgraph.Span, offset int) bool {
		return slices.ContainsFunc(all, func(s depgraph.Span) bool { return s.Start <= offset && offset < s.End })
	}
	for range 200 {
		from, holes := spans(), spans()
		rest := Subtract(from, holes)
		for offset := range 40 {
			if Contains(rest, offset) != (holds(from, offset) && !holds(holes, offset)) {
				t.Fatalf("%v without %v is %v, which is wrong at %d", from, holes, rest, offset)
			}
		}
	}
}

func TestUniqueNames(t *testing.T) {
	names := []string{"a", "b", "b", "", "2", "x:own"}
	if UniqueNames(names, 1); strings.Join(names, " ") != "a 02 3 4 2 6" {
		t.Errorf("got %q", names)
	}
}

func TestAnchors(t *testing.T) {
	anchors := Anchors{}
	for _, c := range [][2]string{{"A b", "a-b"}, {"a-b-1", "a-b-1"}, {"A B!", "a-b-2"}, {"!", "-0"}, {"", "-1"}} {
		if got := anchors.Next(c[0]); got != c[1] {
			t.Errorf("%q is called %q, want %q", c[0], got, c[1])
		}
	}
}

func TestNamedFindsListedAndUnlistedRegions(t *testing.T) {
	rules := PlainText(NewSource([]byte("one\ntwo\n")))
	root, first := rules.Root(), rules.Node("first", "line", Span(0, 4))
	root.Subregions = []Node{first}
	o := NewNamed(root, "empty")
	if nearest, hint := o.Suggest("FIRST"); o.Lookup("first") != first || o.Lookup("x") != nil || !slices.Equal(nearest, []string{"first"}) || hint != "" {
		t.Errorf("got %q and the hint %q", nearest, hint)
	}
	if rest, blank := root.Own(); string(rest.Text()) != "two\n" || blank {
		t.Errorf("the rest is %q", rest.Text())
	}
	o.Unlisted = func(selector string) (Node, string) {
		if selector == "x" {
			return first, ""
		}
		return nil, "write x"
	}
	if _, hint := o.Suggest("y"); o.Lookup("x") != first || hint != "write x" {
		t.Errorf("the hint is %q", hint)
	}
}

func TestIncrement(t *testing.T) {
	for number, want := range map[string]string{"9": "10", "-1.50": "-2.50", "1e3": "2e3", "010": "", "0x1": "", "a": ""} {
		if got, ok := Increment(number); got != want || ok != (want != "") {
			t.Errorf("Increment(%q) = %q, %v", number, got, ok)
		}
	}
}
