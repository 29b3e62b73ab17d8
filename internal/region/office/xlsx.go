package office

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
	"revalidate/internal/wire"
)

const (
	// maxRows and maxColumns are the size of a sheet.
	maxRows, maxColumns = 1 << 20, 1 << 14
	// maxCellBytes limits what is held of a workbook's cells and strings.
	maxCellBytes = 512 << 20
)

// workbook is an xlsx file.
type workbook struct {
	*outline.Named
	archive *archive
	sheets  []*sheet
	strings []string
	// formats has the number format of each cell style.
	formats []string
	// names has the formulas of the defined names, by their names in lower case.
	names map[string][]string
	// from1904 is set if dates are counted from 1904.
	from1904 bool
	// uncomputed is set if the file asks to be recalculated, so that its stored results mean nothing.
	uncomputed bool
	usedBytes  int
	// wholeDigest digests all cells and names.
	wholeDigest func() depgraph.Digest
}

// sheet is a worksheet. To save memory, the cells of each row that has any are packed into one string.
type sheet struct {
	name, part string
	index      int
	rows       []packedRow
	width      int
	// rest is everything but the cells, such as merges, charts and comments. layout lists the hidden rows.
	rest   *officePart
	layout []byte
	// shared has the formulas that are written once for many cells.
	shared  map[string]cell
	lastRow int
}

type packedRow struct {
	number int
	cells  string
}

// cell is an unpacked cell. Its row and column count from 0.
type cell struct {
	row, column int
	// kind is 'n' for a number, 's' for a string, 'b', 'e' or 'd' as in the file, and 0 if there is no value.
	kind           byte
	value, formula string
	format         string
}

func parseXlsx(f outline.File) (outline.Outline, error) {
	return parseArchive(f, "an xlsx workbook", "workbook", divideXlsx)
}

func divideXlsx(a *archive) outline.Outline {
	root, relations := a.root, a.mainRelations
	w := &workbook{archive: a, names: map[string][]string{}, from1904: isTrue(root.Child("workbookPr").Attr("date1904"))}
	w.uncomputed = isTrue(root.Child("calcPr").Attr("fullCalcOnLoad")) || root.Child("calcPr").Attr("calcMode") == "manual"
	a.tree(targetOf(relations, "sharedStrings"), w.addString)
	w.readFormats(a.tree(targetOf(relations, "styles"), nil))
	read := map[string]bool{}
	for e := range root.Child("sheets").Named("sheet") {
		s := &sheet{name: e.Attr("name"), part: relatedBy(relations, e), index: len(w.sheets), shared: map[string]cell{}, layout: []byte(strings.TrimPrefix(e.Attr("state"), "visible"))}
		if s.part == "" || s.name == "" || read[s.part] || w.sheet(s.name) != nil {
			a.failf("the sheet %q is missing from the archive, or is there twice; save the file again", outline.Shorten(s.name))
			return nil
		}
		w.readSheet(s)
		w.sheets, read[s.part] = append(w.sheets, s), true
	}
	var names []string
	for e := range root.Child("definedNames").Named("definedName") {
		name := strings.ToLower(e.Attr("name"))
		w.names[name], names = append(w.names[name], e.Content()), append(names, e.Attr("name")+"\t"+e.Content()+"\t"+e.Attr("localSheetId"))
	}
	slices.Sort(names)
	macros := slices.DeleteFunc(relations, func(r relation) bool { return !r.is("vbaProject") || r.external })
	a.load(macros)
	for _, r := range macros {
		names = append(names, "macros\t"+a.parts[r.target].sum.String())
	}
	w.buildOutline(strings.Join(names, "\n"))
	return w
}

func isTrue(value string) bool { return value == "1" || value == "true" }

// reserve counts memory against [maxCellBytes].
func (w *workbook) reserve(size int) error {
	if w.usedBytes += size + 32; w.usedBytes > maxCellBytes {
		return outline.LimitErrorf(0, "the cells come to more than %d MiB", maxCellBytes>>20)
	}
	return nil
}

