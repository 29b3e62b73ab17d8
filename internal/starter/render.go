package starter

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const preamble = "# `revalidate` runs these checks, and from then on only those whose inputs changed.\n" +
	"# Inputs need not be listed: a check depends on what it is seen to read.\n"

const example = `
# No check was found. A check is any command whose exit code is 0 when all is well:
#
# [checks.test]
# run = "./run-tests.sh"
#
# [checks.scripts]
# each = "**/*.sh"              # one result for each file
# run = "shellcheck {file}"
`

// render writes the checks in force first. Removing the "# " before a table's lines puts it in force.
func render(p *project) string {
	var b strings.Builder
	b.WriteString(preamble)
	for _, check := range p.checks {
		if check.Off == "" {
			b.WriteString("\n")
			writeTable(&b, "", check)
		}
	}
	if len(p.specs) > 0 {
		b.WriteString("\n# Each requirement in these files is a commitment, backed by the tests that cite it.\n[commitments.spec]\n")
		writeList(&b, "from", p.specs)
	}
	for _, check := range p.checks {
		if check.Off != "" {
			fmt.Fprintf(&b, "\n# Off: %s.\n", comment(check.Off))
			writeTable(&b, "# ", check)
		}
	}
	if len(p.checks) == 0 {
		b.WriteString(example)
	}
	for _, note := range p.notes {
		fmt.Fprintf(&b, "\n# Note: %s.\n", comment(note))
	}
	return b.String()
}

func writeTable(b *strings.Builder, prefix string, c Check) {
	fmt.Fprintf(b, "%s[checks.%s]  # from %s\n", prefix, key(c.Name), comment(c.Source))
	for _, pair := range [][2]string{{"use", c.Use}, {"command", c.Command}, {"each", c.Each}, {"run", c.Run}, {"dir", c.Dir}, {"lock", c.Lock}} {
		if pair[1] != "" {
			fmt.Fprintf(b, "%s%s = %s\n", prefix, pair[0], quote(pair[1]))
		}
	}
	writeList(b, prefix+"inputs", c.Inputs)
	writeList(b, prefix+"packages", c.Packages)
	writeList(b, prefix+"flags", c.Flags)
	writeList(b, prefix+"needs", c.Needs)
	writeList(b, prefix+"known_broken", c.KnownBroken)
	if c.Manual {
		fmt.Fprintf(b, "%smanual = true  # it needs all the tests, so it runs only in the gate or by name\n", prefix)
	}
}

func writeList(b *strings.Builder, key string, items []string) {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	if len(items) > 0 {
		fmt.Fprintf(b, "%s = [%s]\n", key, strings.Join(quoted, ", "))
	}
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) || r == utf8.RuneError }

// comment keeps text from the project within one line, so that it can never become a key.
func comment(text string) string {
	return strings.Map(func(r rune) rune {
		if unprintable(r) {
			return ' '
		}
		return r
	}, text)
}

// only reports whether s is made of ASCII letters, digits and the other characters given.
func only(s, others string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(others, r)
	})
}

func key(name string) string {
	if only(name, "-_") {
		return name
	}
	return quote(name)
}

// quote writes a TOML string. Go's quoting would not do, as TOML lacks some of its escapes.
func quote(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case unprintable(r):
			fmt.Fprintf(&b, `\U%08X`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}

// shellWord quotes a name for sh. A brace is followed by a break, so that it starts no placeholder.
func shellWord(s string) string {
	if only(s, "-_./:@+,") {
		return s
	}
	return "'" + strings.NewReplacer("'", `'\''`, "{", "{''").Replace(s) + "'"
}
