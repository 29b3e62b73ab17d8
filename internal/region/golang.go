package region

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"strings"

	"revalidate/depgraph"
)

// parseGo returns a region for each name that the file declares at its top level.
func parseGo(src *source) (outline, error) {
	files := token.NewFileSet()
	parsed, err := parser.ParseFile(files, "", src.text, parser.ParseComments|parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok && len(list) > 0 {
		// The offset, unlike the line, is not moved by //line comments.
		return nil, &SyntaxError{src.line(list[0].Pos.Offset), "invalid Go: " + brief(list[0].Msg)}
	} else if err != nil {
		return nil, &SyntaxError{Message: "invalid Go: " + brief(err.Error())}
	}
	r := &goReader{src: src, file: files.File(parsed.Package), comments: parsed.Comments, byName: map[string]*goRegion{}}
	r.imports = findGoImports(r, parsed)
	r.root = (&style{src: src, name: "go file", loose: true}).root()
	r.end = r.offset(parsed.Name.End())
	for _, decl := range parsed.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			r.function(decl)
		case *ast.GenDecl:
			r.general(decl)
		}
		r.end = max(r.end, r.offset(decl.End()))
	}
	gist := func(name string) string {
		return strings.ToLower(strings.TrimSuffix(name[strings.LastIndexByte(name, '.')+1:], "()"))
	}
	return newNamedOutline(r.root, gist, "the file declares nothing"), nil
}

// goReader goes through the declarations of a file in order.
type goReader struct {
	src     *source
	file    *token.File
	imports *goImports
	root    *passage
	byName  map[string]*goRegion
	// end is the offset past all that has been read, and comments are those not yet passed.
	end      int
	comments []*ast.CommentGroup
}

func (r *goReader) offset(pos token.Pos) int { return r.file.Offset(pos) }

func (r *goReader) span(n ast.Node) depgraph.Span { return span(r.offset(n.Pos()), r.offset(n.End())) }

// take returns the span of a declaration with its doc comment, the compiler
// directives above that, and the comment that ends its last line.
func (r *goReader) take(n ast.Node, doc *ast.CommentGroup) depgraph.Span {
	at := r.span(n)
	for ; len(r.comments) > 0 && r.comments[0].Pos() < n.End(); r.comments = r.comments[1:] {
		if group := r.comments[0]; r.offset(group.Pos()) >= r.end && (group == doc || hasDirective(group)) {
			at.Start = min(at.Start, r.offset(group.Pos()))
		}
	}
	if len(r.comments) > 0 && r.offset(r.comments[0].Pos()) == r.src.skip(at.End, " \t") {
		at.End = r.offset(r.comments[0].End())
	}
	if start := len(bytes.TrimRight(r.src.text[:at.Start], " \t")); start > 0 && r.src.text[start-1] == '\n' {
		at.Start = max(start, r.end)
	}
	if end := r.src.skip(at.End, " \t"); r.src.at(end) == '\n' {
		at.End = end + 1
	}
	r.end = at.End
	return at
}

// hasDirective reports whether comments instruct the compiler about the next
// declaration, which they do across blank lines too.
func hasDirective(group *ast.CommentGroup) bool {
	for _, comment := range group.List {
		if strings.HasPrefix(comment.Text, "//go:") && !strings.HasPrefix(comment.Text, "//go:generate") {
			return true
		}
	}
	return false
}

func (r *goReader) function(decl *ast.FuncDecl) {
	name, kind := decl.Name.Name, "function"
	if decl.Recv != nil && len(decl.Recv.List) > 0 {
		name, kind = receiverName(decl.Recv.List[0].Type)+"."+name, "method"
	}
	at := r.take(decl, decl.Doc)
	r.add(name, kind, at, at, &goDeclaration{text: r.src.slice(at), imports: r.imports.usedBy(decl)})
}

func receiverName(receiver ast.Expr) (name string) {
	ast.Inspect(receiver, func(n ast.Node) bool {
		if ident, ok := n.(*ast.Ident); ok && name == "" {
			name = ident.Name
		}
		return name == ""
	})
	return name
}

