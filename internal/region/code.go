package region

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"revalidate/depgraph"
	"revalidate/internal/region/syntax"
)

// codeFormat is the format of a language that tree-sitter parses.
func codeFormat(l *syntax.Language) format {
	return format{
		parse:          fromText(func(src *source) (outline, error) { return parseCode(l, src), nil }),
		namesLikeLines: true,
		damage:         codeDamager(l),
	}
}

// codeOutline has a region for each name that a file declares outside its functions.
type codeOutline struct {
	*namedOutline
	tree *syntax.Tree
}

func parseCode(l *syntax.Language, src *source) outline {
	s := &style{src: src, name: l.Name, loose: true}
	tree, err := l.Parse(src.text)
	if unknown, ok := errors.AsType[*syntax.Error](err); ok {
		w := &widened{whole: s.root(), why: unknown.Reason}
		if unknown.Offset >= 0 {
			w.why = fmt.Sprintf("line %d: %s", src.line(unknown.Offset), w.why)
		}
		return w
	}
	s.needs = importsOf(tree)
	root := s.root()
	symbols, byName := tree.Symbols(), map[string]*passage{}
	var names []string
	for _, symbol := range symbols {
		if byName[symbol.Name] == nil {
			byName[symbol.Name], names = &passage{place: place{selector: symbol.Name, kind: symbol.Kind}, style: s}, append(names, symbol.Name)
		}
	}
	parentOf := func(name string) *passage {
		for i := strings.LastIndexByte(name, '.'); i > 0; i = strings.LastIndexByte(name, '.') {
			if name = name[:i]; byName[name] != nil {
				return byName[name]
			}
		}
		return root
	}
	// A member that is written outside its class, as in C++, is part of the class all the same.
	for _, symbol := range symbols {
		for p := byName[symbol.Name]; p != root; p = parentOf(p.selector) {
			if last := len(p.body) - 1; last < 0 || p.body[last].End <= symbol.Start {
				p.body = append(p.body, span(symbol.Start, symbol.End))
			}
		}
	}
	for _, name := range names {
		p, parent := byName[name], parentOf(name)
		p.setBody(p.body...)
		parent.subs = append(parent.subs, p)
	}
	gist := func(name string) string {
		return strings.ToLower(strings.TrimSuffix(name[strings.LastIndexAny(name, ".:")+1:], "()"))
	}
	return &codeOutline{newNamedOutline(root, gist, "the file declares nothing"), tree}
}

func words(text []byte) [][]byte {
	return bytes.FieldsFunc(text, func(r rune) bool { return r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// importsOf returns a function that gives the imports which name a word of some text, or have a wildcard.
func importsOf(tree *syntax.Tree) func([]depgraph.Span) []*excerpt {
	var all []*excerpt
	byWord := map[string][]int{}
	for statement := range tree.Imports() {
		statement.Walk(func(n *syntax.Node) bool {
			if strings.HasSuffix(n.Type, "identifier") && len(n.Children) == 0 || n.Type == "*" && !strings.Contains(tree.Text(statement), " as ") {
				byWord[tree.Text(n)] = append(byWord[tree.Text(n)], len(all))
			}
			return n.Field != "module_name"
		})
		all = append(all, newExcerpt(endLine([]byte(tree.Text(statement)))))
	}
	return func(body []depgraph.Span) (needed []*excerpt) {
		used := slices.Clone(byWord["*"])
		for _, s := range body {
			for _, word := range words(tree.Source[s.Start:s.End]) {
				used = append(used, byWord[string(word)]...)
			}
		}
		slices.Sort(used)
		for _, i := range slices.Compact(used) {
			needed = append(needed, all[i])
		}
		return needed
	}
}

// widened is the outline of source code that has no tree. Any name that occurs in it stands for all of it.
type widened struct {
	whole *passage
	why   string
}

func (w *widened) root() node { return w.whole }

func (w *widened) lookup(selector string) node {
	if _, _, isLines := parseLineRange(selector); isLines || strings.HasSuffix(selector, ownSuffix) || selector == "*" {
		return nil
	}
	present := words(w.whole.style.src.text)
	for _, word := range words([]byte(selector)) {
		if !slices.ContainsFunc(present, func(other []byte) bool { return bytes.Equal(word, other) }) {
			return nil
		}
	}
	return renamed(w.whole, selector)
}

func (w *widened) advise(string) ([]string, string) {
	return nil, "the name does not occur in the file"
}

// Widened says why a selector stands for the whole file, or without one, why every symbol does. It is empty otherwise.
func (d *Document) Widened(selector string) string {
	if _, _, isLines := parseLineRange(selector); isLines || strings.HasPrefix(selector, markerPrefix) || syntax.Of(d.path) == nil {
		return ""
	}
	o, _ := d.outline()
	if w, ok := o.(*widened); ok {
		return w.why + ", so each of its symbols stands for the whole file"
	}
	return ""
}
