package region

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"revalidate/internal/wire"
)

func (w *workbook) readSheet(s *sheet) error {
	a := w.archive
	root, err := a.tree(s.part, func(e *element) (bool, error) {
		if e.local() != "row" || strings.HasPrefix(e.name, "xdr:") {
			return false, nil
		}
		return true, w.addRow(s, e)
	})
	if err != nil {
		return err
	}
	relations, err := a.relations(s.part)
	if err != nil {
		return err
	}
	// Which cell is selected, and how wide a column is, say nothing.
	root.kids = slices.DeleteFunc(root.kids, func(e *element) bool {
		return among("sheetData sheetViews sheetPr sheetFormatPr dimension pageMargins pageSetup printOptions", e.local())
	})
	for e := range root.named("cols") {
		e.kids = slices.DeleteFunc(e.kids, func(column *element) bool { return !among("1 true", column.attr("hidden")) })
	}
	steady(root, map[string]string{})
	s.rest = a.partOf(s.part, root, relations, func(r relation) bool { return !r.is("printerSettings") })
	return a.load(s.rest.relations)
}

func (w *workbook) addRow(s *sheet, e *element) error {
	number, err := strconv.Atoi(cmp.Or(e.attr("r"), strconv.Itoa(s.last+1)))
	if err != nil || number <= s.last || number > maxRows {
		return faultf("row %q is out of order, or past row %d; save the file again", brief(e.attr("r")), maxRows)
	}
	if s.last = number; among("1 true", e.attr("hidden")) {
		s.layout = fmt.Appendf(s.layout, " %d", number)
	}
	var packed wire.Writer
	c := cell{row: number - 1, column: -1}
	for _, kid := range e.kids {
		if kid.local() != "c" {
			continue
		}
		column := c.column + 1
		if ref := kid.attr("r"); ref != "" {
			column = columnIndex(strings.TrimRight(ref, "0123456789"))
		}
		if column <= c.column || column >= maxColumns {
			return faultf("the cell %q in row %d is out of order; save the file again", brief(kid.attr("r")), number)
		}
		c = cell{row: number - 1, column: column}
		sharedString, err := w.readCell(s, &c, kid)
		if err != nil {
			return err
		}
		if c.kind != 0 || c.formula != "" {
			style, _ := strconv.Atoi(kid.attr("s")) // a cell without one has the first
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
	return w.hold(len(packed))
}

// readCell fills in a cell's content. It returns the number, from 1, of the shared string that is its value, or 0.
func (w *workbook) readCell(s *sheet, c *cell, e *element) (sharedString int, err error) {
	if f := e.child("f"); f != nil {
		switch c.formula = f.content(); {
		case f.attr("t") == "shared" && c.formula == "":
			first := s.shared[f.attr("si")]
			c.formula = shiftFormula(first.formula, c.row-first.row, c.column-first.column)
		case f.attr("t") == "shared":
			s.shared[f.attr("si")] = *c
		case f.attr("t") == "array":
			c.formula = "{" + c.formula + "}"
		}
	}
	switch value, kind := e.child("v").content(), cmp.Or(e.attr("t"), "n"); {
	case kind == "inlineStr" && e.child("is") != nil:
		c.kind, c.value = 's', richText(e.child("is"))
	case kind == "str" && e.child("v") != nil:
		c.kind, c.value = 's', unescapeCell(value)
	case value == "":
	case kind == "s":
		index, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || index < 0 || index >= len(w.strings) {
			return 0, faultf("the cell %s names a shared string that is not there; save the file again", cellName(c.column, c.row))
		}
		c.kind = 's'
		w.held += len(w.strings[index]) // each use is in the text of a region
		return index + 1, nil
	default:
		c.kind, c.value = kind[0], value
		if number, err := strconv.ParseFloat(value, 64); err == nil && kind == "n" && !isDigits(value) {
			c.value = strconv.FormatFloat(number, 'g', -1, 64)
			if plain := strconv.FormatFloat(number, 'f', -1, 64); len(plain) <= 24 {
				c.value = plain
			}
		}
	}
	return 0, nil
}

// cells calls visit with those in an area, row by row.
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
