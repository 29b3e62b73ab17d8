package region

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
)

// harmCSV changes the cells of the target, and spares the header, by which columns are found.
func harmCSV(t target) []harm {
	o := t.outline.(*csvOutline)
	if _, isText := t.node.(*passage); isText {
		return harmProse(t)
	}
	table := o.table
	b, _ := table.bounds(t.node.where().selector)
	if t.node.where().selector == "" {
		b = csvBlock{0, table.width, 0, len(table.records)}
	}
	var harms []harm
	for what, change := range map[string]func(string) string{"cells changed": otherCell, "cells replaced by a word": func(string) string { return "damaged" }} {
		h := harm{what: what}
		table.each(b.top, b.bottom, func(record int, fields []string) {
			row := slices.Clone(fields)
			for i := b.left; i < min(b.right, len(row)) && record != table.header; i++ {
				row[i] = change(row[i])
			}
			var out strings.Builder
			w := csv.NewWriter(&out)
			w.Comma = table.comma
			if _ = w.WriteAll([][]string{row}); !slices.Equal(row, fields) { // a strings.Builder takes all
				h.edits = append(h.edits, splice{span(int(table.records[record].start), int(table.records[record].end)), out.String()})
			}
		})
		harms = append(harms, h)
	}
	slices.SortFunc(harms, func(a, b harm) int { return strings.Compare(a.what, b.what) })
	return harms
}

// otherCell returns another value of the same look.
func otherCell(value string) string {
	if _, err := strconv.ParseFloat(value, 64); err == nil && !strings.ContainsAny(value, "eEnN") {
		return otherDigits(value)
	}
	return garble(value)
}
