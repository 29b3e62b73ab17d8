package code

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/syntax"
)

// maxGoSize keeps out generated tables, whose trees would take gigabytes.
const maxGoSize = 2 << 20

func goRules(src *outline.Source) *outline.TextRules {
	return &outline.TextRules{Src: src, Name: "go file", TrimBlankLines: true}
}

// parseGo returns a region for each name that the file declares at its top level.
func parseGo(src *outline.Source) (outline.Outline, error) {
	if len(src.Text) > maxGoSize {
		return unparsedOutline(goRules(src), fmt.Sprintf("it is larger than %d MiB", maxGoSize>>20)), nil
	}
	files := token.NewFileSet()
	parsed, err := parser.ParseFile(files, "", src.Text, parser.ParseComments|parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok && len(list) > 0 {
		// The offset, unlike the line, is not moved by //line comments.
		return nil, outline.Errorf(src.Line(list[0].Pos.Offset), "invalid Go: %s", outline.Shorten(list[0].Msg))
	} else if err != nil {
		return nil, err
	}
	r := &goReader{src: src, file: files.File(parsed.Package), comments: parsed.Comments, byName: map[string]*goRegion{}}
	r.imports = findGoImports(r, parsed)
	r.root = goRules(src).Root()
	r.index = lazyIndex(src, false, func() []*statement { return r.statements(parsed) })
	r.end = r.offset(parsed.Name.End())
	for _, decl := range parsed.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			r.function(decl)
		case *ast.GenDecl:
			r.genDecl(decl)
		}
		r.end = max(r.end, r.offset(decl.End()))
	}
	return symbolOutline(r.root, "."), nil
}

// goReader goes through the declarations of a file in order.
type goReader struct {
	src     *outline.Source
	file    *token.File
	imports goImports
	root    *outline.TextNode
	byName  map[string]*goRegion
	// declarations are those read so far, and index finds their contexts once all are read.
	declarations []*goDeclaration
	index        func() *fileIndex
	// end is the offset past all that has been read, and comments are those that start after it.
	end      int
	comments []*ast.CommentGroup
}

func (r *goReader) offset(pos token.Pos) int { return r.file.Offset(pos) }

func (r *goReader) span(n ast.Node) depgraph.Span {
	return outline.Span(r.offset(n.Pos()), r.offset(n.End()))
}

// declarationSpan returns the span of a declaration with its doc comment, compiler directives and trailing comment.
func (r *goReader) declarationSpan(n ast.Node, doc *ast.CommentGroup) depgraph.Span {
	at := r.span(n)
	for ; len(r.comments) > 0 && r.comments[0].Pos() < n.End(); r.comments = r.comments[1:] {
		if group := r.comments[0]; r.offset(group.Pos()) >= r.end && (group == doc || hasDirective(group)) {
			at.Start = min(at.Start, r.offset(group.Pos()))
		}
	}
	if len(r.comments) > 0 && r.offset(r.comments[0].Pos()) == r.src.Skip(at.End, " \t") {
		at.End = r.offset(r.comments[0].End())
	}
	if start := len(bytes.TrimRight(r.src.Text[:at.Start], " \t")); start > 0 && r.src.Text[start-1] == '\n' {
		at.Start = max(start, r.end)
	}
	if end := r.src.Skip(at.End, " \t"); r.src.ByteAt(end) == '\n' {
		at.End = end + 1
	}
	r.end = at.End
	return at
}

// hasDirective reports whether comments hold a compiler directive, which applies even across blank lines.
func hasDirective(group *ast.CommentGroup) bool {
	return slices.ContainsFunc(group.List, func(comment *ast.Comment) bool {
		return strings.HasPrefix(comment.Text, "//go:") && !strings.HasPrefix(comment.Text, "//go:generate")
	})
}

func (r *goReader) function(decl *ast.FuncDecl) {
	name, kind := decl.Name.Name, syntax.Function
	if decl.Recv != nil && len(decl.Recv.List) > 0 {
		name, kind = receiverName(decl.Recv.List[0].Type)+"."+name, syntax.Method
	}
	at := r.declarationSpan(decl, decl.Doc)
	d := &goDeclaration{text: r.src.Slice(at), imports: r.imports.usedBy(decl)}
	r.finish(d, decl, at)
	r.add(name, kind, at, at, d)
}

func (r *goReader) finish(d *goDeclaration, n ast.Node, at depgraph.Span) {
	d.sum, d.node, d.at = d.digest(), n, at
	r.declarations = append(r.declarations, d)
}

func receiverName(receiver ast.Expr) string {
	for n := range ast.Preorder(receiver) {
		if ident, ok := n.(*ast.Ident); ok {
			return ident.Name
		}
	}
	return ""
}

