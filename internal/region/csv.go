package region

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxColumns is as many as a spreadsheet has.
const maxColumns = 1 << 14

// csvTable is delimited text. It keeps where its records lie, and reads their fields again when asked.
type csvTable struct {
	src *source
	// text is the source's, with lone carriage returns as line ends.
	text []byte
	// comma is the file's delimiter, and plain the one that its extension stands for.
	comma, plain rune
	lazy         bool
	records      []csvRecord
	// header indexes records, and names has its fields.
	header int
	names  []string
	width  int
}

// csvRecord is a row with its number in a spreadsheet, which counts empty lines too.
type csvRecord struct{ start, end, number int32 }

func csvFormat(plain rune) format {
	return format{codePages: true, links: ToRegions, damage: damager{harms: harmCSV}, parse: func(f file) (outline, error) {
		if signatureOf(f.data) != "" {
			return nil, misnamed(f.data, "delimited text")
		}
		return fromText(func(src *source) (outline, error) { return parseCSV(src, plain) })(f)
	}}
}

type csvOutline struct {
	*openOutline
	table *csvTable
}

// csvBlock is some columns of some records. The ends are exclusive.
type csvBlock struct{ left, right, top, bottom int }

func parseCSV(src *source, plain rune) (outline, error) {
	t := &csvTable{src: src, text: src.text, plain: plain}
	if i := bytes.IndexByte(t.text, 0); i >= 0 {
		return nil, &SyntaxError{src.line(i), "it holds a zero byte, so it is not delimited text; export it again"}
	}
	if err := checkLines(src); err != nil {
		return nil, err
	}
	if bytes.IndexByte(bytes.TrimSpace(t.text), '\n') < 0 {
		t.text = bytes.ReplaceAll(t.text, []byte("\r"), []byte("\n"))
	}
	start := t.chooseDelimiter()
	err := t.index(start)
	if errors.Is(err, csv.ErrBareQuote) { // as in: 5" disk
		t.lazy = true
		err = t.index(start)
	}
	if wrong, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, &SyntaxError{wrong.StartLine + src.line(start) - 1, `a quoted field is cut short, or goes on after its closing quote; write a quote inside one as ""`}
	} else if err != nil {
		return nil, err
	}
	t.findHeader()

	var rest *made
	if t.header > 0 {
		rest = t.region("", "title", csvBlock{0, t.width, 0, t.header})
	}
	root := joined(span(t.offset(0, 0), t.offset(max(t.width, 1), 0)), t.columns(), rest)
	if root.extent = src.whole(); rest != nil {
		rest.extent = span(0, int(t.records[t.header-1].end))
	}
	return &csvOutline{table: t, openOutline: &openOutline{newNamedOutline(root, strings.ToLower, "the file has no rows"), func(selector string) (*made, string) {
		b, hint := t.bounds(selector)
		if b == (csvBlock{}) {
			return nil, hint
		}
		kind, _, _ := strings.Cut(selector, "=")
		return t.region(selector, map[string]string{"col": "column", "row": "rows", "cell": "cell"}[kind], b), ""
	}}}, nil
}

func checkLines(src *source) error {
	if max(bytes.Count(src.text, []byte("\n")), bytes.Count(src.text, []byte("\r"))) > maxValues {
		return beyondLimit("the file has more than %d million lines", maxValues/1_000_000)
	}
	return nil
}

func (t *csvTable) reader(text []byte) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = t.comma, -1, t.lazy, true
	return r
}

// sampleRecords is how many records decide on the delimiter and the header.
const sampleRecords = 50

// chooseDelimiter takes the one that Excel's "sep=" line names, or else that which cuts most records alike. It returns where the records begin.
func (t *csvTable) chooseDelimiter() (start int) {
	const delimiters = "\t;,|"
	if line, _, _ := bytes.Cut(t.text, []byte("\n")); len(line) == 5 && bytes.HasPrefix(line, []byte("sep=")) && bytes.ContainsAny(line[4:], delimiters) {
		t.comma = rune(line[4])
		return min(6, len(t.text))
	}
	best, bestScore := t.plain, 0
	for _, t.comma = range delimiters {
		r := t.reader(t.text[:min(len(t.text), 1<<20)])
		counts := map[int]int{}
		for range sampleRecords {
			if fields, err := r.Read(); err == nil || errors.Is(err, csv.ErrBareQuote) {
				counts[len(fields)]++
			}
		}
		for width, count := range counts {
			// A list in a field may recur in every row, so the wider cut wins a tie. One-field rows vote against.
			if score := count*maxColumns + min(width, maxColumns-1); width > 1 && score > bestScore && (t.comma == t.plain || count > counts[1]/4) {
				best, bestScore = t.comma, score
			}
		}
	}
	t.comma = best
	return 0
}

func (t *csvTable) index(start int) error {
	r := t.reader(t.text[start:])
	t.records, t.width = nil, 0
	filled, number := 0, 0
	for at := start; ; {
		fields, err := r.Read()
		if errors.Is(err, io.EOF) {
			t.records = t.records[:filled]
			return nil
		} else if err != nil {
			return err
		}
		end := start + int(r.InputOffset())
		for number++; t.text[at] == '\n'; at++ {
			number++
		}
		t.records, at = append(t.records, csvRecord{int32(at), int32(end), int32(number)}), end
		if n := len(withoutEmptyEnd(fields)); n > maxColumns {
			return &SyntaxError{t.src.line(end - 1), fmt.Sprintf("more than %d columns", maxColumns) + wholeFileAdvice}
		} else if n > 0 {
			filled, t.width = len(t.records), max(t.width, n)
		}
	}
}

func withoutEmptyEnd(fields []string) []string {
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

// each calls visit with the fields of some records, less any empty ones at the end. They are valid only during the call.
func (t *csvTable) each(top, bottom int, visit func(record int, fields []string)) {
	if top >= bottom {
		return
	}
	r := t.reader(t.text[t.records[top].start:t.records[bottom-1].end])
	for i := top; i < bottom; i++ {
		fields, _ := r.Read() // it has been read before
		visit(i, withoutEmptyEnd(fields))
	}
}

// findHeader passes over a title and notes: rows that fill no more than half of the table's width.
func (t *csvTable) findHeader() {
	var widths []int
	t.each(0, min(len(t.records), sampleRecords), func(_ int, fields []string) { widths = append(widths, len(fields)) })
	if len(widths) == 0 {
		return
	}
	usual := slices.Sorted(slices.Values(widths))[len(widths)*3/4]
	t.header = max(0, slices.IndexFunc(widths, func(width int) bool { return 2*width > usual }))
	t.each(t.header, t.header+1, func(_ int, fields []string) { t.names = slices.Clone(fields) })
}
