package region

import (
	"fmt"
	"strings"
	"testing"
)

const sampleSVG = `<?xml version="1.0"?>
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">
  <defs><linearGradient id="fade"><stop offset="0"/></linearGradient><circle id="dot" r="1" fill="url(#fade)"/></defs>
  <g id="layer" transform="scale(2)"><use id="copy" href="#dot"/><text id="label" x="1" y="2">Café</text></g>
  <a id="away" href="#label"><rect width="3"/></a>
</svg>
`

const sampleHTML = `<!DOCTYPE html><style>p { color: red }</style>
<ul id=list><li id=a>One <b>bold</b>
<li id=b>Two</ul>
<p id=c>Three<div id=d>Four<script>if (1<2) "<p id=no>"</script></div>
<table id=t><span id=moved>Five</span><tr><td>6<td>7</table>
`

const sampleNotebook = `{"nbformat": 4, "nbformat_minor": 5,
 "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}, "language_info": {"version": "3.11"}},
 "cells": [
  {"id": "intro", "cell_type": "markdown", "metadata": {}, "source": ["# Sums\n", "See [notes](notes.md)."]},
  {"id": "sum", "cell_type": "code", "execution_count": 7, "metadata": {"execution": {"shell.execute_reply": "10:00"}}, "source": "1 + 2",
   "outputs": [{"output_type": "execute_result", "execution_count": 7, "metadata": {}, "data": {"text/plain": ["3"]}}]}
 ]}
`

// replaced returns a text with every occurrence of something that it must hold replaced.
func replaced(t *testing.T, text string, oldAndNew ...string) string {
	t.Helper()
	if !strings.Contains(text, oldAndNew[0]) {
		t.Fatalf("no %q to replace", oldAndNew[0])
	}
	return strings.NewReplacer(oldAndNew...).Replace(text)
}

func TestElementsCoverWhatTheyDrawOn(t *testing.T) {
	svg := func(old, with string, selectors ...string) {
		t.Helper()
		checkChange(t, "a.svg", sampleSVG, replaced(t, sampleSVG, old, with), selectors...)
	}
	svg("Café", "Bar", "!label", "!layer", "layer:own", "copy", "away")
	svg(`offset="0"`, `offset="1"`, "!fade", "!dot", "!copy", "label")
	svg("scale(2)", "scale(3)", "!label", "!layer:own", "dot")
	svg(`x="1" y="2">Café`, `y='2'  x="1" >Caf&#233;`, "", "label")
	svg("<a id", `<rect id="label"/><a id`, "!label", "copy")
	svg("Café", "Caf\xe9", "label")
	checkText(t, "a.svg", sampleSVG, "label", "Café\n", "copy", `<use href="#dot" id="copy"/>`+"\n")
	d, r := find(t, "a.svg", sampleSVG, "copy")
	if part := checkTiling(t, Open("a.svg", d.Part(r))); selectors(part) != ":own layer:own copy dot fade" {
		t.Errorf("the part has %s:\n%s", selectors(part), d.Part(r))
	}
	checkText(t, "a.xml", "<?xml version='1.0' encoding='windows-1251'?><a xml:id='x'><b>\xe4\xe0</b><c>2</c></a>", "x", "да\n2\n")
	checkText(t, "a.xml", `<!DOCTYPE a [<!ENTITY e "&f;&f;"><!ENTITY f "x">]><a id="x">&e;&nbsp;</a>`, "x", "&f;&f;\u00a0\n")
}

func TestHTMLIsReadAsABrowserWould(t *testing.T) {
	html := func(old, with string, selectors ...string) {
		t.Helper()
		checkChange(t, "a.html", sampleHTML, replaced(t, sampleHTML, old, with), selectors...)
	}
	html("Two", "2", "!b", "!list", "a", "c")
	html("Four", "4", "!d", "c")
	html("Five", "5", "!moved", "t")
	html("red", "blue", "!a", "!d")
	html("<p id=c>Three", "\n\n<P ID='c'>Three</p>", "c", "d")
	checkText(t, "a.html", sampleHTML, "list", "One bold\nTwo\n", "d", "Four\n", "t", "6 7\n")
	d, page := find(t, "a.html", "<p>\n<a href=a.html>A</a>\n<img srcset='b.png 2x, c.png 3x'>", "")
	if links, err := d.Links(page); fmt.Sprint(links) != "[{a.html  2} {b.png  3} {c.png  3}]" {
		t.Errorf("links = %v, %v", links, err)
	}
	checkFault(t, "a.html", sampleHTML, "no", "no region")
	if _, r := find(t, "a.html", sampleHTML, "list"); r.StartLine != 2 || r.EndLine != 3 {
		t.Errorf("the list is on lines %d to %d", r.StartLine, r.EndLine)
	}
}

