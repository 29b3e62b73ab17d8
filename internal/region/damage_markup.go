package region

import (
	"regexp"
	"strings"
)

// harmMarkup changes the text between tags, or the numbers within them.
func harmMarkup(t target) []harm {
	src, err := t.source()
	if err != nil {
		return nil
	}
	var (
		tokens = regexp.MustCompile(`(?is)<script.*?</script>|<style.*?</style>|<!--.*?-->|<[!?/][^>]*>|&#?\w+;|([^<&]+)|(<[^>]*>)`)
		values = regexp.MustCompile(`([\w:-]+)\s*=\s*("[^"]*"|'[^']*')`)
	)
	words, numbers := harm{what: "text garbled"}, harm{what: "numbers in attributes changed"}
	for _, s := range t.node.where().spans {
		text := string(src.text[min(s.Start, len(src.text)):min(s.End, len(src.text))])
		for _, m := range tokens.FindAllStringSubmatchIndex(text, -1) {
			at, token := span(s.Start+m[0], s.Start+m[1]), text[m[0]:m[1]]
			if m[2] >= 0 {
				words.edits = append(words.edits, splice{at, garble(token)})
			} else if m[4] >= 0 {
				numbers.edits = append(numbers.edits, splice{at, values.ReplaceAllStringFunc(token, func(pair string) string {
					name, value, _ := strings.Cut(pair, "=")
					if among("id version charset", localName(strings.TrimSpace(name))) || strings.HasPrefix(name, "xmlns") {
						return pair
					}
					return name + "=" + otherDigits(value)
				})})
			}
		}
	}
	return []harm{words, numbers}
}

// otherDigits changes every digit, and leaves the rest.
func otherDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '1' + (r-'0')%9
		}
		return r
	}, text)
}
