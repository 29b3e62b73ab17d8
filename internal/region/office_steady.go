package region

import (
	"slices"
	"strconv"
	"strings"
)

// steadyTree returns a part's XML less what programs write afresh at each save.
func (a *archive) steadyTree(name string) (*element, error) {
	root, err := a.tree(name, nil)
	if err == nil {
		steady(root, map[string]string{})
	}
	return root, err
}

// steady drops the traces of editing, and numbers in order what is numbered at random.
func steady(e *element, axes map[string]string) {
	e.attrs = slices.DeleteFunc(e.attrs, func(a attribute) bool {
		name := localName(a.name)
		return strings.HasPrefix(name, "rsid") || among("paraId textId anchorId editId durableId uid dirty err smtClean", name) || a.name == "xml:space"
	})
	e.kids = slices.DeleteFunc(e.kids, func(kid *element) bool {
		return kid.name == textNode && len(e.kids) > 1 && strings.TrimSpace(kid.text) == "" ||
			among("proofErr lastRenderedPageBreak rsid rsids nsid tmpl latentStyles", kid.local()) || kid.attr("name") == "_GoBack" || kid.local() == "bookmarkEnd" ||
			kid.local() == "ext" && (kid.child("creationId") != nil || kid.child("modId") != nil || kid.child("uniqueId") != nil)
	})
	switch e.local() {
	case "axId", "crossAx":
		if axes[e.attr("val")] == "" {
			axes[e.attr("val")] = strconv.Itoa(len(axes) + 1)
		}
		e.change("val", axes[e.attr("val")])
	case "fld":
		e.change("id", "{00000000-0000-0000-0000-000000000000}")
		if t := e.child("t"); t != nil && (e.attr("type") == "slidenum" || strings.HasPrefix(e.attr("type"), "datetime")) {
			t.kids = nil
		}
	}
	kids := e.kids
	e.kids = kids[:0]
	for _, kid := range kids {
		steady(kid, axes)
		if n := len(e.kids); (kid.local() != "extLst" || len(kid.kids) > 0) && (n == 0 || !joinRuns(e.kids[n-1], kid)) {
			e.kids = append(e.kids, kid)
		}
	}
	if among("w:t w:instrText w:delText", e.name) {
		e.set("xml:space", "preserve")
	}
}

// joinRuns moves the text of a run to the one before it if both look the same. Editors split runs at will.
func joinRuns(first, second *element) bool {
	look := func(run *element) (string, bool) {
		n := len(run.kids)
		if run.local() != "r" || n == 0 || n > 2 || run.kids[n-1].local() != "t" || n == 2 && run.kids[0].local() != "rPr" {
			return "", false
		}
		if n == 1 || len(run.kids[0].kids)+len(run.kids[0].attrs) == 0 {
			return "", true
		}
		return string(run.kids[0].appendMarkup(nil, false)), true
	}
	a, plain := look(first)
	if !plain {
		return false
	}
	b, plain := look(second)
	if plain && a == b {
		first.child("t").with(second.child("t").kids...)
	}
	return plain && a == b
}
