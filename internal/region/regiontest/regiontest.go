// Package regiontest holds the assertions that the tests of all formats share. It reads sample files from the source
// tree, and only tests import it.
package regiontest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/region/outline"
)

// parserFailed starts the message for a parser that panicked.
const parserFailed = "the parser failed"

// reporter is what [testing.T] and rapid's T have in common.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Find opens a file and returns a region that must exist.
func Find(t reporter, path, text, selector string) (*region.Document, region.Region) {
	t.Helper()
	d := region.Open(path, []byte(text))
	r, err := d.Find(selector)
	if err != nil {
		t.Fatalf("%s#%s in %q: %v", path, selector, text, err)
	}
	return d, r
}

// Selectors returns the selectors of the regions, joined by spaces.
func Selectors(regions []region.Region) string {
	names := make([]string, len(regions))
	for i, r := range regions {
		names[i] = r.Selector
	}
	return strings.Join(names, " ")
}

// Listing is a file, and its regions and pieces as selectors joined by spaces.
type Listing = struct{ Text, Regions, Pieces string }

// CheckListings asserts the regions and pieces of each file.
func CheckListings(t *testing.T, path string, listings map[string]Listing) {
	for name, want := range listings {
		t.Run(name, func(t *testing.T) {
			regions, pieces := CheckInvariants(t, path, want.Text)
			if got := (Listing{want.Text, Selectors(regions), Selectors(pieces)}); got != want {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		})
	}
}

// Edit is a change to a file, and the region whose digest is watched.
type Edit = struct{ Selector, Before, After string }

// CheckEdits asserts whether each edit changes the digest of its region. If it does, some piece must change too. If
// not, the text and the part must stay the same.
func CheckEdits(t *testing.T, path string, wantChange bool, edits map[string]Edit) {
	for name, e := range edits {
		t.Run(name, func(t *testing.T) {
			before, a := Find(t, path, e.Before, e.Selector)
			after, b := Find(t, path, e.After, e.Selector)
			if changed := a.Digest != b.Digest; changed != wantChange {
				t.Fatalf("digest changed = %v, want %v; parts:\n%s\n%s", changed, wantChange, before.Part(a), after.Part(b))
			}
			if !wantChange && (!bytes.Equal(before.Text(a), after.Text(b)) || !bytes.Equal(before.Part(a), after.Part(b))) {
				t.Fatalf("equal digests, but the text or part differs:\n%s\n%s", before.Part(a), after.Part(b))
			}
			if wantChange && slices.Equal(PieceSet(t, path, e.Before), PieceSet(t, path, e.After)) {
				t.Fatalf("the edit changed no piece")
			}
		})
	}
}

// PieceSet returns the selectors and digests of a file's pieces, sorted.
func PieceSet(t reporter, path, text string) []string {
	t.Helper()
	_, pieces := CheckInvariants(t, path, text)
	var set []string
	for _, p := range pieces {
		set = append(set, p.Selector+" "+p.Digest.String())
	}
	slices.Sort(set)
	return set
}

// Rendering is a region of a file with the text and part expected of it.
type Rendering = struct{ File, Selector, Text, Part string }

// CheckRenderings asserts the text and part of each region.
func CheckRenderings(t *testing.T, path string, renderings ...Rendering) {
	t.Helper()
	for _, want := range renderings {
		d, r := Find(t, path, want.File, want.Selector)
		if got := (Rendering{want.File, want.Selector, string(d.Text(r)), string(d.Part(r))}); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

// CheckSyntaxError asserts the line of the error for a file, and a part of its message.
func CheckSyntaxError(t *testing.T, path, text string, line int, message string) {
	t.Helper()
	_, err := region.Open(path, []byte(text)).Regions()
	if e, ok := errors.AsType[*outline.SyntaxError](err); !ok || e.Line != line || !strings.Contains(e.Message, message) {
		t.Errorf("%s %.60q: got %v, want line %d: ...%s...", path, text, err, line, message)
	}
}

// Covers reports whether all of the wanted spans lie within those that it has.
func Covers(have, want []depgraph.Span) bool {
	have = slices.Clone(have)
	outline.SortSpans(have)
	return len(outline.Subtract(want, have)) == 0
}

// CheckInvariants is [CheckTiling] for a format whose spans are bytes of its text. It also checks lines and filler.
func CheckInvariants(t reporter, path, text string) (regions, pieces []region.Region) {
	t.Helper()
	d := region.Open(path, []byte(text))
	regions, err := d.Regions()
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	pieces = CheckTiling(t, d)
	for _, r := range slices.Concat(regions, pieces) {
		if len(d.Part(r)) == 0 || r.StartLine < 1 || r.EndLine < r.StartLine {
			t.Fatalf("%q: #%s has lines %d to %d and part %q", text, r.Selector, r.StartLine, r.EndLine, d.Part(r))
		}
		if own, err := d.Find(strings.TrimSuffix(r.Selector, outline.OwnSuffix) + outline.OwnSuffix); err != nil || len(own.Spans) == 0 {
			t.Fatalf("%q: #%s:own = %+v, %v", text, r.Selector, own, err)
		}
	}
	decoded, _ := region.Decode([]byte(text))
	src := outline.NewSource(decoded)
	whole, _ := d.Find("")
	if !Covers(whole.Spans, []depgraph.Span{src.Whole()}) {
		t.Fatalf("%q: the root has only %v", text, whole.Spans)
	}
	for _, s := range d.Filler() {
		if s.End > len(src.Text) || whole.Verbatim() && !outline.IsBlank(src.Slice(s)) {
			t.Fatalf("%q: filler %v has meaning", text, s)
		}
	}
	for line := range len(src.LineStarts()) + 2 {
		if r, ok := d.At(line); ok && (line < r.StartLine || line > r.EndLine) {
			t.Fatalf("%q: At(%d) = %+v", text, line, r)
		}
	}
	return regions, pieces
}

func checkNesting(t reporter, n outline.Node) {
	t.Helper()
	parent := n.Where()
	if len(parent.Spans) == 0 {
		t.Fatalf("#%s has no spans", parent.Selector)
	}
	var all []depgraph.Span
	for _, child := range n.Children() {
		if c := child.Where(); !Covers(parent.Spans, c.Spans) {
			t.Fatalf("#%s %v is not within its parent %v", c.Selector, c.Spans, parent.Spans)
		}
		all = append(all, child.Where().Spans...)
		checkNesting(t, child)
	}
	checkDisjoint(t, all)
}

func checkDisjoint(t reporter, spans []depgraph.Span) {
	t.Helper()
	outline.SortSpans(spans)
	for i, s := range spans {
		if s.Start >= s.End || i > 0 && s.Start < spans[i-1].End {
			t.Fatalf("spans are empty or overlap: %v", spans)
		}
	}
}

// Artifact returns a file that a real program wrote. See testdata/artifacts/README.md.
func Artifact(t testing.TB, name string) string {
	t.Helper()
	return readOne(t, "../../testdata/artifacts/"+name)
}

// Sample returns the sample for an extension, which is the file EXT.sample in the testdata folder of any family.
func Sample(t testing.TB, extension string) string {
	t.Helper()
	return readOne(t, "*/testdata/"+extension[1:]+".sample")
}

// readOne reads the one file that matches a glob from internal/region, whose tests run there or in a folder below.
func readOne(t testing.TB, glob string) string {
	t.Helper()
	if _, err := os.Stat("regiontest"); err != nil {
		glob = "../" + glob
	}
	matches, _ := filepath.Glob(glob) // The pattern is well-formed.
	if len(matches) != 1 {
		t.Fatalf("%s matches %d files, want one", glob, len(matches))
	}
	content, err := os.ReadFile(matches[0])
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// CheckTiling asserts the promises of package region for a document that must parse, and returns its pieces. Each
// listed region can be found, children lie within their parents, and pieces and filler cover the file without overlap.
func CheckTiling(t reporter, d *region.Document) []region.Region {
	t.Helper()
	regions, err := d.Regions()
	if err != nil {
		t.Fatalf("%v", err)
	}
	pieces, _ := d.Pieces()
	for _, r := range slices.Concat(regions, pieces) {
		if found, err := d.Find(r.Selector); err != nil || found.Digest != r.Digest || !slices.Equal(found.Spans, r.Spans) {
			t.Fatalf("#%s is listed as %+v but found as %+v, %v", r.Selector, r, found, err)
		}
		if _, _, err := d.Cut(r); !bytes.HasSuffix(d.Text(r), []byte("\n")) || err != nil && !strings.HasSuffix(err.Error(), outline.WholeFileAdvice) {
			t.Fatalf("#%s has text %q, and its part %v", r.Selector, d.Text(r), err)
		}
		_, _ = d.Links(r) // It must not panic.
	}
	o, _ := d.Outline()
	checkNesting(t, o.Root())
	tiles := slices.Clone(d.Filler())
	for _, p := range pieces {
		tiles = append(tiles, p.Spans...)
	}
	if checkDisjoint(t, tiles); len(pieces) == 0 || !Covers(tiles, o.Root().Where().Spans) {
		t.Fatalf("pieces and filler leave a gap: %v", tiles)
	}
	return pieces
}

// CheckChange asserts which of some regions differ between two versions of a file. Those with a
// leading "!" must, and the others must not, nor may their text and part. Some piece must differ if any region does.
func CheckChange(t *testing.T, path, before, after string, selectors ...string) {
	t.Helper()
	for _, selector := range selectors {
		selector, want := strings.CutPrefix(selector, "!")
		was, a := Find(t, path, before, selector)
		is, b := Find(t, path, after, selector)
		if changed := a.Digest != b.Digest; changed != want {
			t.Errorf("%s#%s: changed = %v, want %v; text:\n%s\n%s", path, selector, changed, want, was.Text(a), is.Text(b))
		} else if !changed && (!bytes.Equal(was.Text(a), is.Text(b)) || !bytes.Equal(was.Part(a), is.Part(b))) {
			t.Errorf("%s#%s: equal digests, but the text or part differs", path, selector)
		}
		same := slices.EqualFunc(CheckTiling(t, was), CheckTiling(t, is), func(a, b region.Region) bool { return a.Digest == b.Digest })
		if want && same {
			t.Errorf("%s#%s changed, but no piece did", path, selector)
		}
	}
}

// CheckText asserts the text of regions, given selectors and texts in turn.
func CheckText(t *testing.T, path, file string, selectorsAndTexts ...string) {
	t.Helper()
	for pair := range slices.Chunk(selectorsAndTexts, 2) {
		if d, r := Find(t, path, file, pair[0]); string(d.Text(r)) != pair[1] {
			t.Errorf("%s#%s is %q, want %q", path, pair[0], d.Text(r), pair[1])
		}
	}
}

// CheckError asserts a part of the message of the error for a selector.
func CheckError(t *testing.T, path, file, selector, message string) {
	t.Helper()
	if _, err := region.Open(path, []byte(file)).Find(selector); err == nil || !strings.Contains(err.Error(), message) {
		t.Errorf("%s#%s in %.40q: got %v, want ...%s...", path, selector, file, err, message)
	}
}

// CheckAnyInput asserts that a document is refused without a panic, or else keeps the promises.
func CheckAnyInput(t *testing.T, d *region.Document, selector string) {
	t.Helper()
	if _, err := d.Regions(); err != nil {
		if strings.HasPrefix(err.Error(), parserFailed) {
			t.Fatal(err)
		}
		return
	}
	CheckTiling(t, d)
	if r, err := d.Find(selector); err == nil {
		if _, _, _ = d.Cut(r); len(r.Spans) == 0 || len(d.Text(r)) == 0 {
			t.Fatalf("#%s has no spans or no text", selector)
		}
		_, _ = d.Damages(selector) // It must not panic.
	}
}

// FuzzArtifact fuzzes [CheckAnyInput]. If wrap is set, it makes the file from the input.
func FuzzArtifact(f *testing.F, path, selector string, wrap func(*testing.T, string) string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, selector)
	}
	f.Fuzz(func(t *testing.T, input, selector string) {
		if wrap != nil {
			input = wrap(t, input)
		}
		CheckAnyInput(t, region.Open(path, []byte(input)), selector)
	})
}

// FuzzFormat checks that any input is refused with a syntax error or passes [CheckInvariants].
func FuzzFormat(f *testing.F, path string, seeds ...string) {
	for _, text := range seeds {
		f.Add(text, "/a/0:own")
	}
	f.Fuzz(func(t *testing.T, text, selector string) {
		d := region.Open(path, []byte(text))
		if r, err := d.Find(selector); err == nil && len(r.Spans) == 0 {
			t.Fatalf("#%s has no spans", selector)
		}
		if _, err := d.Regions(); err != nil {
			if _, ok := errors.AsType[*outline.SyntaxError](err); !ok || strings.HasPrefix(err.Error(), parserFailed) {
				t.Fatal(err)
			}
			return
		}
		CheckInvariants(t, path, text)
		CheckPartMeansTheSame(t, path, text)
	})
}

// CheckPartMeansTheSame asserts that the canonical form of a data file has the same digest as the file.
func CheckPartMeansTheSame(t reporter, path, text string) {
	t.Helper()
	d, whole := Find(t, path, text, "")
	if !whole.Verbatim() {
		if _, again := Find(t, path, string(d.Part(whole)), ""); again.Digest != whole.Digest {
			t.Fatalf("%q means something else as %q", text, d.Part(whole))
		}
	}
}

// Replaced replaces all occurrences of each old string. The text must hold the first of them.
func Replaced(t *testing.T, text string, oldAndNew ...string) string {
	t.Helper()
	if !strings.Contains(text, oldAndNew[0]) {
		t.Fatalf("no %q to replace", oldAndNew[0])
	}
	return strings.NewReplacer(oldAndNew...).Replace(text)
}

// CheckDamage asserts that a target region has some damage, and that each changes it and not the other region.
func CheckDamage(t *testing.T, path, file, target, other string) {
	t.Helper()
	damages, err := region.Open(path, []byte(file)).Damages(target)
	if err != nil || len(damages) == 0 {
		t.Errorf("%s#%s: %d damages, %v", path, target, len(damages), err)
	}
	for _, damage := range damages {
		CheckChange(t, path, file, string(damage.Data), "!"+target, other)
	}
}
