package region

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// builtInFormat returns the code of a number format that files name only by its id. Those that differ by country get a stand-in of their kind.
func builtInFormat(id string) string {
	codes := map[int]string{
		1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
		14: "mm-dd-yy", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "m/d/yy h:mm",
		45: "mm:ss", 46: "[h]:mm:ss", 47: "mmss.0", 48: "##0.0E+0", 49: "@",
	}
	switch n, _ := strconv.Atoi(id); {
	case n == 0 || codes[n] != "":
		return codes[n]
	case 27 <= n && n <= 36 || 50 <= n && n <= 58:
		return `yyyy-mm-dd;"` + id + `"`
	}
	return `General;-General;General;"` + id + `"@`
}

// shown returns a cell's value in a spelling that owes nothing to a country: a number with the
// 15 digits that spreadsheets keep, a date as in ISO 8601, or a formula that has no stored value.
func (w *workbook) shown(c cell) string {
	number, err := strconv.ParseFloat(c.value, 64)
	switch {
	case c.kind == 0 || c.formula != "" && w.uncomputed && c.value == "0":
		return "=" + c.formula
	case c.kind == 'b' && among("1 true", c.value):
		return "TRUE"
	case c.kind == 'b':
		return "FALSE"
	case c.kind != 'n' || err != nil:
		return c.value
	}
	const lastDay = 2_958_465 // 31 December 9999
	if hasDay, hasTime := showsDate(c.format); (hasDay || hasTime) && number >= 0 && number <= lastDay {
		epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
		if w.from1904 {
			epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
		} else if number < 60 { // Excel counts a 29 February 1900
			epoch = epoch.AddDate(0, 0, 1)
		}
		days, rest := math.Modf(number)
		switch moment := epoch.AddDate(0, 0, int(days)).Add(time.Duration(math.Round(rest*86400)) * time.Second); {
		case !hasDay && days == 0:
			return moment.Format(time.TimeOnly)
		case hasDay && rest == 0:
			return moment.Format(time.DateOnly)
		case hasDay:
			return moment.Format(time.DateTime)
		}
	}
	if isDigits(c.value) {
		return c.value
	}
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64)
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// showsDate reports whether a number format has days and hours, outside its quotes, escapes and brackets.
func showsDate(format string) (hasDay, hasTime bool) {
	for i := 0; i < len(format) && format[i] != ';'; i++ {
		switch format[i] {
		case '\\', '_', '*':
			i++
		case '"':
			i += 1 + max(0, strings.IndexByte(format[i+1:], '"'))
		case '[':
			i += max(0, strings.IndexByte(format[i:], ']'))
		case 'd', 'D', 'y', 'Y':
			hasDay = true
		case 'h', 'H', 's', 'S':
			hasTime = true
		}
	}
	return hasDay, hasTime
}
