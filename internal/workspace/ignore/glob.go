package ignore

import (
	"math/bits"
	"strings"
)

// A glob matches one name. Its literal ends are kept apart, so that "name", "*.ext" and "prefix*"
// cost a comparison of strings.
type glob struct {
	prefix, suffix string
	middle         []step // empty, or starting and ending with a wildcard
}

// A step matches one byte of its set or, as a star, any number of bytes.
type step struct {
	set  byteSet
	star bool
}

// parseGlob reads pattern up to its end or the first slash outside brackets, escaped or not.
// It fails for a glob that is empty or malformed.
func parseGlob(pattern string) (g glob, rest string, ok bool) {
	var literal []byte // since the last wildcard
	for rest = pattern; rest != "" && rest[0] != '/' && !strings.HasPrefix(rest, `\/`); {
		c := rest[0]
		rest = rest[1:]
		wildcard := step{set: byteSet{}.inverse(), star: c == '*'}
		switch c {
		case '*':
			rest = strings.TrimLeft(rest, "*")
		case '?':
		case '[':
			if wildcard.set, rest, ok = parseClass(rest); !ok {
				return g, "", false
			}
		case '\\':
			if rest == "" {
				return g, "", false
			}
			literal, rest = append(literal, rest[0]), rest[1:]
			continue
		default:
			literal = append(literal, c)
			continue
		}
		if g.middle == nil {
			g.prefix = string(literal)
		} else {
			for _, c := range literal {
				g.middle = append(g.middle, step{set: only(c)})
			}
		}
		g.middle, literal = append(g.middle, wildcard), literal[:0]
	}
	if g.middle == nil {
		g.prefix = string(literal)
	} else {
		g.suffix = string(literal)
	}
	return g, rest, len(rest) < len(pattern)
}

// ends returns the bytes that a matching name can start and end with.
func (g *glob) ends() (first, last byteSet) {
	if g.middle == nil {
		return only(g.prefix[0]), only(g.prefix[len(g.prefix)-1])
	}
	first, last = g.middle[0].set, g.middle[len(g.middle)-1].set
	if g.prefix != "" {
		first = only(g.prefix[0])
	}
	if g.suffix != "" {
		last = only(g.suffix[len(g.suffix)-1])
	}
	return first, last
}

func (g *glob) matches(name string) bool {
	if g.middle == nil {
		return name == g.prefix
	}
	end := len(name) - len(g.suffix)
	if end < len(g.prefix) || name[end:] != g.suffix || name[:len(g.prefix)] != g.prefix {
		return false
	}
	return len(g.middle) == 1 && g.middle[0].star || matchSteps(g.middle, name[len(g.prefix):end])
}

// matchSteps goes back only to the latest star, for the reason given at matchFolders.
func matchSteps(steps []step, text string) bool {
	at, retry, retryFrom := 0, -1, 0
	for i := 0; i < len(text); {
		switch {
		case at < len(steps) && steps[at].star:
			at++
			retry, retryFrom = at, i
		case at < len(steps) && steps[at].set.has(text[i]):
			at, i = at+1, i+1
		case retry >= 0:
			retryFrom++
			at, i = retry, retryFrom
		default:
			return false
		}
	}
	return at == len(steps) || at == len(steps)-1 && steps[at].star
}

// parseClass reads what follows a "[", up to and including its "]".
func parseClass(text string) (set byteSet, rest string, ok bool) {
	negated := text != "" && (text[0] == '!' || text[0] == '^')
	if negated {
		text = text[1:]
	}
	var low byte // the previous member, if a range can start at it
	for i := 0; i < len(text); i++ {
		if text[i] == ']' && i > 0 {
			if negated {
				set = set.inverse()
			}
			return set, text[i+1:], true
		}
		if name, ok := className(text[i:]); ok {
			ranges := classRanges(name)
			if ranges == "" {
				break
			}
			for ; ranges != ""; ranges = ranges[2:] {
				set.add(ranges[0], ranges[1])
			}
			i, low = i+len(name)+len("[::]")-1, 0
			continue
		}
		isRange := text[i] == '-' && low != 0 && i+1 < len(text) && text[i+1] != ']'
		if isRange {
			i++
		}
		if text[i] == '\\' {
			if i++; i == len(text) {
				break
			}
		}
		if isRange {
			set.add(low, text[i])
			low = 0
		} else {
			low = text[i]
			set.add(low, low)
		}
	}
	return set, "", false
}

// className returns the name in a leading "[:name:]".
func className(text string) (string, bool) {
	text, ok := strings.CutPrefix(text, "[:")
	if !ok {
		return "", false
	}
	if text, _, ok = strings.Cut(text, "]"); !ok {
		return "", false
	}
	return strings.CutSuffix(text, ":")
}

// classRanges returns a POSIX class as git defines it, in pairs of lowest and highest byte.
func classRanges(name string) string {
	return map[string]string{
		"alnum": "09AZaz", "alpha": "AZaz", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f",
		"digit": "09", "graph": "!~", "lower": "az", "print": " ~",
		"punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
	}[name]
}

type byteSet [4]uint64

func only(c byte) (s byteSet) {
	s.add(c, c)
	return s
}

func (s *byteSet) add(low, high byte) {
	for c := int(low); c <= int(high); c++ {
		s[c/64] |= 1 << (c % 64)
	}
}

func (s *byteSet) has(c byte) bool { return s[c/64]&(1<<(c%64)) != 0 }

func (s byteSet) inverse() byteSet { return byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

func (s byteSet) all(yield func(int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(i*64 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}
