package region

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// written returns a file that a real program wrote. See testdata/artifacts/README.md.
func written(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../testdata/artifacts", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const (
	sampleDeck = "../quarterly/deck.pptx"
	sampleBook = "../quarterly/figures.xlsx"
)

// checkTiling holds a document that must parse to the promises that do not speak of text, and returns its pieces.
func checkTiling(t reporter, d *Document) []Region {
	t.Helper()
	regions, err := d.Regions()
	if err != nil {
		t.Fatalf("%s: %v", d.path, err)
	}
	pieces, _ := d.Pieces()
	for _, r := range slices.Concat(regions, pieces) {
		if found, err := d.Find(r.Selector); err != nil || found.Digest != r.Digest || !slices.Equal(found.Spans, r.Spans) {
			t.Fatalf("%.200q: #%s is listed as %+v but found as %+v, %v", d.data, r.Selector, r, found, err)
		}
		if _, _, err := d.Cut(r); !bytes.HasSuffix(d.Text(r), []byte("\n")) || err != nil && !strings.HasSuffix(err.Error(), wholeFileAdvice) {
			t.Fatalf("%.200q: #%s has text %q, and its part %v", d.data, r.Selector, d.Text(r), err)
		}
		_, _ = d.Links(r) // it must not panic
	}
	o, _ := d.outline()
	checkNesting(t, d.path, o.root())
	tiles := slices.Clone(d.Filler())
	for _, p := range pieces {
		tiles = append(tiles, p.Spans...)
	}
	if checkDisjoint(t, d.path, tiles); len(pieces) == 0 || !covers(tiles, o.root().where().spans) {
		t.Fatalf("%.200q: pieces and filler leave a gap: %v", d.data, tiles)
	}
	return pieces
}

// checkChange asserts which of some regions differ between two versions of a file. Those with a
// leading "!" must, and the others must not, nor may their text and part. Some piece must differ if any region does.
func checkChange(t *testing.T, path, before, after string, selectors ...string) {
	t.Helper()
	for _, selector := range selectors {
		selector, want := strings.CutPrefix(selector, "!")
		was, a := find(t, path, before, selector)
		is, b := find(t, path, after, selector)
		if changed := a.Digest != b.Digest; changed != want {
			t.Errorf("%s#%s: changed = %v, want %v; text:\n%s\n%s", path, selector, changed, want, was.Text(a), is.Text(b))
		} else if !changed && (!bytes.Equal(was.Text(a), is.Text(b)) || !bytes.Equal(was.Part(a), is.Part(b))) {
			t.Errorf("%s#%s: equal digests, but the text or part differs", path, selector)
		}
		same := slices.EqualFunc(checkTiling(t, was), checkTiling(t, is), func(a, b Region) bool { return a.Digest == b.Digest })
		if want && same {
			t.Errorf("%s#%s changed, but no piece did", path, selector)
		}
	}
}

func checkText(t *testing.T, path, file string, selectorsAndTexts ...string) {
	t.Helper()
	for pair := range slices.Chunk(selectorsAndTexts, 2) {
		if d, r := find(t, path, file, pair[0]); string(d.Text(r)) != pair[1] {
			t.Errorf("%s#%s is %q, want %q", path, pair[0], d.Text(r), pair[1])
		}
	}
}

func checkFault(t *testing.T, path, file, selector, message string) {
	t.Helper()
	if _, err := Open(path, []byte(file)).Find(selector); err == nil || !strings.Contains(err.Error(), message) {
		t.Errorf("%s#%s in %.40q: got %v, want ...%s...", path, selector, file, err, message)
	}
}

