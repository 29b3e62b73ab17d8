// Package outline divides Rust source into declarations, and follows the names from those that a test executed. It touches no file.
package outline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/region/syntax"
	"revalidate/internal/wire"
)

// Decl is an item of a file. The header of a module, a trait or an impl block is one, and so is each of its members.
type Decl struct {
	// Selector is that of its region, if it has one.
	Selector, Name string
	Line, EndLine  int
	Traits         Traits
	// Head is all but the Body and the doc comments. Only a plain function has a Body. Examples is its doc comment, if that may have tests.
	Head, Body, Examples Part
	// Calls are the calls of macros within it, which may declare something that matters even to code that never runs or names it.
	Calls Part
	// Statics are the variables that it declares and that a test may change.
	Statics []string
}

// Part is some tokens, and the words that they mention. The name of a macro ends with "!".
type Part struct {
	Digest depgraph.Digest
	Words  []string
}

// Traits say who can notice a declaration.
type Traits uint8

// The traits.
const (
	// Global is for a head that matters without being named: a type, an impl block, an import, a call of a macro.
	Global Traits = 1 << iota
	// TestOnly is for what is compiled only into the crate's own test program.
	TestOnly
	// Function is for one with a body, even if that is part of its Head.
	Function
	// Leaks is for a body that can keep a caller from compiling, as the type behind an `impl Trait` can.
	Leaks
	// Code is for a head that may have code in it which no counter shows.
	Code
)

// Has reports whether a declaration has a trait.
func (d *Decl) Has(t Traits) bool { return d.Traits&t != 0 }

// Parse returns the declarations of a file, in order. One that does not parse is a single declaration, of which nothing is known.
func Parse(data []byte) []*Decl {
	text, err := region.Decode(data)
	var tree *syntax.Tree
	if err == nil {
		tree, err = syntax.Of("a.rs").Parse(text)
	}
	if err != nil {
		return []*Decl{{Traits: Global | Code, Head: Part{depgraph.Sum(data), []string{anyByte, process}}}}
	}
	p := &parser{Tree: tree, selectors: map[*syntax.Node]string{}}
	for _, s := range tree.Symbols() {
		p.selectors[s.Node] = s.Name
	}
	for at, c := range text {
		if c == '\n' {
			p.breaks = append(p.breaks, at)
		}
	}
	p.items(tree.Root, scope{})
	return p.decls
}

type parser struct {
	*syntax.Tree
	selectors map[*syntax.Node]string
	breaks    []int
	decls     []*Decl
	// modules names those so far, since a macro is visible only to the ones after it.
	modules []string
}

// scope is what a declaration gets from those around it.
type scope struct {
	digest string
	traits Traits
	// foreign says that a macro may rewrite it.
	foreign bool
}

func (p *parser) line(offset int) int {
	i, _ := slices.BinarySearch(p.breaks, offset)
	return i + 1
}

func (p *parser) items(parent *syntax.Node, in scope) {
	var attributes []*syntax.Node
	var docs string
	for _, n := range parent.Children {
		switch text := p.Text(n); {
		case n.IsComment() && (strings.HasPrefix(text, "//!") || strings.HasPrefix(text, "/*!")):
			p.innerDocs(text, in)
		case n.IsComment():
			if isDoc(text) {
				docs += text
			}
		case strings.HasSuffix(n.Type, "attribute_item") && !in.foreign && forOtherTools().MatchString(text) && !strings.Contains(text, "rustdoc::"):
		case n.Type == "attribute_item":
			attributes = append(attributes, n)
		case !slices.Contains([]string{"{", "}", "empty_statement"}, n.Type):
			p.item(n, attributes, docs, in)
			attributes, docs = nil, ""
		}
	}
	if docs != "" { // it documents nothing, which the compiler reports
		p.innerDocs(docs, in)
	}
	for _, d := range p.decls {
		if d.Name == innerName {
			d.Name, d.Examples = "", examplesIn(strings.Join(d.Examples.Words, ""))
		}
	}
}

