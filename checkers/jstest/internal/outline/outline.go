// Package outline divides a module of JavaScript or TypeScript into the parts that a test can depend on.
// It leaves out comments, layout and the types that compilers erase. It touches no file.
package outline

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"revalidate/checkers/testsel/names"
	"revalidate/depgraph"
	"revalidate/internal/region/syntax"
)

// ReadsStack is among the uses of code that may read the line numbers in a stack trace. No name is spelled like it.
const ReadsStack = ".(stack)"

// topLevel is the selector of the parts that lie in no symbol.
const topLevel = ":own"

// reserved names mean something to a loader or to the code that a compiler adds, so it matters that a module binds one.
const reserved = "require module exports __dirname __filename __esModule then jest Object Symbol Promise Reflect Error undefined"

// module is an outline in the making.
type module struct {
	*syntax.Tree
	// erases says that types are left out. They stay where a compiler may turn them into the metadata of decorators.
	erases  bool
	symbols map[*syntax.Node]syntax.Symbol
	// namespaces are the names of `import * as`, and types those of the declarations that were left out.
	namespaces, types map[string]bool
	// ready has the constants that can be read at the current statement. The value is true for a string or a number.
	ready map[string]bool
	// mentioned has all the names that the code uses.
	mentioned map[string]bool
	parts     []*part
	effects   int
	hasJSX    bool
	opaque    string
	// written is the end of the last token.
	written int
}

// part is a [names.Part] in the making.
type part struct {
	names.Part
	head, body aspect
	// index is its place in the module, and defers says that the bodies of its functions are kept apart from its head.
	index  int
	defers bool
	// imports has the names that an import binds, if a compiler may drop it when none is used.
	imports []string
}

// Parse returns the outline of a module. [Bodies] reads the Extents of its parts.
func Parse(file string, data []byte) *names.Module {
	m := parse(file, data)
	if m.opaque != "" {
		return &names.Module{Opaque: m.opaque}
	}
	return m.finish()
}

func parse(file string, data []byte) *module {
	language := syntax.Of(file)
	if language == nil || bytes.HasPrefix(data, []byte("\ufeff")) {
		return &module{opaque: "it is not JavaScript, or has a byte order mark"}
	}
	tree, err := language.Parse(data)
	if unknown, ok := errors.AsType[*syntax.Error](err); ok {
		return &module{opaque: unknown.Reason}
	}
	m := &module{
		Tree: tree, erases: language.Name == "TypeScript", symbols: map[*syntax.Node]syntax.Symbol{},
		namespaces: map[string]bool{}, types: map[string]bool{}, ready: map[string]bool{}, mentioned: map[string]bool{},
	}
	for _, s := range tree.Symbols() {
		m.symbols[s.Node] = s
	}
	m.survey()
	for _, statement := range tree.Root.Children {
		m.statement(statement)
	}
	return m
}

// survey finds what holds for the whole module, wherever it is written.
func (m *module) survey() {
	m.Root.Walk(func(n *syntax.Node) bool {
		switch {
		case n.Type == "decorator":
			m.erases = false
		case n.Type == "namespace_import":
			m.namespaces[m.Text(n.Children[len(n.Children)-1])] = true
		case n.Type == "jsx_element" || n.Type == "jsx_self_closing_element":
			m.hasJSX = true
		case n.IsComment() && isDirective(m.Text(n)):
			m.effect(m.Text(n)).head.use(strings.FieldsFunc(m.Text(n), func(r rune) bool { return strings.ContainsRune("/*@.& \t\r\n", r) })...)
		}
		return true
	})
	if m.hasJSX {
		m.effect("the compiler may import a runtime for JSX")
	}
	for _, statement := range m.Root.Children {
		if d := cmp.Or(statement.Child("declaration"), statement); d.IsFunction() {
			m.ready[m.Text(d.Child("name"))] = false
		}
	}
}

// isDirective reports whether a comment may affect a compiler or a runner.
func isDirective(comment string) bool {
	return slices.ContainsFunc([]string{"@vite", "@jest", "@jsx", "@flow", "sourceMappingURL"}, func(word string) bool { return strings.Contains(comment, word) })
}

func (m *module) add(name, selector string, traits names.Trait) *part {
	p := &part{Part: names.Part{Name: name, Selector: selector, Traits: traits}, index: len(m.parts)}
	if m.parts = append(m.parts, p); isOneOf(name, reserved) {
		p.Traits |= names.Effect
	}
	return p
}

