package region

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"revalidate/depgraph"
)

// offset numbers the cells column by column, past the end of the text: a column has no one stretch of bytes.
func (t *csvTable) offset(column, record int) int {
	return t.src.nowhere().End + column*max(len(t.records), 1) + record
}

func fieldAt(fields []string, i int) string {
	if i < len(fields) {
		return fields[i]
	}
	return ""
}

// columns digests them all in one pass.
func (t *csvTable) columns() []node {
	sums := make([]xxh3.Hasher, t.width)
	var scratch []byte
	t.each(t.header, len(t.records), func(record int, fields []string) {
		for i, field := range fields {
			if field != "" {
				scratch = appendField(strconv.AppendInt(scratch[:0], int64(record-t.header), 10), "")
				_, _ = sums[i].Write(appendField(scratch, field))
			}
		}
	})
	columns, uses := make([]node, t.width), map[string]int{}
	for _, name := range t.names {
		uses[strings.TrimSpace(name)]++
	}
	for i := range columns {
		name := strings.TrimSpace(fieldAt(t.names, i))
		if uses[name] > 1 || !addressable(name) || strings.Contains(name, "\n") {
			for name = strconv.Itoa(i + 1); uses[name] > 0; {
				name = "0" + name
			}
		}
		column := t.region("col="+name, "column", csvBlock{i, i + 1, t.header, len(t.records)})
		sum := sumOf(fmt.Sprint("column", t.plain, len(t.records)-t.header), sums[i].Sum128().Bytes())
		column.sum = func() depgraph.Digest { return sum }
		columns[i] = column
	}
	return columns
}

// column finds one by its name, in any case if need be, or, failing that, its number.
func (t *csvTable) column(name string) (index int, hint string) {
	var found, alike []int
	for i, field := range t.names {
		if field = strings.TrimSpace(field); field == name {
			found = append(found, i)
		} else if strings.EqualFold(field, name) {
			alike = append(alike, i)
		}
	}
	if len(found) == 0 {
		found = alike
	}
	if len(found) == 1 {
		return found[0], ""
	} else if len(found) > 1 {
		return -1, fmt.Sprintf("columns %d and %d both have that name; give the number instead", found[0]+1, found[1]+1)
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= t.width {
		return n - 1, ""
	}
	return -1, ""
}

// bounds returns the cells that a selector names, or none and perhaps a hint.
func (t *csvTable) bounds(selector string) (b csvBlock, hint string) {
	kind, rows, _ := strings.Cut(selector, "=")
	b = csvBlock{0, t.width, t.header, len(t.records)}
	if kind == "col" || kind == "cell" {
		name := rows
		if kind == "cell" {
			rows, name, _ = strings.Cut(rows, ",")
		}
		if b.left, hint = t.column(name); b.left < 0 {
			return csvBlock{}, hint
		}
		if b.right = b.left + 1; kind == "col" {
			return b, ""
		}
	} else if kind != "row" || len(t.records) == 0 {
		return csvBlock{}, ""
	}
	count := int(t.records[len(t.records)-1].number)
	from, to, isRange := strings.Cut(rows, "-")
	if !isRange {
		to = from
	} else if to == "*" {
		to = strconv.Itoa(count)
	}
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(to)
	if first < 1 || last < first || last > count {
		return csvBlock{}, fmt.Sprintf("rows are written as #row=2 or #row=2-10, and the file has rows 1 to %d, with its header in row %d", count, t.records[t.header].number)
	}
	find := func(number int) int {
		i, _ := slices.BinarySearchFunc(t.records, number, func(r csvRecord, number int) int { return int(r.number) - number })
		return i
	}
	if b.top, b.bottom = find(first), find(last+1); b.top == b.bottom {
		return csvBlock{}, "there are only empty lines there"
	}
	return b, ""
}

func (t *csvTable) region(selector, kind string, b csvBlock) *made {
	// write gives the block in the plain spelling, from a record on.
	write := func(w *csv.Writer, top, bottom int) {
		t.each(top, bottom, func(_ int, fields []string) {
			row := slices.Clone(fields[min(b.left, len(fields)):min(b.right, len(fields))])
			for kind != "title" && len(row) < min(b.right, max(len(t.names), b.left+1))-b.left {
				row = append(row, "")
			}
			_ = w.Write(row) // a bytes.Buffer takes all
		})
		w.Flush()
	}
	writer := func() (*csv.Writer, *bytes.Buffer) {
		out := &bytes.Buffer{}
		w := csv.NewWriter(out)
		w.Comma = t.plain
		return w, out
	}
	r := &made{place: place{selector: selector, kind: kind, extent: span(int(t.records[b.top].start), int(t.records[b.bottom-1].end))}}
	for column := b.left; column < b.right; column++ {
		r.spans = append(r.spans, span(t.offset(column, b.top), t.offset(column, b.bottom)))
	}
	r.asPart = func() ([]byte, error) {
		w, out := writer()
		if b.top > t.header {
			write(w, t.header, t.header+1)
		}
		write(w, b.top, b.bottom)
		return out.Bytes(), nil
	}
	r.asText = func() []byte {
		w, out := writer()
		top := b.top
		if kind == "column" {
			top++
		}
		if kind == "column" || kind == "cell" {
			t.each(top, b.bottom, func(_ int, fields []string) { out.WriteString(fieldAt(fields, b.left) + "\n") })
		} else {
			write(w, top, b.bottom)
		}
		return out.Bytes()
	}
	r.sum = func() depgraph.Digest { return sumOf(kind, depgraph.Sum(r.part()), depgraph.Sum(r.asText())) }
	return r
}