// forOtherTools matches the attributes for warnings and for the pages of rustdoc. At most they fail the build.
var forOtherTools = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^#!?\[((allow|warn|expect)\(|doc\((\s*html_\w+\s*=\s*"[^"]*",?)+\s*\))`)
})

// innerName marks the declaration that is collecting a module's own doc comment.
const innerName = "//!"

func (p *parser) innerDocs(text string, in scope) {
	if len(p.decls) == 0 || p.decls[len(p.decls)-1].Name != innerName {
		p.decls = append(p.decls, &Decl{Name: innerName, Traits: in.traits & TestOnly})
	}
	last := &p.decls[len(p.decls)-1].Examples
	last.Words = append(last.Words, text)
}

func (p *parser) item(n *syntax.Node, attributes []*syntax.Node, docs string, in scope) {
	d := &Decl{Selector: p.selectors[n], Name: p.Text(n.Child("name")), Line: p.line(n.Start), EndLine: p.line(n.End - 1), Traits: in.traits}
	d.Name = strings.TrimPrefix(d.Name, "r#")
	head, body := tokens{tree: p.Tree}, tokens{tree: p.Tree}
	for _, a := range attributes {
		if head.add(a, nil, false); slices.Contains([]string{"#[test]", "#[cfg(test)]"}, p.Text(a)) {
			d.Traits |= TestOnly
		}
	}
	foreign := in.foreign || slices.Contains(mentions(head.list), anyName)
	var block *syntax.Node
	if slices.Contains([]string{"function_item", "impl_item", "trait_item", "mod_item"}, n.Type) {
		block = n.Child("body")
	}
	head.add(n, block, false)
	switch n.Type {
	case "function_item":
		body.add(block, nil, false)
		d.Selector = cmp.Or(d.Selector, d.Name)
		if d.Traits |= functionTraits(head.list, body.list, foreign); d.Has(Code) || slices.Contains(head.list[:slices.Index(head.list, "fn")+1], "const") {
			head.list, body.list = append(head.list, body.list...), nil
		}
	case "const_item", "static_item":
		if foreign || d.Name == "_" || slices.ContainsFunc(head.list, countsEverywhere) {
			d.Traits |= Global | Code
		}
	case "macro_definition":
		if foreign {
			d.Traits |= Global
		}
	case "macro_invocation", "expression_statement", syntax.Unparsed:
		d.Traits |= Global | Code
	default:
		d.Traits |= Global
	}
	if docs += head.docs; foreign { // a macro can read them
		head.list = append(head.list, docs, body.docs)
	}
	if body.docs != "" { // rustdoc names these after the items within
		p.decls = append(p.decls, &Decl{Traits: d.Traits & TestOnly, Examples: examplesIn(body.docs)})
	}
	d.Head, d.Examples, d.Statics = partOf(head.list, in.digest, p.position(n, d)), examplesIn(docs), staticsIn(slices.Concat(head.list, body.list))
	if slices.Contains([]string{"function_item", "const_item", "static_item"}, n.Type) {
		d.Calls = p.macroCalls(n, d)
	}
	switch {
	case body.list != nil:
		d.Body = partOf(body.list)
	case n.Type == "use_declaration" && !slices.Contains(head.list, "as"): // whoever uses what it imports has the same name for that
		d.Head.Words = nil
	case d.Has(Function) && foreign && !strings.Contains(strings.Join(head.list[:slices.Index(head.list, "fn")+1], ""), "test"):
		d.Statics = append(d.Statics, d.Name) // its attribute may keep its results
	}
	if p.decls = append(p.decls, d); block != nil && n.Type != "function_item" {
		d.EndLine = p.line(block.Start)
		inner := scope{digest: d.Head.Digest.String(), traits: d.Traits & TestOnly, foreign: foreign}
		if n.Type == "trait_item" || n.Child("trait") != nil { // any code can call these by way of the trait
			inner.traits |= Global
		}
		p.items(block, inner)
	}
}