// effect adds a part that counts for all who load the module.
func (m *module) effect(text string) *part {
	p := m.add("", topLevel, names.Effect)
	p.head.text.String(text)
	return p
}

func (m *module) statement(n *syntax.Node) {
	declaration := n.Child("declaration")
	switch m.written = n.Start; {
	case n.IsComment() || n.Type == "empty_statement" || n.Type == "hash_bang_line":
	case m.isErased(n):
		m.types[m.Text(cmp.Or(declaration, n).Child("name"))] = true
	case n.Child("source") != nil || n.Type == "export_statement" && childOfType(n, "export_clause") != nil:
		m.link(n)
	case n.Child("value") != nil && n.Type == "export_statement":
		m.declare(n, n.Child("value"), "default")
	case isOneOf(cmp.Or(declaration, n).Type, "lexical_declaration variable_declaration"):
		for _, declarator := range cmp.Or(declaration, n).Children {
			if declarator.Type == "variable_declarator" {
				m.declare(n, declarator, "")
			}
		}
	case n.Type == "expression_statement" && m.symbols[n.Children[0]].Name != "":
		m.declare(n, n.Children[0], "")
	default:
		m.declare(n, cmp.Or(declaration, n), "")
	}
}

// declare adds the part for d, which is a statement or its declaration or value. name is the one under which it is exported, if it has none.
func (m *module) declare(statement, d *syntax.Node, name string) {
	symbol, inert := m.symbols[d], m.isInert(d)
	selector := cmp.Or(symbol.Name, name)
	if name == "" && d.Type != "assignment_expression" {
		name = symbol.Name
	}
	p := m.add(name, cmp.Or(selector, topLevel), 0)
	if p.defers = symbol.Kind != syntax.Class; symbol.Kind == syntax.Class {
		p.Traits |= names.Class
	}
	keywords := m.keywords(statement, d, p)
	if m.written = d.Start; !inert || name == "" || isOneOf("using", keywords) || isOneOf("@", keywords) {
		p.Traits |= names.Effect
	}
	m.write(d, p, &p.head)
	if p.Has(names.Effect) {
		m.effects++
	} else if !d.IsFunction() {
		p.head.text.Int(m.effects) // an effect that comes before it cannot read it
	}
	if d.Type != "variable_declarator" || isOneOf("const", keywords) {
		m.ready[name] = m.isPrimitive(d.Child("value"))
	}
	if name != "default" && isOneOf("default", keywords) {
		m.alias("default", name).head.use(name)
	}
}

// keywords adds to a part what its statement has around the declaration, such as "export const", and returns the first token of each.
func (m *module) keywords(statement, d *syntax.Node, p *part) (words string) {
	statement.Walk(func(n *syntax.Node) bool {
		switch {
		case n == d || n.Type == "variable_declarator" || isOneOf(n.Type, ", ;"):
		case n.Type == "decorator":
			words += " @"
			m.write(n, p, &p.head)
		case len(n.Children) > 0:
			return true
		case !n.IsComment():
			words += " " + m.Text(n)
		}
		return false
	})
	p.head.text.String(words)
	return words
}

func (m *module) alias(name string, text ...string) *part {
	p := m.add(name, topLevel, names.Alias)
	if p.head.text.Strings(text); strings.ContainsAny(name, `"'`) {
		m.opaque = "it has a string for the name of an export"
	}
	return p
}

