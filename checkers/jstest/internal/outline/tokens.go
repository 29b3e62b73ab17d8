package outline

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"revalidate/checkers/testsel/names"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/syntax"
	"revalidate/internal/wire"
)

// aspect collects the tokens of a head or a body, and the names that they use.
type aspect struct {
	text   wire.Writer
	uses   map[string]bool
	hasJSX bool
}

func (a *aspect) use(words ...string) {
	if a.uses == nil {
		a.uses = map[string]bool{}
	}
	for _, word := range words {
		a.uses[word] = true
	}
	delete(a.uses, "")
}

func sorted(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }

func isOneOf(word, list string) bool { return word != "" && outline.InList(list, word) }

func childOfType(n *syntax.Node, nodeType string) *syntax.Node {
	if i := slices.IndexFunc(n.Children, func(c *syntax.Node) bool { return c.Type == nodeType }); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// write adds a node to an aspect of a part. The members of a class become parts of their own, and functions go to the part's body.
func (m *module) write(n *syntax.Node, p *part, to *aspect) {
	if n.IsComment() {
		return
	} else if m.isErased(n) {
		m.written = n.End
		return
	} else if inner := m.unwrap(n); inner != n {
		m.written = inner.Start
		m.write(inner, p, to)
		m.written = n.End
		return
	}
	m.noteUses(n, p, to)
	if len(n.Children) == 0 || n.Type == "string" || n.Type == "regex" {
		m.token(n, to)
		return
	}
	to.text.String(strings.TrimPrefix(strings.Replace(n.Type, "optional_parameter", "required_parameter", 1), "abstract_"))
	to.text.String(m.hiddenIn(n))
	for _, child := range n.Children {
		switch symbol := m.symbols[child]; {
		case m.isNoise(n, child):
			m.written = child.End
		case child.Field == "object" && m.namespaces[m.Text(child)] && n.Type == "member_expression":
			m.mentioned[m.Text(child)] = true
			to.use(m.Text(child), "."+m.Text(n.Child("property")))
			m.token(child, to)
		case symbol.Name != "" && p.Has(names.Class) && !m.isErased(child):
			m.member(child, symbol, p)
		case child.Field == "body" && n.IsFunction() && p.defers && to == &p.head:
			m.noteExtent(n, child, p)
			m.write(child, p, &p.body)
		default:
			m.write(child, p, to)
		}
	}
	to.text.Byte(0)
}

// member adds a part that counts with its class, since an instance can reach code that calls any member.
func (m *module) member(n *syntax.Node, symbol syntax.Symbol, owner *part) {
	owner.head.text.String(symbol.Name)
	p := m.add("", symbol.Name, names.Implicit)
	p.Name, p.Owner = symbol.Name[strings.LastIndexByte(symbol.Name, '.')+1:], owner.index+1
	if p.defers = symbol.Kind != syntax.Class; !p.defers {
		p.Traits |= names.Class
	}
	m.write(n, p, &p.head)
}

func (m *module) token(n *syntax.Node, to *aspect) {
	// A line break can end a statement, and the grammar does not know every case.
	breaks := 0 < m.written && m.written < n.Start && bytes.IndexByte(m.Source[m.written:n.Start], '\n') >= 0
	to.text.Bool(breaks && !isOneOf(string(m.Source[m.written-1]), ", ( [ { ; }") && !isOneOf(n.Type, ") ] } ."))
	to.text.String(m.Text(n))
	m.written = n.End
}

// hiddenIn returns the text between a node's children, since the grammar hides some tokens. In JSX and templates, spaces count too.
func (m *module) hiddenIn(n *syntax.Node) string {
	var hidden []byte
	end := n.Start
	for i := range len(n.Children) + 1 {
		start := n.End
		if i < len(n.Children) {
			start = n.Children[i].Start
		}
		gap := m.Source[end:max(end, start)]
		if !isOneOf(n.Type, "jsx_element template_string") {
			gap = bytes.TrimSpace(gap)
		}
		if len(gap) > 0 {
			hidden = append(append(hidden, byte(i)), gap...)
		}
		if i < len(n.Children) {
			end = max(end, n.Children[i].End)
		}
	}
	return string(hidden)
}

// isNoise reports whether a child says nothing that the shape of the tree does not, or matters only to the type checker.
func (m *module) isNoise(parent, child *syntax.Node) bool {
	switch child.Type {
	case ";":
		return true
	case ",":
		return parent.Type != "array" && parent.Type != "array_pattern" // there it can make a hole
	case "?", "!", "abstract":
		return m.erases && isOneOf(parent.Type, "optional_parameter variable_declarator public_field_definition method_definition abstract_class_declaration")
	case "readonly", "accessibility_modifier", "override_modifier":
		return m.erases && !strings.HasSuffix(parent.Type, "_parameter") // there it makes a field
	}
	return false
}

func (m *module) mention(to *aspect, name string) {
	m.mentioned[name] = true
	switch to.use(name); {
	case m.namespaces[name]:
		to.use(names.AnyName)
	case name == "eval":
		to.use(names.AnyName, names.AnyOwnName)
	case strings.Contains(name, `\`):
		m.opaque = "it has an escape in a name"
	}
}

// noteUses adds the names that a node itself uses.
func (m *module) noteUses(n *syntax.Node, p *part, to *aspect) {
	switch n.Type {
	case "identifier", "type_identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern":
		if m.mention(to, m.Text(n)); isOneOf(m.Text(n), "require createRequire") {
			to.use(names.AnyName)
		}
	case "property_identifier":
		if isOneOf(m.Text(n), "stack prepareStackTrace") {
			to.use(ReadsStack)
		} else if isOneOf(m.Text(n), "require importActual importMock requireActual requireMock createMockFromModule") {
			to.use(names.AnyName)
		}
	case "member_expression":
		if n.Child("object").Type == "this" && p.Owner == 0 { // in `module.f()`, this is the module
			to.use("." + m.Text(n.Child("property")))
		}
	case "import_require_clause":
		to.use(names.AnyName)
	case "jsx_element", "jsx_self_closing_element":
		to.hasJSX = true
	case "call_expression":
		m.noteCall(n, p, to)
	case syntax.Unparsed:
		m.opaque = "the " + m.Language.Name + " grammar does not know its syntax"
	}
}

// noteCall handles the calls that load a module as a value, and those that a compiler acts on even if they never run.
func (m *module) noteCall(n *syntax.Node, p *part, to *aspect) {
	callee := n.Child("function")
	if callee == nil || callee.End-callee.Start > 40 {
		return
	}
	object, method, _ := strings.Cut(strings.Join(strings.Fields(m.Text(callee)), ""), ".")
	loads := object == "import" && (method == "" || method == "meta.glob")
	mocks := isOneOf(object, "vi vitest jest") && isOneOf(method, "mock doMock unmock hoisted")
	// A mock is made from all that the module exports, unless it has a factory that does not ask for the original.
	if loads || mocks && strings.HasSuffix(strings.ToLower(method), "mock") && !m.hasPlainFactory(n) {
		to.use(names.AnyName)
	}
	switch {
	case to == &p.head && mocks: // the compiler checks its factory
		p.defers = false
	case to == &p.body && loads:
		m.effect(m.Text(n))
	case to == &p.body && mocks && method != "doMock":
		m.effect(m.Text(n)).head.use(names.AnyName, names.AnyOwnName)
	}
}

func (m *module) hasPlainFactory(call *syntax.Node) bool {
	return slices.ContainsFunc(call.Child("arguments").Children, func(n *syntax.Node) bool { return n.IsFunction() && m.Text(n.Child("parameters")) == "()" })
}

// noteExtent adds a body to a part's Extents: its start and end, the number of functions and classes in it, and the start and end of each.
func (m *module) noteExtent(function, body *syntax.Node, p *part) {
	count, start := len(p.Extents)+2, body.Start
	if parameters := function.Child("parameters"); parameters != nil && body.IsFunction() {
		start = parameters.Start + 1 // in `(a) => (b) => c`, only these show where the outer function is
	}
	p.Extents = append(p.Extents, start, body.End, 0)
	body.Walk(func(n *syntax.Node) bool {
		nested := n.IsFunction() || n.Type == "class_body"
		if nested {
			p.Extents = append(p.Extents, n.Start, n.End)
			p.Extents[count]++
		}
		return !nested
	})
}
