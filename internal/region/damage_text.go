package region

import (
	"bytes"
	"iter"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"revalidate/depgraph"
)

// textDamager is for formats with no damager of their own. Source code has only
// its literals changed, since other damage would be noticed by its compiler.
func textDamager(name string, data []byte) damager {
	const code = " .bash .cmake .css .dart .ex .exs .fs .gradle .hs .kt .lua .m .mk .ml" +
		" .php .pl .proto .ps1 .r .scala .scss .sh .sql .svelte .swift .tf .vue .zig .zsh dockerfile makefile "
	kind := strings.ToLower(path.Base(name))
	if ext := path.Ext(kind); ext != "" {
		kind = ext
	}
	if bytes.HasPrefix(data, []byte("#!")) || strings.Contains(code, " "+kind+" ") {
		return damager{harms: harmLiterals, build: Build{Signs: compilerSigns()}}
	}
	return damager{harms: harmProse}
}

// compilerSigns are what compilers and interpreters print for source that they refuse.
func compilerSigns() []string {
	return []string{"SyntaxError", "yntax error", "ModuleNotFoundError", "Cannot find module", "error TS", "error[E", "error CS", ": error: ", "Compilation fail"}
}

// lines yields each line of the target, or its part of one, less those that hold a marker. Bytes that are no text have none.
func (t target) lines() iter.Seq2[depgraph.Span, string] {
	return func(yield func(depgraph.Span, string) bool) {
		src, err := t.source()
		if err != nil || bytes.IndexByte(src.text, 0) >= 0 {
			return
		}
		for _, s := range t.node.where().spans {
			for start, end := s.Start, min(s.End, len(src.text)); start < end; start = src.lineEnd(start) {
				at := span(start, min(src.lineEnd(start), end))
				if line := string(src.slice(at)); !strings.Contains(line, markerWord) && !yield(at, line) {
					return
				}
			}
		}
	}
}

// harmProse spares headings, by which regions are found.
func harmProse(t target) []harm {
	headings := map[int]bool{}
	for _, n := range appendDescendants(nil, t.outline.root()) {
		headings[n.where().extent.Start] = n.where().kind == "section"
	}
	garbled, removed, added := harm{what: "words and numbers garbled"}, harm{what: "text removed"}, harm{what: "a line of nonsense added"}
	afterHeading := false
	for at, line := range t.lines() {
		if strings.TrimSpace(line) != "" {
			added.edits = []splice{{at, strings.TrimSuffix(line, "\n") + "\nTODO FIXME " + strings.Repeat("damaged ", 20) + "\n"}}
		}
		underline := afterHeading && strings.TrimSpace(line) != "" && strings.Trim(line, "=- \n") == ""
		if afterHeading = headings[at.Start]; !afterHeading && !underline {
			garbled.edits, removed.edits = append(garbled.edits, splice{at, garble(line)}), append(removed.edits, splice{at, ""})
		}
	}
	return []harm{garbled, removed, added}
}

// garble changes every letter and digit into another, and leaves the rest.
func garble(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z':
			return 'a' + (r-'a'+13)%26
		case 'A' <= r && r <= 'Z':
			return 'A' + (r-'A'+13)%26
		case '0' <= r && r <= '9':
			return '0' + (r-'0'+1)%10
		case unicode.IsLetter(r):
			return 'x'
		}
		return r
	}, text)
}

// harmLiterals changes what most languages write alike, each token into another of its type.
func harmLiterals(t target) []harm {
	var (
		aside  = regexp.MustCompile(`^\s*(#|//|/?\*|--|<\?|(import|from|export .* from|use|using|package|source|extern|\.)\s)|\brequire\b|\bimport\(|xmlns`)
		tokens = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[0-9]*[<>]+&?[0-9]*|[=!]==?|[$\w.]+`)
		words  = regexp.MustCompile(`^.[\w ,.:!-]{2,}.$`)
		echo   = regexp.MustCompile(`^(\s*echo )([A-Za-z][\w ]*)\n?$`)
	)
	opposites := map[string]string{"true": "false", "false": "true", "True": "False", "False": "True", "==": "!=", "!=": "==", "===": "!==", "!==": "==="}
	numbers, texts, truths := harm{what: "numbers changed"}, harm{what: "strings changed"}, harm{what: "comparisons and truth values reversed"}
	for at, line := range t.lines() {
		if aside.MatchString(line) {
			continue
		}
		if m := echo.FindStringSubmatchIndex(line); m != nil {
			texts.edits = append(texts.edits, splice{span(at.Start+m[4], at.Start+m[5]), garble(line[m[4]:m[5]])})
			continue
		}
		for _, m := range tokens.FindAllStringIndex(line, -1) {
			token, place := line[m[0]:m[1]], span(at.Start+m[0], at.Start+m[1])
			if next, isNumber := successor(token); isNumber {
				numbers.edits = append(numbers.edits, splice{place, next})
			} else if opposites[token] != "" {
				truths.edits = append(truths.edits, splice{place, opposites[token]})
			} else if strings.IndexAny(token, `"'`) == 0 && words.MatchString(token) {
				texts.edits = append(texts.edits, splice{place, garble(token)})
			}
		}
	}
	return []harm{numbers, truths, texts}
}

// successor adds one to the whole part of a decimal number, and keeps the rest as it is written.
func successor(number string) (string, bool) {
	unsigned := strings.TrimPrefix(number, "-")
	end := strings.IndexAny(unsigned+".", ".eE")
	whole, rest := unsigned[:end], unsigned[end:]
	n, err := strconv.ParseUint(whole, 10, 63)
	if err != nil || len(whole) > 1 && whole[0] == '0' || strings.Trim(rest, "0123456789.eE+-") != "" {
		return "", false
	}
	return number[:len(number)-len(unsigned)] + strconv.FormatUint(n+1, 10) + rest, true
}
