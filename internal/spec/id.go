package spec

import (
	"slices"
	"strconv"
	"strings"

	"revalidate/internal/region/outline"
)

// id is an id without its spelling: FR-001, fr_001 and FR1 are the same.
type id struct {
	prefix string // in lower case, without hyphens; empty for Kiro's criteria
	// parts holds the numbers and any final letter. Each is stored plus one, so that zero stands for none.
	parts [4]int64
}

// firstLetter is the part that stands for the "a" of FR-003a. It is larger than any number.
const firstLetter = 1 << 40

// with returns the id extended by a number or a single letter, if it has room and part is one of those.
func (i id) with(part string) (id, bool) {
	free := slices.Index(i.parts[:], 0)
	switch {
	case free < 0 || part == "":
		return i, false
	case isNumber(part):
		n, err := strconv.ParseInt(part, 10, 32)
		i.parts[free] = n + 1
		return i, err == nil
	}
	i.parts[free] = firstLetter + int64(part[0]-'a')
	return i, free > 0 && len(part) == 1 && 'a' <= part[0] && part[0] <= 'z'
}

func isNumber(word string) bool { return word != "" && '0' <= word[0] && word[0] <= '9' }

func (i id) compare(other id) int { return slices.Compare(i.parts[:], other.parts[:]) }

// distance says how far apart two ids with the same prefix are. The first number counts most.
func (i id) distance(other id) int64 {
	apart := func(n int) int64 { return max(i.parts[n]-other.parts[n], other.parts[n]-i.parts[n]) }
	return apart(0)<<10 + min(apart(1), 1023)
}

// usualPrefixes make an id however it is spelled, even without a hyphen.
const usualPrefixes = "fr nfr req sc ac"

// notPrefixes begin the names of standards and algorithms, which look like ids.
const notPrefixes = "utf ucs sha md crc aes rsa des hmacsha ecdsa ed iso isoiec iec ieee rfc pep cve cwe ecma fips pkcs nist " +
	"tls ssl http ipv oauth wcag gpt covid utc gmt base latin windows cp"

var idPattern = lazy(`^([A-Z][A-Z0-9]*(?:[-_][A-Z][A-Z0-9]*)*[-_]|(?:N?FR|REQ|SC|AC))(\d+(?:[-.]\d+)*)([a-z]?)\b`)

// cutID returns the id with which text begins, as it is written and parsed. It returns no spelling if there is none.
func cutID(text string) (written string, parsed id) {
	if len(text) < 2 || text[0] < 'A' || text[0] > 'Z' || text[1] >= 'a' { // Most text is told apart without the pattern.
		return "", id{}
	}
	m := idPattern().FindStringSubmatch(text[:min(len(text), 64)])
	if m == nil {
		return "", id{}
	}
	parsed, ok := parseID(squash(m[1]), m[2]+"."+m[3])
	if !ok || outline.InList(notPrefixes, parsed.prefix) {
		return "", id{}
	}
	return m[0], parsed
}

// parseID returns the id with that prefix and parts such as "1.2".
func parseID(prefix, parts string) (parsed id, ok bool) {
	parsed.prefix = prefix
	for part := range strings.FieldsFuncSeq(parts, func(r rune) bool { return r == '.' || r == '-' }) {
		if parsed, ok = parsed.with(part); !ok {
			return id{}, false
		}
	}
	return parsed, ok
}
