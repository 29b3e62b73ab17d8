package region

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// file returns a workbook with the cells of some areas, moved so that origin begins at A1.
func (w *workbook) file(areas []area, origin area) ([]byte, error) {
	const main, types = "http://schemas.openxmlformats.org/spreadsheetml/2006/main", "application/vnd.openxmlformats-officedocument.spreadsheetml."
	book := &officePart{name: "xl/workbook.xml", contentType: types + "sheet.main+xml"}
	given := []*officePart{book}
	add := func(kind, name string, data []byte) string {
		book.relations = append(book.relations, relation{id: relationID(len(book.relations)), kind: relationshipTypes + "/" + kind, target: name})
		given = append(given, &officePart{name: name, contentType: types + kind + "+xml", data: func() []byte { return data }})
		return relationID(len(book.relations) - 1)
	}
	list, formats := tag("sheets"), []string{""}
	var sheets []*sheet
	for _, a := range areas {
		if !slices.Contains(sheets, a.sheet) {
			sheets = append(sheets, a.sheet)
		}
	}
	if len(sheets) == 0 {
		sheets = []*sheet{{name: "Sheet1"}}
	}
	for i, s := range sheets {
		var cells []cell
		for _, a := range areas {
			if a.sheet == s {
				w.cells(a, func(c cell) { cells = append(cells, c) })
			}
		}
		slices.SortStableFunc(cells, func(a, b cell) int { return (a.row-b.row)*maxColumns + a.column - b.column })
		cells = slices.Compact(cells)
		data := []byte(xmlDeclaration + `<worksheet xmlns="` + main + `"><sheetData>`)
		for len(cells) > 0 {
			row := tag("row", "r", strconv.Itoa(cells[0].row-origin.top+1))
			for number := cells[0].row; len(cells) > 0 && cells[0].row == number; cells = cells[1:] {
				if !slices.Contains(formats, cells[0].format) {
					formats = append(formats, cells[0].format)
				}
				row.with(cells[0].element(origin, slices.Index(formats, cells[0].format)))
			}
			data = row.appendMarkup(data, false)
		}
		name := s.name
		if origin.sheet != nil {
			name = "Sheet1"
		}
		id := add("worksheet", fmt.Sprintf("xl/worksheets/sheet%d.xml", i), append(data, "</sheetData></worksheet>"...))
		list.with(tag("sheet", "name", name, "sheetId", strconv.Itoa(i+1), "r:id", id))
	}
	add("styles", "xl/styles.xml", xmlFile(styleSheet(main, formats)))
	root := tag("workbook", "xmlns", main, "xmlns:r", relationshipTypes).with(tag("workbookPr", "date1904", strconv.FormatBool(w.from1904)), list)
	book.data = func() []byte { return xmlFile(root) }
	return w.archive.gather(given...).file()
}

func (c cell) element(origin area, style int) *element {
	name := cellName(c.column-origin.left, c.row-origin.top)
	e := tag("c", "r", name, "s", strconv.Itoa(style))
	if inner, isArray := strings.CutPrefix(c.formula, "{"); isArray {
		e.with(tag("f", "t", "array", "ref", name).withText(strings.TrimSuffix(inner, "}")))
	} else if c.formula != "" {
		e.with(tag("f").withText(c.formula))
	}
	var value strings.Builder
	for i, r := range c.value {
		if r < ' ' && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff || r == '_' && strings.HasPrefix(c.value[i:], "_x") {
			fmt.Fprintf(&value, "_x%04X_", r)
		} else {
			value.WriteRune(r)
		}
	}
	switch {
	case c.kind == 0:
		return e
	case c.kind == 's' && c.formula == "":
		e.set("t", "inlineStr")
		return e.with(tag("is").with(tag("t", "xml:space", "preserve").withText(value.String())))
	case c.kind == 's':
		e.set("t", "str")
	default:
		e.set("t", string(rune(c.kind)))
	}
	return e.with(tag("v").withText(value.String()))
}

// styleSheet returns the least that gives each number format a style.
func styleSheet(namespace string, formats []string) *element {
	const firstCustom = 163
	codes, styles := tag("numFmts"), tag("cellXfs").with(tag("xf", "numFmtId", "0"))
	for i := 1; i < len(formats); i++ {
		id := strconv.Itoa(firstCustom + i)
		codes.with(tag("numFmt", "numFmtId", id, "formatCode", formats[i]))
		styles.with(tag("xf", "numFmtId", id, "applyNumberFormat", "1"))
	}
	fill := func(pattern string) *element { return tag("fill").with(tag("patternFill", "patternType", pattern)) }
	return tag("styleSheet", "xmlns", namespace).with(codes, tag("fonts").with(tag("font")), tag("fills").with(fill("none"), fill("gray125")), tag("borders").with(tag("border")),
		tag("cellStyleXfs").with(tag("xf")), styles, tag("cellStyles").with(tag("cellStyle", "name", "Normal", "xfId", "0", "builtinId", "0")))
}

// harmWorkbook puts other values in the cells of the target, in place of any formulas.
func harmWorkbook(t target) []harm {
	w := t.outline.(*workbook)
	return w.archive.officeHarms(func(change func(string) string) map[string]*element {
		spoiled := map[string]*element{}
		for _, s := range w.sheets {
			root, err := w.archive.tree(s.part, nil)
			if err != nil {
				continue
			}
			others := map[string]*element{}
			w.cells(s.whole(), func(c cell) {
				if holds(t.node.where().spans, s.offset(c.column, c.row)) {
					if c.value, c.formula = change(c.value), ""; c.kind != 'n' || c.value == "" {
						c.kind = 's'
					}
					others[cellName(c.column, c.row)] = c.element(area{}, 0)
				}
			})
			for e := range root.named("c") {
				if other := others[e.attr("r")]; other != nil {
					e.set("t", other.attr("t"))
					e.kids, spoiled[s.part] = other.clone(func(kid *element) {
						if kid.isTag() {
							kid.name = e.sibling(kid.name)
						}
					}).kids, root
				}
			}
		}
		return spoiled
	})
}
