package markup

import (
	"regexp"
	"strings"

	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
)

// damageProse scrambles, removes or adds text. It leaves headings alone, since sections are found by them.
func damageProse(t outline.Target) []outline.Damage {
	headings := map[int]bool{}
	for _, n := range outline.AppendDescendants(nil, t.Outline.Root()) {
		headings[n.Where().Extent.Start] = n.Where().Kind == "section"
	}
	garbled, removed, added := outline.Damage{What: "words and numbers garbled"}, outline.Damage{What: "text removed"}, outline.Damage{What: "a line of nonsense added"}
	afterHeading := false
	for at, line := range t.Lines() {
		if strings.TrimSpace(line) != "" {
			added.Edits = []outline.Edit{{At: at, With: strings.TrimSuffix(line, "\n") + "\nTODO FIXME " + strings.Repeat("damaged ", 20) + "\n"}}
		}
		underline := afterHeading && strings.TrimSpace(line) != "" && strings.Trim(line, "=- \n") == ""
		if afterHeading = headings[at.Start]; !afterHeading && !underline {
			garbled.Replace(at, outline.Scramble(line))
			removed.Replace(at, "")
		}
	}
	return []outline.Damage{garbled, removed, added}
}

// damageElements scrambles the text between tags, or the numbers in attributes.
func damageElements(t outline.Target) []outline.Damage {
	src, _ := t.Source() // The file has been parsed, so this cannot fail.
	var (
		tokens = regexp.MustCompile(`(?is)<script.*?</script>|<style.*?</style>|<!--.*?-->|<[!?/][^>]*>|&#?\w+;|([^<&]+)|(<[^>]*>)`)
		values = regexp.MustCompile(`([\w:-]+)\s*=\s*("[^"]*"|'[^']*')`)
	)
	words, numbers := outline.Damage{What: "text garbled"}, outline.Damage{What: "numbers in attributes changed"}
	for _, s := range t.Node.Where().Spans {
		text := string(src.Text[min(s.Start, len(src.Text)):min(s.End, len(src.Text))])
		for _, m := range tokens.FindAllStringSubmatchIndex(text, -1) {
			at, token := outline.Span(s.Start+m[0], s.Start+m[1]), text[m[0]:m[1]]
			if m[2] >= 0 {
				words.Replace(at, outline.Scramble(token))
			} else if m[4] >= 0 {
				numbers.Replace(at, values.ReplaceAllStringFunc(token, func(pair string) string {
					name, value, _ := strings.Cut(pair, "=")
					if outline.InList("id version charset", xmltree.LocalName(strings.TrimSpace(name))) || strings.HasPrefix(name, "xmlns") {
						return pair
					}
					return name + "=" + outline.ScrambleDigits(value)
				}))
			}
		}
	}
	return []outline.Damage{words, numbers}
}