func TestNotebookCellsLeaveOutTheRun(t *testing.T) {
	checkChange(t, "a.ipynb", sampleNotebook, replaced(t, sampleNotebook, ": 7", ": 8", "10:00", "11:00", "3.11", "3.12", `"1 + 2"`, `["1 +", " 2"]`), "", "cell=sum")
	checkChange(t, "a.ipynb", sampleNotebook, replaced(t, sampleNotebook, `["3"]`, `["4"]`), "!cell=sum", "cell=intro")
	checkChange(t, "a.ipynb", sampleNotebook, replaced(t, sampleNotebook, "python3", "julia"), "!cell=sum")
	checkText(t, "a.ipynb", sampleNotebook, "cell=sum", "1 + 2\n\n3\n")
	checkText(t, "a.ipynb", replaced(t, sampleNotebook, `"id": "sum", `, ""), "cell=2", "1 + 2\n\n3\n")
}

func TestTablesHoweverTheyWereSaved(t *testing.T) {
	const clean = "Region,Café,Price\nNorth,\"Crème, brûlée\",1.5\nSouth,Thé,2\n"
	for _, file := range []string{
		written(t, "libreoffice/sales.csv"),
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r"),
		strings.ReplaceAll(clean, "\n", ",,\n\n") + ",,\n",
		"Sales, by café\n\nRegion\tCafé\tPrice\nNorth\tCrème, brûlée\t1.5\nSouth\tThé\t2",
		"sep=|\n\"Region\"|Café|Price\nNorth|Crème, brûlée|\"1.5\"\nSouth|Thé|2\n",
	} {
		checkChange(t, "a.csv", clean, file, "col=Region", "col=Café", "col=3")
	}
	checkChange(t, "a.csv", clean, replaced(t, clean, "Thé", "Lait"), "!col=Café", "!row=3", "!row=2-*", "!cell=3,Café", "col=Price", "row=2", "cell=3,Price")
	checkChange(t, "a.csv", clean, replaced(t, clean, "Price", "Cost"), "!row=2", "!col=3", "col=1")
	checkChange(t, "a.csv", clean, clean+"West,,\n", "!col=Price", "row=3")
	checkChange(t, "a.csv", "Old\n"+clean, "New\n"+clean, "!:own", "col=Price", "row=3")
	checkText(t, "a.csv", written(t, "libreoffice/sales.csv"), "row=4", "North,\"Crème, brûlée\",1.5\n", "cell=5,Price", "2\n", "col=Region", "North\nSouth\n")
	checkText(t, "a.csv", "a;b\n1,5;2,5\n3,5;4,5\n", "col=b", "2,5\n4,5\n")
	checkText(t, "a.csv", "size,tags\n5\" disk,a;b;c\n", "col=size", "5\" disk\n")
	checkText(t, "a.tsv", "a, b\tc\n1, 2\t3\n", "col=c", "3\n")
	checkFault(t, "a.csv", clean, "row=2-9", "rows 1 to 3")
	checkText(t, "a.csv", clean, "col=price", "1.5\n2\n")
	checkFault(t, "a.csv", clean, "col=Prize", "nearest: #col=Price")
	checkFault(t, "a.csv", "a,a\n1,2\n", "col=a", "columns 1 and 2 both have that name")
}

func TestMarkdownLinks(t *testing.T) {
	const file = "\n[pre](p.md)\n# A\n[x](a%20b.md#c 'title') ![i](<i j.png>) [ref][r] [r]\n`[no](code.md) [no][no]` m[i][j] \\[no][no] [^ok]\n" +
		"[text\nmore][gone] [gone2][] [^lost] <img\nsrc=\"h.png\">\n\n```\n[no](fence.md)\n```\n<!-- <a href=no> -->\n# B\n[r]: r.md\n\n[^ok]: See [n](note.md).\n"
	for selector, want := range map[string]string{
		":own": "[{p.md  2}]",
		"a": "[{a%20b.md#c  4} {i j.png  4} {r.md  4} {r.md  4} { the reference [gone] has no definition 7} { the reference [gone2] has no definition 7}" +
			" { the footnote [^lost] has no definition 7} {h.png  7}]",
		"b":  "[{note.md  17}]",
		"L4": "[{a%20b.md#c  4} {i j.png  4} {r.md  4} {r.md  4}]",
	} {
		d, r := find(t, "a.md", file, selector)
		if links, err := d.Links(r); err != nil || fmt.Sprint(links) != want {
			t.Errorf("#%s has %v, %v\nwant %s", selector, links, err, want)
		}
	}
}
