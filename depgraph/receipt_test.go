package depgraph

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// Digests are stored, so a change to them needs a new format of the store.
func TestDigestIsXXH3(t *testing.T) {
	if got := Sum(nil).String(); got != "xxh3-128:99aa06d3014798d86001c324468d497f" {
		t.Error(got)
	}
	if SumFields("ab", "c") == SumFields("a", "bc") || SumFields("a") == SumFields("a", "") || SumFields().Absent() {
		t.Error("fields run together")
	}
}

func TestManifestIgnoresOrderAndRepeats(t *testing.T) {
	o := snapshotOf("a", "1", "b", "1").receipt(Pass, "a", "b").Inputs
	if a, b := NewManifest([]Observation{o[1], o[0], o[1]}), NewManifest(o); a.Digest != b.Digest || !slices.Equal(a.Observations, o) {
		t.Errorf("%v differs from %v", a, b)
	}
}

func TestWhatAnIDCovers(t *testing.T) {
	idAfter := func(change func(*Receipt)) ReceiptID {
		r := snapshotOf("a", "1").receipt(Pass, "a")
		change(r)
		r.SetID()
		return r.ID
	}
	seen := map[ReceiptID]bool{}
	for i, change := range []func(*Receipt){
		func(*Receipt) {},
		func(r *Receipt) { r.Check = "d" },
		func(r *Receipt) { r.Check, r.Unit = "", "c" },
		func(r *Receipt) { r.Verdict = Fail },
		func(r *Receipt) { r.Inputs[0].Digest[15]++ },
		func(r *Receipt) { r.Inputs[0].Input.Kind = Stat },
		func(r *Receipt) { r.Inputs[0].Input.Name = "b" },
		func(r *Receipt) { r.Inputs[0].Input.Selector = "x" },
		func(r *Receipt) { r.Inputs[0].Input.Qualifier = Repository{"x"} },
		func(r *Receipt) { r.Shared = shared(r).Shared },
	} {
		if seen[idAfter(change)] = true; len(seen) != i+1 {
			t.Fatalf("change %d gave an ID that was seen before", i)
		}
	}
	if !seen[idAfter(func(r *Receipt) { r.Time, r.Duration, r.Log = time.Unix(1, 0), 1, Sum(nil) })] {
		t.Error("time or output changed the ID")
	}
}

func FuzzParseReceiptID(f *testing.F) {
	for _, s := range []string{"rv:9f2c41d07a3b", "00000000000F", "rv:9f2c", "rv:+f2c41d07a3b", "rv:9f2c41d07a3b0", ""} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		digits := strings.TrimPrefix(s, "rv:")
		valid := len(digits) == 12 && strings.Trim(digits, "0123456789abcdefABCDEF") == ""
		if id, err := ParseReceiptID(s); valid != (err == nil) || valid && id.String() != "rv:"+strings.ToLower(digits) {
			t.Fatalf("ParseReceiptID(%q) = %v, %v", s, id, err)
		}
	})
}

func TestMovedTo(t *testing.T) {
	r := snapshotOf("a.md#x", "1").receipt(Fail, "a.md#x")
	r.Unit, r.Findings = "a.md#x", []Finding{{File: "a.md", Region: "x"}, {File: "other", Region: "z"}}
	moved := r.MovedTo(Unit{Name: "b.md#y:own", Subject: input("b.md#y:own")})
	if !NewDecider(snapshotOf("b.md#y:own", "1")).Holds(moved) || !slices.Equal(moved.Findings, []Finding{{File: "b.md", Region: "y"}, r.Findings[1]}) {
		t.Errorf("moved = %+v", moved)
	}
	if r.Inputs[0].Input.Name != "a.md" || r.Findings[0].File != "a.md" {
		t.Errorf("the original became %+v", r)
	}
}

func TestRefMatches(t *testing.T) {
	for _, c := range []struct {
		ref, unit string
		want      bool
	}{
		{"c", "anything", true},
		{"c:a.md", "a.md", true},
		{"c:a.md", "a.mdx", false},
		{"c:a.md", "a.md#x:own", true},
		{"c:a.md#x:own", "a.md#x:own", true},
		{"c:a.md#x", "a.md#xy", false},
		{"c:pkg/a/", "pkg/a", true},
		{"c:*.md", "docs/a.md#x", true},
		{"c:docs/**/*.md", "docs/a.md", true},
		{"c:billing/TestRound*", "billing/TestRoundHalf/even", true},
		{"c:billing/TestRound*", "other/TestRound", false},
		{"c:app/[id].ts", "app/[id].ts", true},
		{"c:{a,b}", "b", true},
		{"c:[", "a", false},
	} {
		if ref := ParseRef(c.ref); ref.Matches(c.unit) != c.want || ref.Check != "c" || ref.String() != c.ref {
			t.Errorf("%+v on %s: want %v", ref, c.unit, c.want)
		}
	}
}