// macroCalls returns the part for the calls in an item that are not just of the standard library's macros.
// Items and attributes around a call can change what it means, so with any of those the part is the whole item.
func (p *parser) macroCalls(item *syntax.Node, d *Decl) Part {
	calls, hasItems := tokens{tree: p.Tree}, false
	item.Walk(func(n *syntax.Node) bool {
		hasItems = hasItems || n != item && (strings.HasSuffix(n.Type, "_item") || slices.Contains([]string{"use_declaration", "extern_crate_declaration", "macro_definition"}, n.Type))
		if n.Type != "macro_invocation" && n.Type != "attribute_item" {
			return true
		}
		call := tokens{tree: p.Tree}
		if call.add(n, nil, false); slices.ContainsFunc(mentions(call.list), func(word string) bool { return word == anyName || isOtherMacro(word) }) {
			calls.list = append(calls.list, call.list...)
		}
		return false
	})
	if calls.list == nil {
		return Part{}
	} else if hasItems {
		calls.add(item, nil, false)
	}
	return partOf(calls.list, d.Head.Digest.String())
}

// position returns what tells the code that comes before a macro or a module, since a macro counts only from where it is defined.
func (p *parser) position(n *syntax.Node, d *Decl) string {
	before := slices.Clone(p.modules)
	switch {
	case n.Type == "mod_item" && n.Child("body") == nil:
		p.modules = append(p.modules, d.Name)
	case n.Type == "macro_definition":
		d.Name += "!"
		for _, other := range p.decls {
			if other.Name == d.Name || slices.Contains(other.Head.Words, d.Name) || slices.Contains(other.Body.Words, d.Name) {
				before = append(before, other.Name)
			}
		}
	default:
		return ""
	}
	return strings.Join(before, " ")
}

// countsEverywhere reports whether a token may declare something that takes effect without being named, even from within a body.
func countsEverywhere(token string) bool {
	return slices.Contains([]string{"impl", "no_mangle", "export_name", "link_section", "global_allocator", "panic_handler", "macro_export", "naked", anyByte}, token)
}

// checkedLate matches what a generic function can have that is evaluated only for the types of its callers.
var checkedLate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` const | (Self|[A-Z]|>) :: [A-Z][A-Z\d_]* `) })

func functionTraits(head, body []string, foreign bool) Traits {
	traits, result := Function, head[slices.Index(head, "->")+1:]
	if slices.Contains(head, "async") || len(result) < len(head) && slices.Contains(result, "impl") || checkedLate().MatchString(strings.Join(body, " ")) {
		traits |= Leaks
	}
	// A macro may have moved the body to where the counters do not show it.
	if foreign || slices.ContainsFunc(slices.Concat(head[:slices.Index(head, "fn")+1], body), countsEverywhere) {
		traits |= Global | Code
	}
	return traits
}

// Encode returns some declarations as a string.
func Encode(decls []*Decl) string {
	var w wire.Writer
	for _, d := range decls {
		w.String(d.Selector)
		w.String(d.Name)
		w.Int(d.Line)
		w.Int(d.EndLine)
		w.Byte(byte(d.Traits))
		for _, part := range []Part{d.Head, d.Body, d.Examples, d.Calls} {
			w.Digest(part.Digest)
			w.Strings(part.Words)
		}
		w.Strings(d.Statics)
	}
	return string(w)
}

// Decode undoes Encode.
func Decode(encoded string) (decls []*Decl) {
	for r := wire.NewReader(encoded); r.More() && r.OK(); {
		part := func() Part { return Part{r.Digest(), r.Strings()} }
		decls = append(decls, &Decl{r.String(), r.String(), r.Int(), r.Int(), Traits(r.Byte()), part(), part(), part(), part(), r.Strings()})
	}
	return decls
}
