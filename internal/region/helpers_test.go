package region

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"revalidate/depgraph"
)

// reporter is what [testing.T] and rapid's T have in common.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

func find(t reporter, path, text, selector string) (*Document, Region) {
	t.Helper()
	d := Open(path, []byte(text))
	r, err := d.Find(selector)
	if err != nil {
		t.Fatalf("%s#%s in %q: %v", path, selector, text, err)
	}
	return d, r
}

func selectors(regions []Region) string {
	names := make([]string, len(regions))
	for i, r := range regions {
		names[i] = r.Selector
	}
	return strings.Join(names, " ")
}

// listing is a file, and its regions and pieces as selectors joined by spaces.
type listing struct{ text, regions, pieces string }

func checkListings(t *testing.T, path string, listings map[string]listing) {
	for name, want := range listings {
		t.Run(name, func(t *testing.T) {
			regions, pieces := checkInvariants(t, path, want.text)
			if got := (listing{want.text, selectors(regions), selectors(pieces)}); got != want {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		})
	}
}

// edit is a change to a file, and the region whose digest is watched.
type edit struct{ selector, before, after string }

func checkEdits(t *testing.T, path string, wantChange bool, edits map[string]edit) {
	for name, e := range edits {
		t.Run(name, func(t *testing.T) {
			before, a := find(t, path, e.before, e.selector)
			after, b := find(t, path, e.after, e.selector)
			if changed := a.Digest != b.Digest; changed != wantChange {
				t.Fatalf("digest changed = %v, want %v; parts:\n%s\n%s", changed, wantChange, before.Part(a), after.Part(b))
			}
			if !wantChange && (!bytes.Equal(before.Text(a), after.Text(b)) || !bytes.Equal(before.Part(a), after.Part(b))) {
				t.Fatalf("equal digests, but the text or part differs:\n%s\n%s", before.Part(a), after.Part(b))
			}
			if wantChange && slices.Equal(pieceSet(t, path, e.before), pieceSet(t, path, e.after)) {
				t.Fatalf("the edit changed no piece")
			}
		})
	}
}

func pieceSet(t reporter, path, text string) []string {
	t.Helper()
	_, pieces := checkInvariants(t, path, text)
	var set []string
	for _, p := range pieces {
		set = append(set, p.Selector+" "+p.Digest.String())
	}
	slices.Sort(set)
	return set
}

// rendering is a region of a file with the text and part expected of it.
type rendering struct{ file, selector, text, part string }

func checkRenderings(t *testing.T, path string, renderings ...rendering) {
	t.Helper()
	for _, want := range renderings {
		d, r := find(t, path, want.file, want.selector)
		if got := (rendering{want.file, want.selector, string(d.Text(r)), string(d.Part(r))}); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func checkSyntaxError(t *testing.T, path, text string, line int, message string) {
	t.Helper()
	_, err := Open(path, []byte(text)).Regions()
	if e, ok := errors.AsType[*SyntaxError](err); !ok || e.Line != line || !strings.Contains(e.Message, message) {
		t.Errorf("%s %.60q: got %v, want line %d: ...%s...", path, text, err, line, message)
	}
}

func covers(have, want []depgraph.Span) bool {
	have = slices.Clone(have)
	sortSpans(have)
	return len(subtract(want, have)) == 0
}

// checkInvariants holds a file that must parse to the promises of the package.
func checkInvariants(t reporter, path, text string) (regions, pieces []Region) {
	t.Helper()
	d := Open(path, []byte(text))
	regions, err := d.Regions()
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	if pieces, err = d.Pieces(); err != nil || len(pieces) == 0 {
		t.Fatalf("%q: %d pieces, %v", text, len(pieces), err)
	}
	for _, r := range slices.Concat(regions, pieces) {
		found, err := d.Find(r.Selector)
		if err != nil || found.Digest != r.Digest || !slices.Equal(found.Spans, r.Spans) {
			t.Fatalf("%q: #%s is listed as %+v but found as %+v, %v", text, r.Selector, r, found, err)
		}
		if !bytes.HasSuffix(d.Text(r), []byte("\n")) || len(d.Part(r)) == 0 || r.StartLine < 1 || r.EndLine < r.StartLine {
			t.Fatalf("%q: #%s has lines %d to %d and text %q", text, r.Selector, r.StartLine, r.EndLine, d.Text(r))
		}
		if own, err := d.Find(strings.TrimSuffix(r.Selector, ownSuffix) + ownSuffix); err != nil || len(own.Spans) == 0 {
			t.Fatalf("%q: #%s:own = %+v, %v", text, r.Selector, own, err)
		}
	}
	o, _ := d.outline()
	checkNesting(t, text, o.root())

	tiles := slices.Clone(d.Filler())
	for _, p := range pieces {
		tiles = append(tiles, p.Spans...)
	}
	checkDisjoint(t, text, tiles)
	src, _ := d.source()
	if !covers(tiles, []depgraph.Span{src.whole()}) || !covers(tiles, o.root().where().spans) {
		t.Fatalf("%q: pieces and filler leave a gap: %v", text, tiles)
	}
	_, isData := o.(*dataOutline)
	for _, s := range d.Filler() {
		if s.End > len(src.text) || !isData && !isBlank(src.slice(s)) {
			t.Fatalf("%q: filler %v has meaning", text, s)
		}
	}
	for line := range len(src.starts()) + 2 {
		if r, ok := d.At(line); ok && (line < r.StartLine || line > r.EndLine) {
			t.Fatalf("%q: At(%d) = %+v", text, line, r)
		}
	}
	return regions, pieces
}

func checkNesting(t reporter, text string, n node) {
	t.Helper()
	parent := n.where()
	if len(parent.spans) == 0 {
		t.Fatalf("%q: #%s has no spans", text, parent.selector)
	}
	var all []depgraph.Span
	for _, child := range n.children() {
		if c := child.where(); !covers(parent.spans, c.spans) {
			t.Fatalf("%q: #%s %v is not within its parent %v", text, c.selector, c.spans, parent.spans)
		}
		all = append(all, child.where().spans...)
		checkNesting(t, text, child)
	}
	checkDisjoint(t, text, all)
}

func checkDisjoint(t reporter, text string, spans []depgraph.Span) {
	t.Helper()
	sortSpans(spans)
	for i, s := range spans {
		if s.Start >= s.End || i > 0 && s.Start < spans[i-1].End {
			t.Fatalf("%q: spans are empty or overlap: %v", text, spans)
		}
	}
}
