package office_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"revalidate/internal/region"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/regiontest"
)

const (
	sampleDeck = "../quarterly/deck.pptx"
	sampleBook = "../quarterly/figures.xlsx"
)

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

// fuzzPart varies one part of an Office file.
func fuzzPart(f *testing.F, sample, part, selector string) {
	d, r := regiontest.Find(f, sample, regiontest.Artifact(f, sample), selector)
	file, seed := string(d.Part(r)), ""
	rezipped(f, file, func(name, content string) string {
		if name == part {
			seed = content
		}
		return content
	})
	regiontest.FuzzArtifact(f, sample, selector, func(t *testing.T, input string) string { return editedPart(t, file, part, seed, input) }, seed)
}

func FuzzDocx(f *testing.F) { fuzzPart(f, "pandoc/report.docx", "word/document.xml", "costs") }

func FuzzXlsx(f *testing.F) { fuzzPart(f, sampleBook, "xl/worksheets/sheet1.xml", "Summary") }

func FuzzPptx(f *testing.F) { fuzzPart(f, sampleDeck, "ppt/slides/_rels/slide1.xml.rels", "slide=1") }

func TestSlidesCoverTheirDependencies(t *testing.T) {
	changedSlides := func(before, after string) (changed []int) {
		was, is := regiontest.CheckTiling(t, region.Open("a.pptx", []byte(regiontest.Artifact(t, before)))), regiontest.CheckTiling(t, region.Open("a.pptx", []byte(regiontest.Artifact(t, after))))
		for i := range was {
			if was[i].Digest != is[i].Digest {
				changed = append(changed, i+1)
			}
		}
		return changed
	}
	for _, c := range [][3]string{
		{sampleDeck, "python-pptx/deck-slide7.pptx", "[7]"},
		{sampleDeck, "python-pptx/deck-drawn.pptx", "[3 4 6]"},
		{sampleDeck, "python-pptx/deck-layout.pptx", "[3 4 5]"},
		{"libreoffice/deck.pptx", "libreoffice/deck-slide7.pptx", "[7]"},
	} {
		if got := fmt.Sprint(changedSlides(c[0], c[1])); got != c[2] {
			t.Errorf("%s changes slides %s, want %s", c[1], got, c[2])
		}
	}
	deck := regiontest.Artifact(t, sampleDeck)
	regiontest.CheckChange(t, "a.pptx", deck, regiontest.Artifact(t, "python-pptx/deck-slide7.pptx"), "slide=3", "!slide=7")
	regiontest.CheckChange(t, "a.pptx", deck, editedPart(t, deck, "ppt/theme/theme1.xml", "4F81BD", "000000"), "!slide=1")
	regiontest.CheckChange(t, "a.pptx", deck, editedPart(t, deck, "ppt/presentation.xml", `cx="9144000"`, `cx="12192000"`), "!slide=1")
	regiontest.CheckChange(t, "a.pptx", deck, editedPart(t, deck, "ppt/slides/slide2.xml", "<a:t>Revenue was", `<a:t>Revenue</a:t></a:r><a:r><a:rPr dirty="0"/><a:t> was`), "slide=2")
	regiontest.CheckText(t, "a.pptx", deck, "slide=3", "Regions\nSales\nNorth\tSouth\tWest\n520\t430\t300\n", "slide=5", "Costs\nRent\tWages\n90,000\t610,000\n",
		"slide=6", "Margins\nMargins went to plan.\nMention the new shop.\n")

	was, seventh := regiontest.Find(t, "a.pptx", deck, "slide=7")
	is, first := regiontest.Find(t, "a.pptx", regiontest.Artifact(t, "python-pptx/deck-moved.pptx"), "slide=1")
	if seventh.Digest != first.Digest || string(was.Part(seventh)) != string(is.Part(first)) {
		t.Error("moving a slide changed its digest or its part")
	}
	regiontest.CheckText(t, "a.pptx", string(was.Part(seventh)), "", "Stock\nStock went to plan.\n")
	regiontest.CheckError(t, "a.pptx", deck, "slide=21", "the deck has 20")

	template := editedPart(t, string(was.Part(seventh)), "ppt/presentation.xml", "<p:sldId ", "<p:none ")
	regiontest.CheckChange(t, "a.pptx", template, editedPart(t, template, "ppt/theme/theme1.xml", "4F81BD", "000000"), "!:own")
}

func TestSavingAgainChangesNoDigest(t *testing.T) {
	for _, name := range []string{sampleDeck, sampleBook, "pandoc/report.docx", "libreoffice/report.docx"} {
		again := rezipped(t, regiontest.Artifact(t, name), func(name, content string) string {
			if strings.HasPrefix(name, "docProps/") {
				return strings.ReplaceAll(content, "20", "19")
			}
			return strings.NewReplacer(
				"<w:p>", `<w:p w:rsidR="00A1">`, "</w:pPr><w:r>", `</w:pPr><w:proofErr w:type="spellStart"/><w:r>`, `activeCell="A1"`, `activeCell="B2"`, `"rId1"`, `"rId901"`,
			).Replace(content)
		})
		regiontest.CheckChange(t, name, regiontest.Artifact(t, name), again, "")
	}
	regiontest.CheckChange(t, "a.xlsx", regiontest.Artifact(t, "libreoffice/figures.xlsx"), regiontest.Artifact(t, "libreoffice/figures-resaved.xlsx"), "")
}

