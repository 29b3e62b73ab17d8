package starter

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

// word is an argument as a program gets it, and as the script spells it.
type word struct{ value, text string }

// call is a simple command, less the programs that only start another.
type call struct {
	// isGuess says that the project does not state the command.
	isGuess bool
	// env has its assignments, and launcher the words that find the program, such as "uv run".
	env, launcher []string
	words         []word
	// covered says that a program in front of it measures coverage.
	covered bool
}

// calls returns the commands of a script that is no more than simple commands with && between them, and whose words are all literal.
func calls(script string) (found []call, ok bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) > 1 || depgraph.IsTemplate(script) {
		return nil, false
	}
	text := func(n syntax.Node) string { return script[n.Pos().Offset():n.End().Offset()] }
	ok = true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.File, *syntax.Assign, *syntax.Word, *syntax.Lit, *syntax.DblQuoted:
		case *syntax.SglQuoted:
			ok = ok && !n.Dollar
		case *syntax.Stmt:
			ok = ok && !n.Negated && !n.Background
		case *syntax.BinaryCmd:
			ok = ok && n.Op == syntax.AndStmt
		case *syntax.CallExpr:
			var c call
			for _, assign := range n.Assigns {
				c.env = append(c.env, text(assign))
			}
			for _, w := range n.Args {
				c.words = append(c.words, word{valueOf(w.Parts), text(w)})
			}
			found = append(found, c.unwrapped())
		default:
			ok = false
		}
		return ok
	})
	return found, ok
}

func valueOf(parts []syntax.WordPart) (value string) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			value += p.Value
		case *syntax.SglQuoted:
			value += p.Value
		case *syntax.DblQuoted:
			value += valueOf(p.Parts)
		}
	}
	return value
}

// cut removes some words, separated by spaces, from the start of a call that has more than those.
func (c *call) cut(prefix string) bool {
	words := strings.Fields(prefix)
	if len(c.words) <= len(words) || !c.startsWith(prefix) {
		return false
	}
	c.words = c.words[len(words):]
	return true
}

func (c *call) startsWith(prefix string) bool {
	words := strings.Fields(prefix)
	return len(c.words) >= len(words) && slices.Equal(values(c.words[:len(words)]), words)
}

func (c call) unwrapped() call {
	for {
		before := c.words
		cuts := func(prefixes ...string) bool { return slices.ContainsFunc(prefixes, c.cut) }
		switch {
		case cuts("env", "cross-env"):
			for ; len(c.words) > 1 && strings.Contains(c.words[0].value, "=") && c.words[0].value[0] != '-'; c.words = c.words[1:] {
				c.env = append(c.env, c.words[0].text)
			}
		case c.startsWith("py.test"):
			c.words = slices.Concat([]word{{"pytest", "pytest"}}, c.words[1:])
		case cuts("npx", "pnpm exec", "yarn exec", "bunx"):
		case cuts("c8", "nyc"):
			for c.covered = true; len(c.words) > 1 && strings.HasPrefix(c.words[0].value, "-"); {
				c.words = c.words[1:]
			}
		case cuts("coverage run"):
			c.covered, c.words = true, append([]word{{"python3", "python3"}}, c.words...)
		case cuts("uv run", "poetry run", "pdm run", "pipenv run"):
			for len(c.words) > 1 && outline.InList("--frozen --locked --no-sync --all-extras --all-groups --dev --group --extra", c.words[0].value) {
				if takesValue := outline.InList("--group --extra", c.words[0].value); takesValue && len(c.words) > 2 {
					c.words = c.words[1:]
				}
				c.words = c.words[1:]
			}
			fallthrough
		case len(c.words) > 0 && outline.InList("python python3", path.Base(c.words[0].value)) && cuts(c.words[0].value+" -m"):
			c.launcher = append(c.launcher, texts(before[:len(before)-len(c.words)])...)
		default:
			return c
		}
	}
}

func values(words []word) (all []string) {
	for _, w := range words {
		all = append(all, w.value)
	}
	return all
}

func texts(words []word) (all []string) {
	for _, w := range words {
		all = append(all, w.text)
	}
	return all
}

// hasFlag reports whether any of some flags, separated by spaces, is among the words and is not set to false.
func hasFlag(words []word, flags string) bool {
	for i, w := range words {
		flag, value, _ := strings.Cut(w.value, "=")
		if outline.InList(flags, flag) && value != "false" && (i+1 == len(words) || words[i+1].value != "false") {
			return true
		}
	}
	return false
}

// without returns the words less some flags. One that ends in "=" takes a value, and one that ends in "*" stands for all that begin so.
func without(words []word, flags string) (rest []word) {
	for i := 0; i < len(words); i++ {
		flag, _, assigns := strings.Cut(words[i].value, "=")
		switch {
		case outline.InList(flags, flag+"=") && !assigns:
			i++
		case !slices.ContainsFunc(strings.Fields(flags), func(f string) bool {
			stem, isStem := strings.CutSuffix(f, "*")
			return strings.TrimSuffix(f, "=") == flag || isStem && strings.HasPrefix(flag, stem)
		}):
			rest = append(rest, words[i])
		}
	}
	return rest
}
