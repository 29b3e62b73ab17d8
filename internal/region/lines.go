package region

import (
	"fmt"
	"strconv"
	"strings"
)

// parseLineRange reads "L10" or "L10-L20".
func parseLineRange(selector string) (first, last int, ok bool) {
	from, to, isRange := strings.Cut(selector, "-")
	if first, ok = parseLine(from); !ok || !isRange {
		return first, first, ok
	}
	last, ok = parseLine(to)
	return first, last, ok
}

func parseLine(text string) (int, bool) {
	digits, ok := strings.CutPrefix(text, "L")
	if !ok || !isDigits(digits) {
		return 0, false
	}
	// A number too large to hold becomes the largest, which is past the end too.
	line, _ := strconv.Atoi(digits)
	return line, true
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// respellLineRange recognises other ways to write a range, such as "L10-20" and "10:20".
func respellLineRange(selector string) (string, bool) {
	ends := strings.FieldsFunc(selector, func(r rune) bool { return strings.ContainsRune("-:,.", r) })
	if len(ends) == 0 || len(ends) > 2 || len(ends) == 1 && isDigits(selector) {
		return "", false
	}
	for i, end := range ends {
		if end = strings.TrimLeft(end, "Ll"); !isDigits(end) {
			return "", false
		}
		ends[i] = "L" + end
	}
	return strings.Join(ends, "-"), true
}

func lineRange(src *source, selector string, first, last int) (node, error) {
	starts := src.starts()
	var hint string
	switch {
	case min(first, last) < 1:
		hint = "lines are counted from 1"
	case first > last:
		hint = fmt.Sprintf("the range runs backwards; write #L%d-L%d", last, first)
	case last > len(starts) && len(starts) == 1:
		hint = "the file has 1 line"
	case last > len(starts):
		hint = fmt.Sprintf("the file has %d lines", len(starts))
	default:
		return plainText(src).passage(selector, "lines", span(starts[first-1], src.lineEnd(starts[last-1]))), nil
	}
	return nil, &NotFoundError{Selector: selector, Hint: hint}
}

// plainText is the style in which every byte counts, blank lines too.
func plainText(src *source) *style { return &style{src: src, name: "text"} }