func (r *goReader) general(decl *ast.GenDecl) {
	if decl.Tok == token.IMPORT {
		return
	}
	if !decl.Lparen.IsValid() {
		at := r.take(decl, decl.Doc)
		r.addSpec(decl.Tok, decl.Specs[0], at, &goDeclaration{text: r.src.slice(at), imports: r.imports.usedBy(decl)})
		return
	}
	var opening []byte
	if decl.Doc != nil {
		opening = endLine(append(opening, r.src.slice(r.span(decl.Doc))...))
	}
	group := newExcerpt(append(opening, decl.Tok.String()+" (\n"...))
	r.end = r.offset(decl.Lparen) + 1
	var expression *goExpression
	for i, spec := range decl.Specs {
		d := &goDeclaration{group: group, imports: r.imports.usedBy(spec)}
		var at depgraph.Span
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			at = r.take(spec, spec.Doc)
			d.text = r.unaligned(at, spec.Name, spec)
		case *ast.ValueSpec:
			at = r.take(spec, spec.Doc)
			d.text = r.unaligned(at, spec.Names[len(spec.Names)-1], spec.Type, spec)
			if decl.Tok != token.CONST {
				break
			}
			if len(spec.Values) > 0 {
				expression = r.expression(spec, d.imports)
			} else if expression != nil {
				d.repeats = expression
			}
			if expression != nil && expression.usesIota {
				d.iota = i
			}
		}
		r.addSpec(decl.Tok, spec, at, d)
	}
}

// unaligned returns the text of a span with a single space after each of the
// nodes. There gofmt pads an entry of a group to line up with its neighbours.
func (r *goReader) unaligned(at depgraph.Span, nodes ...ast.Node) []byte {
	var text []byte
	for _, n := range nodes {
		if n == nil {
			continue
		}
		if end := r.offset(n.End()); end >= at.Start && end < at.End && r.src.at(end) == ' ' {
			text = append(text, r.src.text[at.Start:end+1]...)
			at.Start = min(r.src.skip(end, " "), at.End)
		}
	}
	return append(text, r.src.slice(at)...)
}

func (r *goReader) expression(spec *ast.ValueSpec, imports []*excerpt) *goExpression {
	text := []byte(" ")
	if spec.Type != nil {
		text = append(append(text, r.src.slice(r.span(spec.Type))...), ' ')
	}
	values := span(r.offset(spec.Values[0].Pos()), r.offset(spec.End()))
	e := &goExpression{excerpt: newExcerpt(append(append(text, "= "...), r.src.slice(values)...)), count: len(spec.Values), imports: imports}
	for n := range ast.Preorder(spec) {
		if ident, ok := n.(*ast.Ident); ok && ident.Name == "iota" {
			e.usesIota = true
		}
	}
	return e
}

// addSpec adds a region for each name of a spec. They have the same content,
// but spans cannot be shared: each later name has just its own bytes.
func (r *goReader) addSpec(keyword token.Token, spec ast.Spec, at depgraph.Span, d *goDeclaration) {
	if spec, ok := spec.(*ast.TypeSpec); ok {
		r.add(spec.Name.Name, "type", at, at, d)
		return
	}
	names := spec.(*ast.ValueSpec).Names
	rest := at
	for _, name := range names[1:] {
		own := r.span(name)
		r.add(names[0].Name, keyword.String(), span(rest.Start, own.Start), at, d)
		r.add(name.Name, keyword.String(), own, at, d)
		rest.Start = own.End
	}
	if rest.Start < rest.End {
		r.add(names[0].Name, keyword.String(), rest, at, d)
	}
}

func (r *goReader) add(name, kind string, at, extent depgraph.Span, d *goDeclaration) {
	region := r.byName[name]
	if region == nil {
		region = &goRegion{place: place{selector: name, kind: kind, extent: extent}}
		r.byName[name], r.root.subs = region, append(r.root.subs, region)
	}
	region.spans, region.extent.End = append(region.spans, at), extent.End
	if last := len(region.declarations) - 1; last < 0 || region.declarations[last] != d {
		region.declarations = append(region.declarations, d)
	}
}

// goRawStrings returns the raw string literals, even of a file that does not parse.
func goRawStrings(src *source) []depgraph.Span {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(src.text))
	s.Init(file, src.text, nil, 0)
	var literals []depgraph.Span
	for {
		pos, kind, literal := s.Scan()
		if kind == token.EOF {
			return literals
		}
		if kind == token.STRING && len(literal) > 1 && literal[0] == '`' && strings.HasSuffix(literal, "`") {
			literals = append(literals, span(file.Offset(pos), file.Offset(pos)+len(literal)))
		}
	}
}