func (r *goReader) genDecl(decl *ast.GenDecl) {
	if decl.Tok == token.IMPORT {
		return
	}
	if !decl.Lparen.IsValid() {
		at := r.declarationSpan(decl, decl.Doc)
		r.addSpec(decl.Tok, decl.Specs[0], at, &goDeclaration{text: r.src.Slice(at), imports: r.imports.usedBy(decl)})
		return
	}
	var opening []byte
	if decl.Doc != nil {
		opening = outline.EndLine(append(opening, r.src.Slice(r.span(decl.Doc))...))
	}
	group := outline.NewExcerpt(append(opening, decl.Tok.String()+" (\n"...))
	r.end = r.offset(decl.Lparen) + 1
	var expression *goExpression
	for i, spec := range decl.Specs {
		d := &goDeclaration{group: group, imports: r.imports.usedBy(spec)}
		var at depgraph.Span
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			at = r.declarationSpan(spec, spec.Doc)
			d.text = r.unaligned(at, spec.Name, spec)
		case *ast.ValueSpec:
			at = r.declarationSpan(spec, spec.Doc)
			d.text = r.unaligned(at, spec.Names[len(spec.Names)-1], spec.Type, spec)
			if decl.Tok != token.CONST {
				break
			}
			if len(spec.Values) > 0 {
				expression = r.expression(spec, d.imports)
			} else if expression != nil {
				d.repeats, d.imports = expression, append(d.imports, expression.imports...)
			}
			if expression != nil && expression.usesIota {
				d.iota = i
			}
		}
		r.addSpec(decl.Tok, spec, at, d)
	}
}

// unaligned returns the text of a span with a single space after each of the nodes. At those places gofmt pads the
// entries of a group to align them, so the padding depends on the neighbours.
func (r *goReader) unaligned(at depgraph.Span, nodes ...ast.Node) []byte {
	var text []byte
	for _, n := range nodes {
		if n == nil {
			continue
		}
		if end := r.offset(n.End()); end >= at.Start && end < at.End && r.src.ByteAt(end) == ' ' {
			text = append(text, r.src.Text[at.Start:end+1]...)
			at.Start = min(r.src.Skip(end, " "), at.End)
		}
	}
	return append(text, r.src.Slice(at)...)
}

// expression returns the type and values of a constant spec, which the specs after it may repeat.
func (r *goReader) expression(spec *ast.ValueSpec, imports []*outline.Excerpt) *goExpression {
	text := []byte(" ")
	if spec.Type != nil {
		text = append(append(text, r.src.Slice(r.span(spec.Type))...), ' ')
	}
	values := outline.Span(r.offset(spec.Values[0].Pos()), r.offset(spec.End()))
	e := &goExpression{Excerpt: outline.NewExcerpt(append(append(text, "= "...), r.src.Slice(values)...)), count: len(spec.Values), imports: imports}
	e.secureSum = depgraph.SumSecurely(e.Text)
	e.mentions = sync.OnceValue(func() map[string]syntax.Mention {
		var s syntax.Statement
		noteGoNames(&s, spec, syntax.Stored, true)
		return s.Mentions
	})
	for n := range ast.Preorder(spec) {
		if ident, ok := n.(*ast.Ident); ok && ident.Name == "iota" {
			e.usesIota = true
		}
	}
	return e
}

// addSpec adds a region for each name of a spec. The regions have the same content, but siblings must not share spans,
// so each name after the first has only the bytes of that name.
func (r *goReader) addSpec(keyword token.Token, spec ast.Spec, at depgraph.Span, d *goDeclaration) {
	d.isConst = keyword == token.CONST
	r.finish(d, spec, at)
	if spec, ok := spec.(*ast.TypeSpec); ok {
		r.add(spec.Name.Name, syntax.Type, at, at, d)
		return
	}
	names := spec.(*ast.ValueSpec).Names
	rest := at
	for _, name := range names[1:] {
		own := r.span(name)
		r.add(names[0].Name, keyword.String(), outline.Span(rest.Start, own.Start), at, d)
		r.add(name.Name, keyword.String(), own, at, d)
		rest.Start = own.End
	}
	if rest.Start < rest.End {
		r.add(names[0].Name, keyword.String(), rest, at, d)
	}
}