// addString consumes the entries of the table of shared strings.
func (w *workbook) addString(e *xmltree.Element) (bool, error) {
	if e.LocalName() != "si" {
		return false, nil
	}
	w.strings = append(w.strings, richText(e))
	return true, w.reserve(len(w.strings[len(w.strings)-1]))
}

// richText returns a string without its formatting and phonetic guides.
func richText(e *xmltree.Element) string {
	var text strings.Builder
	for _, child := range e.Children {
		if child.LocalName() == "t" {
			text.WriteString(child.Content())
		} else if child.LocalName() == "r" {
			text.WriteString(child.Child("t").Content())
		}
	}
	return unescapeCell(text.String())
}

// unescapeCell undoes Excel's escapes, such as _x000D_.
func unescapeCell(text string) string {
	const size = len("_x0000_")
	if !strings.Contains(text, "_x") {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if rest := text[i:]; len(rest) >= size && strings.HasPrefix(rest, "_x") && rest[size-1] == '_' {
			if code, err := strconv.ParseUint(rest[2:size-1], 16, 16); err == nil && (code < 0xd800 || code > 0xdfff) {
				out.WriteRune(rune(code))
				i += size - 1
				continue
			}
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

func (w *workbook) readFormats(styles *xmltree.Element) {
	custom := map[string]string{}
	for e := range styles.Child("numFmts").Named("numFmt") {
		custom[e.Attr("numFmtId")] = e.Attr("formatCode")
	}
	for e := range styles.Child("cellXfs").Named("xf") {
		code := cmp.Or(custom[e.Attr("numFmtId")], builtInFormat(e.Attr("numFmtId")))
		if strings.EqualFold(code, "general") {
			code = ""
		}
		w.formats = append(w.formats, code)
	}
}

// sheet returns the sheet that a name means in a formula, in any case and with or without quotes, or nil.
func (w *workbook) sheet(name string) *sheet {
	if len(name) > 2 && name[0] == '\'' && name[len(name)-1] == '\'' {
		name = strings.ReplaceAll(name[1:len(name)-1], "''", "'")
	}
	if i := slices.IndexFunc(w.sheets, func(s *sheet) bool { return strings.EqualFold(s.name, name) }); i >= 0 {
		return w.sheets[i]
	}
	return nil
}

func (w *workbook) readSheet(s *sheet) {
	a := w.archive
	root := a.tree(s.part, func(e *xmltree.Element) (bool, error) {
		if e.LocalName() != "row" || strings.HasPrefix(e.Name, "xdr:") {
			return false, nil
		}
		return true, w.addRow(s, e)
	})
	// The selection, the page setup and the widths of columns are not content. Hidden columns are.
	root.Children = slices.DeleteFunc(root.Children, func(e *xmltree.Element) bool {
		return outline.InList("sheetData sheetViews sheetPr sheetFormatPr dimension pageMargins pageSetup printOptions", e.LocalName())
	})
	for e := range root.Named("cols") {
		e.Children = slices.DeleteFunc(e.Children, func(column *xmltree.Element) bool { return !isTrue(column.Attr("hidden")) })
	}
	s.rest = a.newPart(s.part, normalized(root), a.relations(s.part), func(r relation) bool { return !r.is("printerSettings") })
	a.load(s.rest.relations)
}

func (w *workbook) addRow(s *sheet, e *xmltree.Element) error {
	number, err := strconv.Atoi(cmp.Or(e.Attr("r"), strconv.Itoa(s.lastRow+1)))
	if err != nil || number <= s.lastRow || number > maxRows {
		return outline.Errorf(0, "row %q is out of order, or past row %d; save the file again", outline.Shorten(e.Attr("r")), maxRows)
	}
	if s.lastRow = number; isTrue(e.Attr("hidden")) {
		s.layout = fmt.Appendf(s.layout, " %d", number)
	}
	var packed wire.Writer
	c := cell{column: -1}
	for _, child := range e.Children {
		if child.LocalName() != "c" {
			continue
		}
		column := c.column + 1
		if ref := child.Attr("r"); ref != "" {
			column = columnIndex(strings.TrimRight(ref, "0123456789"))
		}
		if column <= c.column || column >= maxColumns {
			return outline.Errorf(0, "the cell %q in row %d is out of order; save the file again", outline.Shorten(child.Attr("r")), number)
		}
		c = cell{row: number - 1, column: column}
		sharedString, err := w.readCell(s, &c, child)
		if err != nil {
			return err
		}
		if c.kind != 0 || c.formula != "" {
			style, _ := strconv.Atoi(child.Attr("s")) // A cell without a style has style 0.
			packed.Int(column)
			packed.Byte(c.kind)
			packed.Int(max(style, 0))
			packed.Int(sharedString)
			packed.String(c.value)
			packed.String(c.formula)
			s.width = max(s.width, column+1)
		}
		if len(packed) > maxCellBytes {
			break
		}
	}
	if len(packed) > 0 {
		s.rows = append(s.rows, packedRow{number - 1, string(packed)})
	}
	return w.reserve(len(packed))
}

// readCell fills in a cell's content. It returns the number, from 1, of the shared string that is its value, or 0.
func (w *workbook) readCell(s *sheet, c *cell, e *xmltree.Element) (sharedString int, err error) {
	if f := e.Child("f"); f != nil {
		switch c.formula = f.Content(); {
		case f.Attr("t") == "shared" && c.formula == "":
			first := s.shared[f.Attr("si")]
			c.formula = shiftFormula(first.formula, c.row-first.row, c.column-first.column)
		case f.Attr("t") == "shared":
			s.shared[f.Attr("si")] = *c
		case f.Attr("t") == "array":
			c.formula = "{" + c.formula + "}"
		}
	}
	switch value, kind := e.Child("v").Content(), cmp.Or(e.Attr("t"), "n"); {
	case kind == "inlineStr" && e.Child("is") != nil:
		c.kind, c.value = 's', richText(e.Child("is"))
	case kind == "str" && e.Child("v") != nil:
		c.kind, c.value = 's', unescapeCell(value)
	case value == "":
	case kind == "s":
		index, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || index < 0 || index >= len(w.strings) {
			return 0, outline.Errorf(0, "the cell %s names a shared string that is not there; save the file again", cellName(c.column, c.row))
		}
		c.kind = 's'
		w.usedBytes += len(w.strings[index]) // Each use is repeated in the text of a region.
		return index + 1, nil
	default:
		c.kind, c.value = kind[0], value
		if number, err := strconv.ParseFloat(value, 64); err == nil && kind == "n" && !outline.IsDigits(value) {
			c.value = strconv.FormatFloat(number, 'g', -1, 64)
			if plain := strconv.FormatFloat(number, 'f', -1, 64); len(plain) <= 24 {
				c.value = plain
			}
		}
	}
	return 0, nil
}

// cells calls visit with the cells of an area that are not empty, row by row.
func (w *workbook) cells(in area, visit func(cell)) {
	rows := in.sheet.rows
	first, _ := slices.BinarySearchFunc(rows, in.top, func(r packedRow, top int) int { return r.number - top })
	for _, row := range rows[first:] {
		if row.number >= in.bottom {
			return
		}
		for r := wire.NewReader(row.cells); r.More(); {
			c := cell{row: row.number, column: r.Int(), kind: r.Byte()}
			style, sharedString := r.Int(), r.Int()
			if c.value, c.formula = r.String(), r.String(); sharedString > 0 {
				c.value = w.strings[sharedString-1]
			}
			if style < len(w.formats) && c.kind != 's' {
				c.format = w.formats[style]
			}
			if in.left <= c.column && c.column < in.right {
				visit(c)
			}
		}
	}
}