// link adds the parts of an import or of a list of exports: one that loads the other module, and one for each name.
func (m *module) link(n *syntax.Node) {
	spec, isImport, loader := strings.Trim(m.Text(n.Child("source")), `"'`), n.Type == "import_statement", &part{}
	if n.Child("source") != nil {
		loader = m.add("", topLevel, names.Loads)
		loader.head.text.Strings([]string{spec, m.Text(childOfType(n, "import_attribute")), m.hiddenIn(n)})
		// Only the runner knows what a package, an alias or an asset leads to.
		if isOneOf(strings.SplitN(spec, "/", 2)[0], ". ..") && !strings.ContainsAny(spec, `?#\`) && !isOneOf(path.Ext(spec), ".json .css") && childOfType(n, "import_attribute") == nil {
			loader.Imports = []string{spec}
		} else {
			loader.Traits = names.Effect
		}
	}
	bind := func(name *syntax.Node, target string) {
		p := m.alias(m.Text(name), n.Type, spec, target)
		if p.head.use(target); isImport {
			p.Selector, loader.imports = p.Name, append(loader.imports, p.Name)
		} else if spec == "" {
			m.mention(&p.head, target)
		}
	}
	n.Walk(func(c *syntax.Node) bool {
		switch name := m.Text(c.Child("name")); {
		case m.isErased(c) || c.Type == "import_attribute":
		case c.Type == "export_specifier" && spec == "":
			bind(c.Child("alias", "name"), name)
		case c.Type == "import_specifier" || c.Type == "export_specifier":
			bind(c.Child("alias", "name"), "."+name)
		case c.Type == "namespace_import":
			bind(c.Children[len(c.Children)-1], "")
		case c.Type == "namespace_export":
			bind(c.Children[len(c.Children)-1], names.AnyName)
		case c.Type == "identifier":
			bind(c, ".default")
		case c.Type == "*":
			loader.Traits |= names.Forwards
			loader.head.text.String("*")
		default:
			return true
		}
		return false
	})
	// A compiler may drop a statement that has only types left, and with it the effects of loading.
	loader.head.text.Bool(len(m.parts) > loader.index+1 || isImport && childOfType(n, "import_clause") == nil)
}

// finish completes the parts with what is known only once all the code has been seen.
func (m *module) finish() *names.Module {
	bound, implied := map[string]bool{}, strings.Fields("React Fragment h jsx createElement")
	for _, p := range m.parts {
		bound[p.Name] = bound[p.Name] || p.Owner == 0
		// A compiler's settings can make JSX stand for calls of any import.
		implied = append(implied, slices.DeleteFunc(slices.Clone(p.imports), func(name string) bool { return m.mentioned[name] })...)
	}
	for _, name := range sorted(m.types) {
		if m.mentioned[name] && !bound[name] { // as in `export default Type`, which fails once there is no such type
			m.alias(name, "type")
		}
	}
	outline := &names.Module{}
	for _, p := range m.parts {
		if m.erases && len(p.imports) > 0 {
			// It may also drop an import of which no value is used.
			p.head.text.Bool(m.usesImport(p))
		}
		if m.mentioned["module"] || m.mentioned["exports"] {
			// With one `export`, others find what CommonJS exports in another place.
			if bytes.Contains(p.head.text, []byte("export")) || p.Has(names.Loads) {
				p.Traits |= names.Effect
			}
		}
		if p.Head = p.head.finish(bound, implied); len(p.Extents) > 0 {
			p.Body, p.Traits = p.body.finish(bound, implied), p.Traits|names.Function
			if p.Selector == topLevel { // as in `res.send = function () {}` or `app.get("/", () => {})`
				p.Name, p.Traits = p.Head.Digest.String(), p.Traits|names.Anonymous
			}
		}
		outline.Parts = append(outline.Parts, p.Part)
	}
	return outline
}

func (m *module) usesImport(p *part) bool {
	return slices.ContainsFunc(p.imports, func(name string) bool { return m.mentioned[name] })
}

func (a *aspect) finish(bound map[string]bool, impliedByJSX []string) names.Aspect {
	if a.hasJSX {
		a.use(impliedByJSX...)
	}
	for _, name := range sorted(a.uses) {
		if !bound[name] && !strings.ContainsAny(name, ".*") {
			a.use("." + name) // a plugin may add the import
		}
	}
	return names.Aspect{Digest: depgraph.SumSecurely(a.text), Uses: strings.Join(sorted(a.uses), " ")}
}

// Body is where a function's statements are, in bytes. Inner has the start and end of the functions and classes that it makes.
type Body struct {
	Start, End int
	Inner      [][2]int
}

// Bodies returns those of a part's functions.
func Bodies(p *names.Part) (bodies []Body) {
	for rest := p.Extents; len(rest) >= 3; {
		body, inner := Body{Start: rest[0], End: rest[1]}, rest[2]
		for rest = rest[3:]; inner > 0 && len(rest) >= 2; inner, rest = inner-1, rest[2:] {
			body.Inner = append(body.Inner, [2]int(rest))
		}
		bodies = append(bodies, body)
	}
	return bodies
}