// add adds a declaration to the region of a name, which it creates if there is none.
func (r *goReader) add(name, kind string, at, extent depgraph.Span, d *goDeclaration) {
	region := r.byName[name]
	if region == nil {
		region = &goRegion{}
		region.Place = outline.Place{Selector: name, Kind: kind, Extent: extent, Verbatim: true}
		region.Sum, region.AsText, region.AsPart = region.digest, region.text, region.part
		attach(&region.Computed, r.index, region.spans)
		r.byName[name], r.root.Subregions = region, append(r.root.Subregions, region)
	}
	region.Spans, region.Extent.End = append(region.Spans, at), extent.End
	if last := len(region.declarations) - 1; last < 0 || region.declarations[last] != d {
		region.declarations = append(region.declarations, d)
	}
}

// goRawStrings returns the raw string literals, even of a file that does not parse.
func goRawStrings(src *outline.Source) []depgraph.Span {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(src.Text))
	s.Init(file, src.Text, nil, 0)
	var literals []depgraph.Span
	for {
		pos, kind, literal := s.Scan()
		if kind == token.EOF {
			return literals
		}
		if kind == token.STRING && len(literal) > 1 && literal[0] == '`' && strings.HasSuffix(literal, "`") {
			literals = append(literals, outline.Span(file.Offset(pos), file.Offset(pos)+len(literal)))
		}
	}
}

// goRegion is every declaration of one name. Only "init" and "_" can have several.
type goRegion struct {
	outline.Computed
	declarations []*goDeclaration
}

// goDeclaration is a function or a spec, with all that it depends on in the rest of its file.
type goDeclaration struct {
	text    []byte
	imports []*outline.Excerpt
	// group is the doc comment and first line of the group that a spec is in.
	group *outline.Excerpt
	// repeats is the expression of a constant that has none written.
	repeats *goExpression
	// iota is the value of iota, for a constant that uses it.
	iota int
	// sum is its digest, which all the names of a spec share.
	sum depgraph.Digest
	// node is the function or the spec, and at is where it is.
	node    ast.Node
	at      depgraph.Span
	isConst bool
}

// goExpression is what follows the names in a spec of constants.
type goExpression struct {
	*outline.Excerpt
	count    int
	usesIota bool
	imports  []*outline.Excerpt
	// These serve the contexts of the constants that repeat it.
	secureSum depgraph.Digest
	mentions  func() map[string]syntax.Mention
}

func (d *goDeclaration) digest() depgraph.Digest {
	var group, repeats depgraph.Digest
	if d.group != nil {
		group = d.group.Digest
	}
	if d.repeats != nil {
		repeats = d.repeats.Digest
	}
	text := depgraph.Sum(bytes.TrimSuffix(d.text, []byte("\n")))
	fields := []string{string(text[:]), string(group[:]), string(repeats[:]), strconv.Itoa(d.iota)}
	for _, e := range d.imports {
		fields = append(fields, string(e.Digest[:]))
	}
	return depgraph.SumFields(fields...)
}

// appendTo writes the declaration so that it means the same outside its file. In a group, blank constants before it
// supply its expression and its iota.
func (d *goDeclaration) appendTo(out []byte) []byte {
	if d.group == nil {
		return outline.EndLine(append(out, d.text...))
	}
	out = append(out, d.group.Text...)
	blanks, expression, count := "\t_", " = iota", d.iota
	if d.repeats != nil {
		blanks, expression, count = blanks+strings.Repeat(", _", d.repeats.count-1), string(d.repeats.Text), max(count, 1)
	}
	for range count {
		out, expression = append(out, blanks+expression+"\n"...), ""
	}
	return append(outline.EndLine(append(out, d.text...)), ")\n"...)
}

func (g *goRegion) digest() depgraph.Digest {
	fields := []string{"go"}
	for _, d := range g.declarations {
		fields = append(fields, string(d.sum[:]))
	}
	return depgraph.SumFields(fields...)
}

func (g *goRegion) spans() (spans []depgraph.Span) {
	for _, d := range g.declarations {
		spans = append(spans, d.at)
	}
	return spans
}

func (g *goRegion) text() []byte {
	var texts [][]byte
	for _, d := range g.declarations {
		texts = append(texts, bytes.TrimSuffix(d.text, []byte("\n")))
	}
	return bytes.Join(texts, []byte("\n\n"))
}

// part returns a Go file. Its package has a fixed name, since the real name is not in the digest.
func (g *goRegion) part() ([]byte, error) {
	var imports, declarations []byte
	written := map[string]bool{}
	for _, d := range g.declarations {
		for _, e := range d.imports {
			if !written[string(e.Text)] {
				written[string(e.Text)], imports = true, append(imports, e.Text...)
			}
		}
		declarations = d.appendTo(append(declarations, '\n'))
	}
	return slices.Concat(outline.EndLine(bytes.TrimSpace(append([]byte("package part\n\n"), imports...))), declarations), nil
}
