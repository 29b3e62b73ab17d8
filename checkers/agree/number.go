package agree

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"sync"

	"revalidate/checkers/internal/options"
)

// numbers says how figures are read and compared. The arithmetic is exact.
type numbers struct {
	// tolerance is nil if none is given. If it is relative, it is a share of the source's value.
	tolerance *big.Rat
	relative  bool
	// decimal is the mark before the fraction in a figure that could be read both ways, such as 1,234.
	decimal string
}

func readNumbers(o *options.Reader) numbers {
	n, written := numbers{decimal: "."}, ""
	switch value := o.Value("tolerance").(type) {
	case nil:
	case int64, float64:
		written = fmt.Sprint(value)
	case string:
		if written, n.relative = strings.CutSuffix(value, "%"); !n.relative || strings.Trim(written, "0123456789.") != "" {
			written = "?"
		}
		written += "e-2"
	default:
		written = "?"
	}
	if written != "" {
		if n.tolerance, _ = new(big.Rat).SetString(written); n.tolerance == nil || n.tolerance.Sign() < 0 {
			o.Refuse("tolerance", "must be a number that is not negative, or a percentage", `write it like 0.005 or "1%"`)
		}
	}
	switch value := o.Value("decimal"); value {
	case nil, ".":
	case ",":
		n.decimal = ","
	default:
		o.Refuse("decimal", `must be "." or ","`, "give the mark that stands before the fraction in your prose")
	}
	return n
}

// figure is a number as people write it.
type figure struct {
	value    *big.Rat
	currency string
	// bare is its digits if it has no sign of being an amount, and so may be a version or a code.
	bare string
}

var figureSyntax = sync.OnceValue(func() *regexp.Regexp {
	const space = `[ \x{a0}\x{202f}]`
	return regexp.MustCompile(`^([-+−]?)(\p{Sc}?)` + space + `?([-−]?)(\d[\d.,'’_ \x{a0}\x{202f}]{0,80}?|\.\d{1,40})([eE][-+]?\d{1,3})?` +
		space + `?(%|[kK]|M|bn|thousand|million|billion)?` + space + `?(\p{Sc}?)[.,]?$`)
})

// parse reads a figure. The values of cells and keys always have a decimal point, whatever prose has.
func (n numbers) parse(text string, prose bool) (f figure, ok bool) {
	m := figureSyntax().FindStringSubmatch(text)
	if m == nil {
		return f, false
	}
	decimal := "."
	if prose {
		decimal = n.decimal
	}
	digits, ok := plainDigits(m[4], decimal)
	if !ok {
		return f, false
	}
	if f.value, ok = new(big.Rat).SetString(digits + m[5]); !ok {
		return f, false
	}
	if scale := map[string]string{"%": "1e-2", "k": "1e3", "K": "1e3", "thousand": "1e3", "M": "1e6", "million": "1e6", "bn": "1e9", "billion": "1e9"}[m[6]]; scale != "" {
		factor, _ := new(big.Rat).SetString(scale)
		f.value.Mul(f.value, factor)
	}
	if strings.Trim(m[1]+m[3], "+") != "" {
		f.value.Neg(f.value)
	}
	if f.currency = m[2] + m[7]; digits == m[4] && f.currency+m[5]+m[6] == "" {
		f.bare = digits
	}
	return f, true
}

// plainDigits takes the marks out of groups of three digits, and makes the decimal mark a point.
func plainDigits(written, decimal string) (string, bool) {
	whole, fraction := written, ""
	if i := strings.LastIndexAny(written, ".,"); i >= 0 {
		before, mark, after := written[:i], written[i:i+1], written[i+1:]
		couldGroup := len(after) == 3 && strings.Trim(before, "0") != "" && len(before) <= 3 && isDigits(before)
		if !strings.Contains(before, mark) && (!couldGroup || mark == decimal) {
			whole, fraction = before, "."+after
		}
	}
	groups := strings.FieldsFunc(whole, func(r rune) bool { return r < '0' || r > '9' })
	for i, group := range groups {
		if i > 0 && len(group) != 3 || i == 0 && len(groups) > 1 && len(group) > 3 {
			return "", false
		}
	}
	return strings.Join(groups, "") + fraction, isDigits(strings.TrimPrefix(fraction, "."))
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// same compares two values as figures if both are, and else as text. isAmount says that one comes from a
// spreadsheet cell, and so is no version number. If they differ, why may hold a hint.
func (n numbers) same(source, other string, prose [2]bool, isAmount bool) (same bool, why string) {
	a, okA := n.parse(source, prose[0])
	b, okB := n.parse(other, prose[1])
	if !okA || !okB {
		return source == other, ""
	}
	if a.currency != b.currency && a.currency != "" && b.currency != "" {
		return false, ""
	}
	distance := new(big.Rat).Sub(a.value, b.value)
	if n.tolerance == nil {
		// 1.1 and 1.10 are the same amount, but not the same version.
		if distance.Sign() == 0 && a.bare != b.bare && a.bare != "" && b.bare != "" && !isAmount {
			return false, "; set tolerance = 0 to compare them as amounts"
		}
		return distance.Sign() == 0, ""
	}
	allowed := new(big.Rat).Set(n.tolerance)
	if n.relative {
		allowed.Abs(allowed.Mul(allowed, a.value))
	}
	return distance.Abs(distance).Cmp(allowed) <= 0, ""
}
