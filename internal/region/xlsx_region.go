package region

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"revalidate/depgraph"
)

// offset numbers a workbook's cells sheet by sheet and column by column. The column after the last stands for a sheet's charts and comments.
func (s *sheet) offset(column, row int) int { return 1 + (s.index*(maxColumns+1)+column)*maxRows + row }

func (a area) spans() (spans []depgraph.Span) {
	for column := a.left; column < a.right; column++ {
		start, end := a.sheet.offset(column, a.top), a.sheet.offset(column, a.bottom)
		if n := len(spans); n > 0 && spans[n-1].End == start {
			spans[n-1].End = end
		} else {
			spans = append(spans, span(start, end))
		}
	}
	return spans
}

func (w *workbook) outline(names string) {
	w.everything = sync.OnceValue(func() depgraph.Digest {
		sums := []depgraph.Digest{depgraph.SumFields(names)}
		for _, s := range w.sheets {
			sums = append(sums, w.sum(s.whole(), true), w.archive.gather(s.rest).digest())
		}
		return sumOf("workbook", sums...)
	})
	var sheets []node
	for _, s := range w.sheets {
		sheets = append(sheets, w.sheetRegion(s.name, s))
	}
	var rest *made
	if names != "" {
		rest = &made{
			sum: func() depgraph.Digest { return depgraph.SumFields("names", names) }, asText: func() []byte { return []byte(names) },
			asPart: func() ([]byte, error) { return w.file(nil, area{}) },
		}
	}
	root := joined(span(0, (&sheet{index: len(w.sheets)}).offset(0, 0)), sheets, rest)
	if rest != nil {
		rest.spans = []depgraph.Span{span(0, 1)}
	}
	w.openOutline = &openOutline{newNamedOutline(root, strings.ToLower, "the workbook has no sheets"), func(selector string) (*made, string) {
		if s := w.sheet(selector); s != nil {
			return w.sheetRegion(selector, s), ""
		}
		a, hint := w.areaNamed(selector)
		switch {
		case a.sheet == nil:
			return nil, hint
		case a.right-a.left == 1 && a.bottom-a.top == 1:
			return w.region(spanned(selector, "cell", a.spans()...), a, nil), ""
		}
		return w.region(spanned(selector, "range", a.spans()...), a, nil), ""
	}}
}

// areaNamed reads "Sheet1!A1:C9", or a name that is defined so.
func (w *workbook) areaNamed(selector string) (a area, hint string) {
	if defined := w.names[strings.ToLower(selector)]; len(defined) == 1 {
		selector = defined[0]
	}
	cut := strings.LastIndexByte(selector, '!')
	if cut < 0 || len(w.sheets) == 0 {
		return area{}, ""
	}
	s := w.sheet(selector[:cut])
	if s == nil {
		var names []string
		for _, s := range w.sheets {
			names = append(names, s.name)
		}
		return area{}, "there is no such sheet, only " + brief(strings.Join(names, ", "))
	}
	if a, ok := parseArea(s, selector[cut+1:]); ok {
		return a, ""
	}
	return area{}, fmt.Sprintf("cells are written as #%s!B2 or #%[1]s!A1:C9", s.name)
}

func (w *workbook) sheetRegion(selector string, s *sheet) *made {
	used, rest := area{s, 0, max(s.width, 1), 0, 1}, w.archive.gather(s.rest)
	if len(s.rows) > 0 {
		used.bottom = s.rows[len(s.rows)-1].number + 1
	}
	at := spanned(selector, "sheet", used.spans()...)
	if len(rest.parts) > 1 {
		at.spans = append(at.spans, span(s.offset(maxColumns, 0), s.offset(maxColumns, 1)))
	}
	var plotted []string
	for _, p := range rest.parts {
		plotted = append(plotted, p.formulas...)
	}
	r := w.region(at, s.whole(), plotted)
	cells := r.sum
	r.sum = func() depgraph.Digest { return sumOf("sheet", cells(), rest.digest(), depgraph.Sum(s.layout)) }
	return r
}

func (w *workbook) region(at place, a area, plotted []string) *made {
	// A range of plain values can move. One with formulas cannot, since they say where they stand.
	sources := sync.OnceValues(func() (areas []area, anchored bool) {
		w.cells(a, func(c cell) { anchored = anchored || c.formula != "" })
		if !anchored && len(plotted) == 0 {
			return []area{a}, false
		}
		areas, known := w.precedents(a, plotted)
		if !known {
			return nil, true
		}
		return append([]area{a}, areas...), true
	})
	return &made{
		place: at,
		sum: func() depgraph.Digest {
			areas, anchored := sources()
			sums := []depgraph.Digest{w.sum(a, anchored)}
			if areas == nil {
				return sumOf(at.kind+" of all", sums[0], w.everything())
			}
			for _, source := range areas[1:] {
				sums = append(sums, w.sum(source, true))
			}
			return sumOf(at.kind, sums...)
		},
		asText: func() []byte { return w.text(a) },
		asPart: func() ([]byte, error) {
			areas, anchored := sources()
			if !anchored {
				return w.file(areas, a)
			}
			if areas == nil {
				for _, s := range w.sheets {
					areas = append(areas, s.whole())
				}
			}
			return w.file(areas, area{})
		},
	}
}

// sum digests the cells of an area, by their places within it.
func (w *workbook) sum(a area, anchored bool) depgraph.Digest {
	h := xxh3.New()
	fields := fmt.Appendf(nil, "%d %d %t;", a.right-a.left, a.bottom-a.top, w.from1904)
	if anchored {
		fields = fmt.Appendf(fields, "%q %d %d;", a.sheet.name, a.left, a.top)
	}
	_, _ = h.Write(fields)
	w.cells(a, func(c cell) {
		fields = append(strconv.AppendInt(fields[:0], int64((c.row-a.top)*maxColumns+c.column-a.left), 10), ' ', c.kind)
		fields = appendField(appendField(appendField(fields, c.value), c.formula), c.format)
		_, _ = h.Write(fields)
	})
	return h.Sum128().Bytes()
}

// text has a line for each row that holds anything, with tabs between the cells.
func (w *workbook) text(a area) (out []byte) {
	const widestGap = 256
	row, column := -1, a.left
	w.cells(a, func(c cell) {
		if c.row != row && row >= 0 {
			out, column = append(out, '\n'), a.left
		}
		out = append(append(out, bytes.Repeat([]byte("\t"), min(c.column-column, widestGap))...), w.shown(c)...)
		row, column = c.row, c.column
	})
	return out
}
