package office

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"revalidate/internal/region/outline"
)

// area is a rectangle of a sheet. Its ends are exclusive.
type area struct {
	sheet                    *sheet
	left, right, top, bottom int
}

func (s *sheet) whole() area { return area{s, 0, maxColumns, 0, maxRows} }

func (a area) contains(b area) bool {
	return a.sheet == b.sheet && a.left <= b.left && b.right <= a.right && a.top <= b.top && b.bottom <= a.bottom
}

// columnIndex reads letters such as "AB". It returns -1 for anything else.
func columnIndex(letters string) int {
	index := 0
	for _, c := range []byte(letters) {
		if c &^= 'a' - 'A'; c < 'A' || c > 'Z' || len(letters) > 3 {
			return -1
		}
		index = index*26 + int(c-'A') + 1
	}
	return index - 1
}

func columnName(index int) (letters string) {
	for index++; index > 0; index = (index - 1) / 26 {
		letters = string(rune('A'+(index-1)%26)) + letters
	}
	return letters
}

func cellName(column, row int) string { return columnName(column) + strconv.Itoa(row+1) }

// parseArea reads "B2", "A1:C9", "B:C" or "2:5", with or without dollar signs.
func parseArea(s *sheet, text string) (area, bool) {
	from, to, isRange := strings.Cut(strings.ReplaceAll(text, "$", ""), ":")
	if !isRange {
		to = from
	}
	corner := func(name string) (column, row int, ok bool) {
		letters := strings.TrimRight(name, "0123456789")
		column = columnIndex(letters)
		row, _ = strconv.Atoi(name[len(letters):])
		return column, row - 1, name != "" && (letters == "" || column >= 0 && column < maxColumns) && (letters == name || row >= 1 && row <= maxRows)
	}
	left, top, okFrom := corner(from)
	right, bottom, okTo := corner(to)
	a := area{s, min(left, right), max(left, right) + 1, min(top, bottom), max(top, bottom) + 1}
	if left < 0 {
		a.left, a.right = 0, maxColumns
	}
	if top < 0 {
		a.top, a.bottom = 0, maxRows
	}
	return a, okFrom && okTo && left < 0 == (right < 0) && top < 0 == (bottom < 0) && (isRange || left >= 0 && top >= 0)
}

// formulaTokens matches strings, error values and words. For a word, its groups are any sheet before it, the word, and
// any bracket after it.
var formulaTokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*"|#[A-Z/0]+[!?]?|((?:'(?:[^']|'')*'|[\pL\pN_.:]+)!)?([\pL\pN_.$:\\]+)([(\[#]?)|\[`)
})

// shiftFormula returns a formula as it reads when it is copied some rows down and columns across.
func shiftFormula(formula string, rows, columns int) string {
	var out strings.Builder
	done := 0
	for _, m := range formulaTokens().FindAllStringSubmatchIndex(formula, -1) {
		if m[4] < 0 || m[7] > m[6] {
			continue
		}
		if _, isArea := parseArea(nil, formula[m[4]:m[5]]); !isArea {
			continue
		}
		corners := strings.Split(formula[m[4]:m[5]], ":")
		for i, corner := range corners {
			letters := strings.TrimRight(corner, "0123456789")
			digits := corner[len(letters):]
			if row, err := strconv.Atoi(digits); err == nil && !strings.HasSuffix(letters, "$") {
				digits = strconv.Itoa(row + rows)
			}
			if bare := strings.TrimSuffix(letters, "$"); columnIndex(bare) >= 0 {
				letters = columnName(columnIndex(bare)+columns) + letters[len(bare):]
			}
			corners[i] = letters + digits
		}
		out.WriteString(formula[done:m[4]] + strings.Join(corners, ":"))
		done = m[5]
	}
	return out.String() + formula[done:]
}

// readBy returns the areas that a formula on a sheet reads, unless its text does not show them, as with INDIRECT.
func (w *workbook) readBy(on *sheet, formula string) (areas []area, known bool) {
	for _, m := range formulaTokens().FindAllStringSubmatch(formula, -1) {
		word, from := strings.ToUpper(m[2]), on
		if m[1] != "" {
			from = w.sheet(strings.TrimSuffix(m[1], "!"))
		}
		a, isArea := parseArea(from, word)
		_, notNumber := strconv.ParseFloat(strings.TrimSuffix(word, "E"), 64)
		switch {
		case m[0] == "[" || m[3] == "[" || m[3] == "#" || from == nil || w.names[strings.ToLower(word)] != nil:
			return nil, false
		case m[3] == "(" && (strings.Contains(word, ":") || outline.InList("INDIRECT OFFSET SUMIF AVERAGEIF _XLFN.ANCHORARRAY", word)):
			return nil, false
		case word == "" || m[3] == "(" || notNumber == nil || word == "TRUE" || word == "FALSE":
		case isArea:
			areas = append(areas, a)
		default:
			return nil, false
		}
	}
	return areas, true
}

// precedents returns the areas outside of an area that its formulas and the given ones read, directly or not. It
// follows only formulas without a stored result. known is false if it cannot find them all within a limit of steps.
func (w *workbook) precedents(of area, formulas []string) (areas []area, known bool) {
	seen, steps := map[area]bool{of: true}, 200_000
	known = true
	follow := func(on *sheet, formula string) {
		read, ok := w.readBy(on, formula)
		known = known && ok
		for _, a := range read {
			if !seen[a] && !of.contains(a) {
				seen[a], areas = true, append(areas, a)
			}
		}
	}
	visit := func(in area) {
		w.cells(in, func(c cell) {
			if steps--; known && c.formula != "" && (c.kind == 0 || w.uncomputed) {
				follow(in.sheet, c.formula)
			}
		})
	}
	for _, formula := range formulas {
		follow(of.sheet, formula)
	}
	visit(of)
	steps = 200_000
	for i := 0; i < len(areas) && known; i++ {
		steps -= min(areas[i].bottom-areas[i].top, len(areas[i].sheet.rows))
		visit(areas[i])
		known = known && steps > 0
	}
	return areas, known
}