func TestDocxSections(t *testing.T) {
	report := regiontest.Artifact(t, "pandoc/report.docx")
	if got := regiontest.Selectors(regiontest.CheckTiling(t, region.Open("a.docx", []byte(report)))); got != ":own summary:own revenue costs" {
		t.Errorf("the pieces are %s", got)
	}
	// The added list and footnote give those after them other numbers.
	regiontest.CheckChange(t, "a.docx", report, regiontest.Artifact(t, "pandoc/report-summary.docx"), "!summary", "!summary:own", "revenue", "costs", ":own")
	regiontest.CheckChange(t, "a.docx", report, regiontest.Artifact(t, "pandoc/report-footnote.docx"), "summary", "!costs")
	regiontest.CheckChange(t, "a.docx", regiontest.Artifact(t, "libreoffice/report.docx"), regiontest.Artifact(t, "libreoffice/report-footnote.docx"), "summary", "!costs")
	regiontest.CheckChange(t, "a.docx", report, editedPart(t, report, "word/styles.xml", `<w:name w:val="Image Caption" />`, `<w:name w:val="Image Caption" /><w:rPr><w:vanish/></w:rPr>`), "!revenue", "costs")
	regiontest.CheckChange(t, "a.docx", report, editedPart(t, report, "word/document.xml", "Revenue was", `Revenue</w:t></w:r><w:r><w:t xml:space="preserve"> was`), "revenue")
	regiontest.CheckChange(t, "a.docx", report, rezipped(t, report, func(name, content string) string {
		if strings.HasPrefix(name, "word/media/") {
			return regiontest.Artifact(t, "pictures/a.png")
		}
		return content
	}), "!revenue", "costs", "summary:own")
	regiontest.CheckText(t, "a.docx", report, "costs", "Costs\nRent\nWages\nItem\tAmount\nRent\t90,000\nCosts fell. See the figures.\n By two percent.\n")

	d, r := regiontest.Find(t, "a.docx", editedPart(t, report, "word/document.xml", `w:name="costs"`, `w:name="spending"`), "")
	if links, err := d.Links(r); err != nil || !slices.Equal(links, []outline.Link{{Target: "figures.xlsx"}, {Fault: `the document has no bookmark "costs"`}}) {
		t.Errorf("links = %v, %v", links, err)
	}
}

func TestCellsCoverTheirStringsAndFormulas(t *testing.T) {
	book, computed := regiontest.Artifact(t, sampleBook), regiontest.Artifact(t, "libreoffice/figures.xlsx")
	regiontest.CheckChange(t, "a.xlsx", book, regiontest.Artifact(t, "openpyxl/figures-revenue.xlsx"), "!Summary", "!Summary!B2", "!Revenue", "!Summary!B:B", "Summary!A1:A9", "Summary!B3:B5", "By region")
	// openpyxl stores no results, so a formula covers the cells that it reads.
	north := []string{"!By region!B2", "!'By region'!C2", "!Summary!B5", "By region!C3", "Summary!A1:B4"}
	regiontest.CheckChange(t, "a.xlsx", book, regiontest.Artifact(t, "openpyxl/figures-north.xlsx"), north...)
	regiontest.CheckChange(t, "a.xlsx", computed, regiontest.Artifact(t, "libreoffice/figures-north.xlsx"), north...)
	regiontest.CheckChange(t, "a.xlsx", computed, editedPart(t, computed, "xl/sharedStrings.xml", "South", "East"), "!By region!A3", "By region!A2", "Summary")
	regiontest.CheckChange(t, "a.xlsx", computed, editedPart(t, computed, "xl/worksheets/sheet2.xml", "B3*2", "B3+B3"), "!By region!C3", "By region!C2")
	regiontest.CheckChange(t, "a.xlsx", book, editedPart(t, book, "xl/styles.xml", "0.0%", "0%"), "!Summary!B3", "Summary!B2")
	regiontest.CheckChange(t, "a.xlsx", book, editedPart(t, book, "xl/workbook.xml", "$B$2", "$B$3"), "!Revenue", "!:own", "Summary")
	regiontest.CheckChange(t, "a.xlsx", book, editedPart(t, book, "xl/worksheets/sheet1.xml", `<row r="2"`, `<row hidden="1" r="2"`), "!Summary", "Summary!B2")

	shared := editedPart(t, editedPart(t, book, "xl/worksheets/sheet2.xml", "<f>B3*2</f>", `<f t="shared" si="0"/>`), "xl/worksheets/sheet2.xml", "<f>B2", `<f t="shared" ref="C2:C3" si="0">B2`)
	regiontest.CheckChange(t, "a.xlsx", book, shared, "By region")
	indirect := func(book string) string {
		return editedPart(t, book, "xl/worksheets/sheet2.xml", "B4*2", `INDIRECT("Summary!B"&amp;2)`)
	}
	regiontest.CheckChange(t, "a.xlsx", indirect(book), indirect(regiontest.Artifact(t, "openpyxl/figures-revenue.xlsx")), "!By region!C4", "By region!C3")

	regiontest.CheckText(t, "a.xlsx", book, "Summary!B2", "1250000\n", "summary!$A$3:B4", "Margin\t0.1234\nClosed\t2026-03-31\n", "By region!C2", "=B2*2\n")
	regiontest.CheckText(t, "a.xlsx", computed, "By region!C2", "1040000\n")
	regiontest.CheckText(t, "a.xlsx", editedPart(t, book, "xl/worksheets/sheet1.xml", "0.1234", "0.30000000000000004"), "Summary!B3", "0.3\n")
	d, r := regiontest.Find(t, "a.xlsx", book, "Summary!A3:B4")
	regiontest.CheckText(t, "a.xlsx", string(d.Part(r)), "Sheet1!A1:B2", "Margin\t0.1234\nClosed\t2026-03-31\n")
	regiontest.CheckError(t, "a.xlsx", book, "Sums!B2", "no such sheet, only Summary, By region")
	regiontest.CheckError(t, "a.xlsx", book, "Summary!B", "cells are written as")
}

