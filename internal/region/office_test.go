package region

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSlidesCoverWhatTheyDrawOn(t *testing.T) {
	changedSlides := func(before, after string) (changed []int) {
		was, is := checkTiling(t, Open("a.pptx", []byte(written(t, before)))), checkTiling(t, Open("a.pptx", []byte(written(t, after))))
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
	deck := written(t, sampleDeck)
	checkChange(t, "a.pptx", deck, written(t, "python-pptx/deck-slide7.pptx"), "slide=3", "!slide=7")
	checkChange(t, "a.pptx", deck, editedPart(t, deck, "ppt/theme/theme1.xml", "4F81BD", "000000"), "!slide=1")
	checkChange(t, "a.pptx", deck, editedPart(t, deck, "ppt/presentation.xml", `cx="9144000"`, `cx="12192000"`), "!slide=1")
	checkChange(t, "a.pptx", deck, editedPart(t, deck, "ppt/slides/slide2.xml", "<a:t>Revenue was", `<a:t>Revenue</a:t></a:r><a:r><a:rPr dirty="0"/><a:t> was`), "slide=2")
	checkText(t, "a.pptx", deck, "slide=3", "Regions\nSales\nNorth\tSouth\tWest\n520\t430\t300\n", "slide=5", "Costs\nRent\tWages\n90,000\t610,000\n",
		"slide=6", "Margins\nMargins went to plan.\nMention the new shop.\n")

	was, seventh := find(t, "a.pptx", deck, "slide=7")
	is, first := find(t, "a.pptx", written(t, "python-pptx/deck-moved.pptx"), "slide=1")
	if seventh.Digest != first.Digest || string(was.Part(seventh)) != string(is.Part(first)) {
		t.Error("moving a slide changed its digest or its part")
	}
	checkText(t, "a.pptx", string(was.Part(seventh)), "", "Stock\nStock went to plan.\n")
	checkFault(t, "a.pptx", deck, "slide=21", "the deck has 20")

	template := editedPart(t, string(was.Part(seventh)), "ppt/presentation.xml", "<p:sldId ", "<p:none ")
	checkChange(t, "a.pptx", template, editedPart(t, template, "ppt/theme/theme1.xml", "4F81BD", "000000"), "!:own")
}

func TestSavingAgainChangesNoDigest(t *testing.T) {
	for _, name := range []string{sampleDeck, sampleBook, "pandoc/report.docx", "libreoffice/report.docx"} {
		again := rezipped(t, written(t, name), func(name, content string) string {
			if strings.HasPrefix(name, "docProps/") {
				return strings.ReplaceAll(content, "20", "19")
			}
			return strings.NewReplacer(
				"<w:p>", `<w:p w:rsidR="00A1">`, "</w:pPr><w:r>", `</w:pPr><w:proofErr w:type="spellStart"/><w:r>`, `activeCell="A1"`, `activeCell="B2"`, `"rId1"`, `"rId901"`,
			).Replace(content)
		})
		checkChange(t, name, written(t, name), again, "")
	}
	checkChange(t, "a.xlsx", written(t, "libreoffice/figures.xlsx"), written(t, "libreoffice/figures-resaved.xlsx"), "")
}

func TestDocxSections(t *testing.T) {
	report := written(t, "pandoc/report.docx")
	if got := selectors(checkTiling(t, Open("a.docx", []byte(report)))); got != ":own summary:own revenue costs" {
		t.Errorf("the pieces are %s", got)
	}
	// The added list and footnote give those after them other numbers.
	checkChange(t, "a.docx", report, written(t, "pandoc/report-summary.docx"), "!summary", "!summary:own", "revenue", "costs", ":own")
	checkChange(t, "a.docx", report, written(t, "pandoc/report-footnote.docx"), "summary", "!costs")
	checkChange(t, "a.docx", written(t, "libreoffice/report.docx"), written(t, "libreoffice/report-footnote.docx"), "summary", "!costs")
	checkChange(t, "a.docx", report, editedPart(t, report, "word/styles.xml", `<w:name w:val="Image Caption" />`, `<w:name w:val="Image Caption" /><w:rPr><w:vanish/></w:rPr>`), "!revenue", "costs")
	checkChange(t, "a.docx", report, editedPart(t, report, "word/document.xml", "Revenue was", `Revenue</w:t></w:r><w:r><w:t xml:space="preserve"> was`), "revenue")
	checkChange(t, "a.docx", report, rezipped(t, report, func(name, content string) string {
		if strings.HasPrefix(name, "word/media/") {
			return written(t, "pictures/a.png")
		}
		return content
	}), "!revenue", "costs", "summary:own")
	checkText(t, "a.docx", report, "costs", "Costs\nRent\nWages\nItem\tAmount\nRent\t90,000\nCosts fell. See the figures.\n By two percent.\n")

	d, r := find(t, "a.docx", editedPart(t, report, "word/document.xml", `w:name="costs"`, `w:name="spending"`), "")
	if links, err := d.Links(r); err != nil || !slices.Equal(links, []Link{{Target: "figures.xlsx"}, {Fault: `the document has no bookmark "costs"`}}) {
		t.Errorf("links = %v, %v", links, err)
	}
}

func TestCellsCoverTheirStringsAndFormulas(t *testing.T) {
	book, computed := written(t, sampleBook), written(t, "libreoffice/figures.xlsx")
	checkChange(t, "a.xlsx", book, written(t, "openpyxl/figures-revenue.xlsx"), "!Summary", "!Summary!B2", "!Revenue", "!Summary!B:B", "Summary!A1:A9", "Summary!B3:B5", "By region")
	// openpyxl stores no results, so a formula covers the cells that it reads.
	north := []string{"!By region!B2", "!'By region'!C2", "!Summary!B5", "By region!C3", "Summary!A1:B4"}
	checkChange(t, "a.xlsx", book, written(t, "openpyxl/figures-north.xlsx"), north...)
	checkChange(t, "a.xlsx", computed, written(t, "libreoffice/figures-north.xlsx"), north...)
	checkChange(t, "a.xlsx", computed, editedPart(t, computed, "xl/sharedStrings.xml", "South", "East"), "!By region!A3", "By region!A2", "Summary")
	checkChange(t, "a.xlsx", computed, editedPart(t, computed, "xl/worksheets/sheet2.xml", "B3*2", "B3+B3"), "!By region!C3", "By region!C2")
	checkChange(t, "a.xlsx", book, editedPart(t, book, "xl/styles.xml", "0.0%", "0%"), "!Summary!B3", "Summary!B2")
	checkChange(t, "a.xlsx", book, editedPart(t, book, "xl/workbook.xml", "$B$2", "$B$3"), "!Revenue", "!:own", "Summary")
	checkChange(t, "a.xlsx", book, editedPart(t, book, "xl/worksheets/sheet1.xml", `<row r="2"`, `<row hidden="1" r="2"`), "!Summary", "Summary!B2")

	shared := editedPart(t, editedPart(t, book, "xl/worksheets/sheet2.xml", "<f>B3*2</f>", `<f t="shared" si="0"/>`), "xl/worksheets/sheet2.xml", "<f>B2", `<f t="shared" ref="C2:C3" si="0">B2`)
	checkChange(t, "a.xlsx", book, shared, "By region")
	indirect := func(book string) string {
		return editedPart(t, book, "xl/worksheets/sheet2.xml", "B4*2", `INDIRECT("Summary!B"&amp;2)`)
	}
	checkChange(t, "a.xlsx", indirect(book), indirect(written(t, "openpyxl/figures-revenue.xlsx")), "!By region!C4", "By region!C3")

	checkText(t, "a.xlsx", book, "Summary!B2", "1250000\n", "summary!$A$3:B4", "Margin\t0.1234\nClosed\t2026-03-31\n", "By region!C2", "=B2*2\n")
	checkText(t, "a.xlsx", computed, "By region!C2", "1040000\n")
	checkText(t, "a.xlsx", editedPart(t, book, "xl/worksheets/sheet1.xml", "0.1234", "0.30000000000000004"), "Summary!B3", "0.3\n")
	d, r := find(t, "a.xlsx", book, "Summary!A3:B4")
	checkText(t, "a.xlsx", string(d.Part(r)), "Sheet1!A1:B2", "Margin\t0.1234\nClosed\t2026-03-31\n")
	checkFault(t, "a.xlsx", book, "Sums!B2", "no such sheet, only Summary, By region")
	checkFault(t, "a.xlsx", book, "Summary!B", "cells are written as")
}

func TestShiftFormula(t *testing.T) {
	const formula, want = `SUM(A1:$B2,'A1 x'!C$3,D:D)+LOG10(Z9)&"A1"`, `SUM(B3:$B4,'A1 x'!D$3,E:E)+LOG10(AA11)&"A1"`
	if got := shiftFormula(formula, 2, 1); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
