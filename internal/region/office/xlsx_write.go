package office

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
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
	list, formats := xmltree.New("sheets"), []string{""}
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
			row := xmltree.New("row", "r", strconv.Itoa(cells[0].row-origin.top+1))
			for number := cells[0].row; len(cells) > 0 && cells[0].row == number; cells = cells[1:] {
				if !slices.Contains(formats, cells[0].format) {
					formats = append(formats, cells[0].format)
				}
				row.Append(cells[0].element(origin, slices.Index(formats, cells[0].format)))
			}
			data = row.AppendMarkup(data, false)
		}
		name := s.name
		if origin.sheet != nil {
			name = "Sheet1"
		}
		id := add("worksheet", fmt.Sprintf("xl/worksheets/sheet%d.xml", i), append(data, "</sheetData></worksheet>"...))
		list.Append(xmltree.New("sheet", "name", name, "sheetId", strconv.Itoa(i+1), "r:id", id))
	}
	add("styles", "xl/styles.xml", styleSheet(main, formats))
	root := xmltree.New("workbook", "xmlns", main, "xmlns:r", relationshipTypes).Append(xmltree.New("workbookPr", "date1904", strconv.FormatBool(w.from1904)), list)
	book.data = func() []byte { return xmlFile(root) }
	return w.archive.reachable(given...).file()
}

func (c cell) element(origin area, style int) *xmltree.Element {
	name := cellName(c.column-origin.left, c.row-origin.top)
	e := xmltree.New("c", "r", name, "s", strconv.Itoa(style))
	if inner, isArray := strings.CutPrefix(c.formula, "{"); isArray {
		e.Append(xmltree.New("f", "t", "array", "ref", name).AppendText(strings.TrimSuffix(inner, "}")))
	} else if c.formula != "" {
		e.Append(xmltree.New("f").AppendText(c.formula))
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
		e.Set("t", "inlineStr")
		return e.Append(xmltree.New("is").Append(xmltree.New("t", "xml:space", "preserve").AppendText(value.String())))
	case c.kind == 's':
		e.Set("t", "str")
	default:
		e.Set("t", string(rune(c.kind)))
	}
	return e.Append(xmltree.New("v").AppendText(value.String()))
}

// styleSheet returns a minimal style sheet with one style for each number format.
func styleSheet(namespace string, formats []string) []byte {
	const firstCustom = 163
	codes, styles := xmltree.New("numFmts"), xmltree.New("cellXfs").Append(xmltree.New("xf", "numFmtId", "0"))
	for i := 1; i < len(formats); i++ {
		id := strconv.Itoa(firstCustom + i)
		codes.Append(xmltree.New("numFmt", "numFmtId", id, "formatCode", formats[i]))
		styles.Append(xmltree.New("xf", "numFmtId", id, "applyNumberFormat", "1"))
	}
	return fmt.Appendf([]byte(xmlDeclaration), `<styleSheet xmlns="%s">%s<fonts><font/></fonts>`+
		`<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>%s<cellStyles><cellStyle builtinId="0" name="Normal" xfId="0"/></cellStyles></styleSheet>`,
		namespace, codes.AppendMarkup(nil, false), styles.AppendMarkup(nil, false))
}

// damageXlsx puts other values in the cells of the target, and removes their formulas.
func damageXlsx(t outline.Target) []outline.Damage {
	w := t.Outline.(*workbook)
	return w.archive.damages(func(change func(string) string) map[string]*xmltree.Element {
		changed := map[string]*xmltree.Element{}
		for _, s := range w.sheets {
			trial := *w.archive // A sheet may be too large to read whole, and that failure must not spread.
			root, others := trial.tree(s.part, nil), map[string]*xmltree.Element{}
			w.cells(s.whole(), func(c cell) {
				if outline.Contains(t.Node.Where().Spans, s.offset(c.column, c.row)) {
					if c.value, c.formula = change(c.value), ""; c.kind != 'n' || c.value == "" {
						c.kind = 's'
					}
					others[cellName(c.column, c.row)] = c.element(area{}, 0)
				}
			})
			for e := range root.Named("c") {
				if other := others[e.Attr("r")]; other != nil {
					e.Set("t", other.Attr("t"))
					e.Children, changed[s.part] = other.Clone(func(child *xmltree.Element) {
						if child.IsTag() {
							child.Name = e.Prefixed(child.Name)
						}
					}).Children, root
				}
			}
		}
		return changed
	})
}