func TestDamageChangesOnlyItsRegion(t *testing.T) {
	regiontest.CheckDamage(t, "a.pptx", regiontest.Artifact(t, sampleDeck), "slide=3", "slide=2")
	regiontest.CheckDamage(t, "a.xlsx", regiontest.Artifact(t, sampleBook), "Summary!B2", "Summary!B3")
	regiontest.CheckDamage(t, "a.xlsx", regiontest.Artifact(t, "libreoffice/figures.xlsx"), "By region", "Summary!A1:B4")
	regiontest.CheckDamage(t, "a.docx", regiontest.Artifact(t, "pandoc/report.docx"), "revenue", "costs")
}

func TestBadFilesNameTheCause(t *testing.T) {
	deck, book, png := regiontest.Artifact(t, sampleDeck), regiontest.Artifact(t, sampleBook), regiontest.Artifact(t, "pictures/a.png")
	locked := []byte(book)
	locked[bytes.Index(locked, []byte("PK\x01\x02"))+8] |= 1
	sheet := "xl/worksheets/sheet1.xml"
	for _, c := range [][3]string{
		{"a.pptx", deck[:len(deck)/2], "cut short"},
		{"a.pptx", "", "is empty"},
		{"a.pptx", book, "not a pptx deck but an Office workbook"},
		{"a.docx", png, "not a docx document but a PNG picture"},
		{"a.docx", outline.CompoundFile + "..E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00", "encrypted; save a copy without a password"},
		{"a.xlsx", outline.CompoundFile + "..W\x00o\x00r\x00k\x00", "format of 1997"},
		{"a.xlsx", string(locked), "encrypted"},
		{"a.xlsx", "a,b\n1,2\n", "not an xlsx workbook but text"},
		{"a.xlsx", "<html><table>", "but HTML or XML"},
		{"a.xlsx", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
		{"a.xlsx", editedPart(t, book, sheet, "<sheetData>", "<sheetData>"+strings.Repeat(" ", outline.MaxSize)), "unpacks to more than"},
		{"a.xlsx", editedPart(t, book, sheet, "<sheetData>", strings.Repeat("<a>", 600)), "nested more than 500"},
		{"a.xlsx", editedPart(t, regiontest.Artifact(t, "libreoffice/figures.xlsx"), sheet, `t="s"><v>0`, `t="s"><v>99`), "A1 names a shared string"},
		{"a.xlsx", strings.Repeat("PK\x01\x02", 60_000+1), "more than 60000 entries"},
	} {
		regiontest.CheckError(t, c[0], c[1], "", c[2])
	}
}

// A part that cannot be read must fail the whole file, or else it would be digested as empty.
func TestNoDamagedPartIsTakenForEmpty(t *testing.T) {
	for extension, parts := range map[string]string{
		".docx": "[Content_Types].xml _rels/.rels word/document.xml word/_rels/document.xml.rels word/styles.xml word/footnotes.xml word/theme/theme1.xml",
		".pptx": "ppt/presentation.xml ppt/slides/slide2.xml ppt/slides/_rels/slide2.xml.rels ppt/slideMasters/slideMaster1.xml",
		".xlsx": "xl/workbook.xml xl/sharedStrings.xml xl/styles.xml xl/worksheets/sheet2.xml",
	} {
		for part := range strings.FieldsSeq(parts) {
			file := editedPart(t, regiontest.Sample(t, extension), part, "</", "</x")
			regiontest.CheckError(t, "a"+extension, file, "", "in "+strings.ToLower(part)+": invalid XML")
		}
	}
}