// rezipped returns an archive in reverse order, with new dates, and with each entry passed through edit.
func rezipped(t testing.TB, archive string, edit func(name, content string) string) string {
	t.Helper()
	r, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range slices.Backward(r.File) {
		entry, _ := f.Open()
		content, _ := io.ReadAll(entry)
		to, _ := w.CreateHeader(&zip.FileHeader{Name: f.Name, Method: zip.Deflate, Modified: time.Now()})
		_, _ = io.WriteString(to, edit(f.Name, string(content)))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// editedPart returns an archive with a replacement made in one entry, which must hold what is replaced.
func editedPart(t testing.TB, archive, part, old, with string) string {
	t.Helper()
	found := false
	edited := rezipped(t, archive, func(name, content string) string {
		if name != part {
			return content
		}
		found = strings.Contains(content, old)
		return strings.Replace(content, old, with, 1)
	})
	if !found {
		t.Fatalf("%s does not hold %q", part, old)
	}
	return edited
}

func TestDamageToArtifactsChangesOnlyItsRegion(t *testing.T) {
	for _, c := range []struct{ path, file, target, other string }{
		{"a.pptx", written(t, sampleDeck), "slide=3", "slide=2"},
		{"a.xlsx", written(t, sampleBook), "Summary!B2", "Summary!B3"},
		{"a.xlsx", written(t, "libreoffice/figures.xlsx"), "By region", "Summary!A1:B4"},
		{"a.docx", written(t, "pandoc/report.docx"), "revenue", "costs"},
		{"a.png", written(t, "pictures/a.png"), "xywh=0,0,32,32", "xywh=32,0,32,32"},
		{"a.gif", written(t, "pictures/a.gif"), "xywh=0,0,32,32", "xywh=32,0,32,32"},
		{"a.wav", tone(nil), "t=1,2", "t=0,1"},
		{"a.csv", "a;b\n1;x\n2;y\n", "col=a", "col=b"},
		{"a.csv", "a,b\n1,x\n2,y\n", "row=3", "row=2"},
		{"a.html", `<p id=a>One &amp; two<p id=b>Three`, "a", "b"},
		{"a.svg", `<svg><rect id="a1" x="9"/><rect id="b" x="1"/></svg>`, "a1", "b"},
		{"a.ipynb", sampleNotebook, "cell=sum", "cell=intro"},
		{"a.gltf", sampleScene, "node=Door", "node=Tree"},
	} {
		damages, err := Open(c.path, []byte(c.file)).Damages(c.target)
		if err != nil || len(damages) == 0 {
			t.Errorf("%s#%s: %d damages, %v", c.path, c.target, len(damages), err)
		}
		for _, damage := range damages {
			checkChange(t, c.path, c.file, string(damage.Data), "!"+c.target, c.other)
		}
	}
}

func TestBadArtifactsNameTheCause(t *testing.T) {
	deck, book, png := written(t, sampleDeck), written(t, sampleBook), written(t, "pictures/a.png")
	locked := []byte(book)
	locked[bytes.Index(locked, []byte("PK\x01\x02"))+8] |= 1
	huge := []byte(written(t, "pictures/a.gif"))
	copy(huge[6:], "\xff\xff\xff\xff")
	sheet := "xl/worksheets/sheet1.xml"
	for _, c := range [][3]string{
		{"a.pptx", deck[:len(deck)/2], "cut short"},
		{"a.pptx", "", "is empty"},
		{"a.pptx", book, "not a pptx deck but an Office workbook"},
		{"a.docx", png, "not a docx document but a PNG picture"},
		{"a.docx", compoundFile + "..E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00", "encrypted; save a copy without a password"},
		{"a.xlsx", compoundFile + "..W\x00o\x00r\x00k\x00", "format of 1997"},
		{"a.xlsx", string(locked), "encrypted"},
		{"a.xlsx", "a,b\n1,2\n", "not an xlsx workbook but text"},
		{"a.xlsx", "<html><table>", "but HTML or XML"},
		{"a.xlsx", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
		{"a.xlsx", editedPart(t, book, sheet, "<sheetData>", "<sheetData>"+strings.Repeat(" ", MaxSize)), "unpacks to more than"},
		{"a.xlsx", editedPart(t, book, sheet, "<sheetData>", strings.Repeat("<a>", 600)), "nested more than 500"},
		{"a.xlsx", editedPart(t, written(t, "libreoffice/figures.xlsx"), sheet, `t="s"><v>0`, `t="s"><v>99`), "A1 names a shared string"},
		{"a.xlsx", strings.Repeat("PK\x01\x02", maxEntries+1), "more than 60000 entries"},
		{"a.csv", book, "not delimited text but a zip archive"},
		{"a.csv", "a,b\n1,\"cut\n", "line 2: a quoted field is cut short"},
		{"a.png", png[:len(png)-30], "cut short"},
		{"a.png", written(t, "pictures/a.jpg"), "not a PNG picture but a JPEG picture"},
		{"a.png", written(t, "pictures/animated.png"), "animated PNG"},
		{"a.jpg", written(t, "pictures/a.jpg")[:700], "cut short"},
		{"a.gif", string(huge), "65535 by 65535 pixels"},
		{"a.wav", tone(nil)[:5000], "cut short: it has 4956 of its 48000 bytes"},
		{"a.wav", png, "not WAV sound"},
		{"a.glb", "glTF\x02\x00\x00\x00\xff\x00\x00\x00", "cut short"},
		{"a.gltf", `{"asset": {"version": "1.0"}}`, "not glTF 2"},
		{"a.ipynb", `{"worksheets": []}`, "not a notebook of format 4"},
		{"a.ipynb", sampleNotebook[:200], "invalid JSON"},
		{"a.xml", "<a>\n<b>", "line 2: invalid XML: the file is cut short inside <b>"},
		{"a.xml", "<a>\n</b>", "line 2: invalid XML: <a> is closed by </b>"},
		{"a.xml", strings.Repeat("<a>", 501), "nested more than 500"},
		{"a.xml", "<a>" + strings.Repeat("<b/>", maxElements) + "</a>", "more than 2 million elements"},
		{"a.xml", `<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><a>&e;</a>`, "external entities are never fetched"},
		{"a.xml", `<!DOCTYPE a [<!ENTITY e "` + strings.Repeat("x", 1<<16) + `">]><a>` + strings.Repeat("&e;", 2000) + "</a>", "entities could expand"},
		{"a.xml", "<?xml version='1.0' encoding='Shift_JIS'?>\n<a>\x82\xa0</a>", "line 2: the file declares the encoding Shift_JIS"},
		{"a.html", strings.Repeat("<div>", 600), "name the whole file"},
	} {
		checkFault(t, c[0], c[1], "", c[2])
	}
}

// fuzzArtifact checks that any input is refused cleanly or keeps the promises. If wrap is set, it makes the file from the input.
func fuzzArtifact(f *testing.F, path, selector string, wrap func(*testing.T, string) string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, selector)
	}
	f.Fuzz(func(t *testing.T, input, selector string) {
		if wrap != nil {
			input = wrap(t, input)
		}
		d := Open(path, []byte(input))
		if _, err := d.Regions(); err != nil {
			if strings.HasPrefix(err.Error(), parserFailed) {
				t.Fatal(err)
			}
			return
		}
		checkTiling(t, d)
		if r, err := d.Find(selector); err == nil {
			if _, _, _ = d.Cut(r); len(r.Spans) == 0 || len(d.Text(r)) == 0 {
				t.Fatalf("#%s has no spans or no text", selector)
			}
			_, _ = d.Damages(selector) // it must not panic
		}
	})
}

// fuzzPart varies one part of an Office file.
func fuzzPart(f *testing.F, sample, part, selector string) {
	_, r := find(f, sample, written(f, sample), selector)
	file, seed := string(r.node.part()), ""
	rezipped(f, file, func(name, content string) string {
		if name == part {
			seed = content
		}
		return content
	})
	fuzzArtifact(f, sample, selector, func(t *testing.T, input string) string { return editedPart(t, file, part, seed, input) }, seed)
}

func FuzzXML(f *testing.F)      { fuzzArtifact(f, "a.svg", "dot", nil, sampleSVG) }
func FuzzHTML(f *testing.F)     { fuzzArtifact(f, "a.html", "b", nil, sampleHTML) }
func FuzzNotebook(f *testing.F) { fuzzArtifact(f, "a.ipynb", "cell=sum", nil, sampleNotebook) }
func FuzzScene(f *testing.F)    { fuzzArtifact(f, "a.gltf", "node=Door", nil, sampleScene) }
func FuzzDocx(f *testing.F)     { fuzzPart(f, "pandoc/report.docx", "word/document.xml", "costs") }
func FuzzXlsx(f *testing.F)     { fuzzPart(f, sampleBook, "xl/worksheets/sheet1.xml", "Summary") }
func FuzzPptx(f *testing.F)     { fuzzPart(f, sampleDeck, "ppt/slides/_rels/slide1.xml.rels", "slide=1") }
func FuzzGIF(f *testing.F) {
	fuzzArtifact(f, "a.gif", "xywh=1,1,2,2", nil, written(f, "pictures/a.gif"))
}

func FuzzJPEG(f *testing.F) {
	fuzzArtifact(f, "a.jpg", "xywh=1,1,2,2", nil, written(f, "pictures/a-turned.jpg"))
}

func FuzzCSV(f *testing.F) {
	fuzzArtifact(f, "a.csv", "cell=3,b", nil, "Title\n\na;b;b\n1,5;\"x\ny\";5\"\n;;\n", "sep=|\na|b\r1|2")
}

func FuzzWAV(f *testing.F) {
	fuzzArtifact(f, "a.wav", "t=0,0.01", nil, string(sampling{rate: 800, channels: 2, bytes: 3}.file(make([]byte, 120))))
}

func FuzzMarkdownLinks(f *testing.F) {
	fuzzArtifact(f, "a.md", "a", nil, "", samples()["a.md"], "# A\n[a][b] [^n] ![c](d.png) <a\nhref='x'>\n\n<img src=y>\n")
}
