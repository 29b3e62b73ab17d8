package outline

import (
	"go/ast"
	"go/build/constraint"
	"go/doc"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"revalidate/depgraph"
)

// reader goes through the declarations of a file in order.
type reader struct {
	*File
	file   *token.File
	tokens []lexeme
	// byName has the path of each import whose name is known, and unnamed the others.
	byName  map[string][]string
	unnamed []string
	// directives are those not yet given to a declaration.
	directives []*ast.Comment
	// outputs has what each example that runs is to print.
	outputs map[string]string
}

// Parse returns the outline of a source file.
func Parse(src []byte) *File {
	files := token.NewFileSet()
	parsed, err := parser.ParseFile(files, "", src, parser.ParseComments|parser.SkipObjectResolution)
	r := &reader{File: &File{Package: parsed.Name.Name, Broken: err != nil}, file: files.File(parsed.FileStart)}
	r.comments(parsed)
	r.imports(parsed)
	if r.Broken {
		for _, decl := range parsed.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && r.role(fn) == Test {
				r.Decls = append(r.Decls, Decl{Name: fn.Name.Name, Traits: Test})
			}
		}
		return r.File
	}
	r.tokens, r.outputs = scan(src), map[string]string{}
	for _, e := range doc.Examples(parsed) {
		if e.Output != "" || e.EmptyOutput {
			r.outputs["Example"+e.Name] = strconv.FormatBool(e.Unordered) + e.Output
		}
	}
	for _, decl := range parsed.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			r.function(decl)
		case *ast.GenDecl:
			r.general(decl)
		}
	}
	return r.File
}

func (r *reader) comments(parsed *ast.File) {
	for _, group := range parsed.Comments {
		for _, c := range group.List {
			switch header := !parsed.Package.IsValid() || c.Pos() < parsed.Package; {
			case header && (constraint.IsGoBuild(c.Text) || constraint.IsPlusBuild(c.Text) && group != parsed.Doc):
				r.Constraints += c.Text + "\n"
			case strings.HasPrefix(c.Text, "//go:debug"):
				r.Debug += c.Text + "\n"
			case strings.HasPrefix(c.Text, "//go:linkname"):
				r.Opaque = "//go:linkname"
				if fields := strings.Fields(c.Text); len(fields) > 2 {
					slash := strings.LastIndexByte(fields[2], '/') + 1
					last, _, _ := strings.Cut(fields[2][slash:], ".")
					r.Linked = append(r.Linked, fields[2][:slash]+strings.ReplaceAll(last, "%2e", "."))
				}
			case strings.HasPrefix(c.Text, "//go:") && !strings.HasPrefix(c.Text, "//go:generate"):
				r.directives = append(r.directives, c)
			}
		}
	}
}

// imports guesses each import's name from its path. One whose guess the file
// never uses has some other name, and counts for every declaration.
func (r *reader) imports(parsed *ast.File) {
	qualifiers := map[string]bool{}
	for n := range ast.Preorder(parsed) {
		if s, ok := n.(*ast.SelectorExpr); ok {
			qualifiers[identifier(s.X)] = true
		}
	}
	r.byName = map[string][]string{}
	for _, spec := range parsed.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		i, names := Import{Path: path}, likelyNames(path)
		if spec.Name != nil {
			i.Name, names = spec.Name.Name, []string{spec.Name.Name}
		}
		if r.Imports = append(r.Imports, i); path == "C" {
			r.Opaque = "cgo"
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !qualifiers[name] })
		for _, name := range names {
			r.byName[name] = append(r.byName[name], path)
		}
		if len(names) == 0 && i.Name != "_" {
			r.unnamed = append(r.unnamed, i.Name+" "+path)
		}
	}
	slices.Sort(r.unnamed)
}

func likelyNames(path string) []string {
	parts := strings.Split(path, "/")
	last := parts[len(parts)-1]
	names := strings.FieldsFunc(last, func(c rune) bool { return c == '.' || c == '-' })
	if len(parts) > 1 && len(last) > 1 && last[0] == 'v' && strings.Trim(last[1:], "0123456789") == "" {
		names = append(names, likelyNames(parts[len(parts)-2])...)
	}
	return names
}

func identifier(e ast.Expr) string {
	if id, ok := e.(*ast.Ident); ok {
		return id.Name
	}
	return ""
}

// takeDirectives returns those that come before end and belong to no earlier declaration.
func (r *reader) takeDirectives(end token.Pos) (texts []string) {
	for ; len(r.directives) > 0 && r.directives[0].Pos() < end; r.directives = r.directives[1:] {
		texts = append(texts, r.directives[0].Text)
	}
	return texts
}

func (r *reader) function(fn *ast.FuncDecl) {
	d := Decl{Kind: Func, Name: fn.Name.Name, Traits: r.role(fn)}
	m, end := r.newMentions(), fn.End()
	if fn.Recv.NumFields() > 0 {
		m.add(fn.Recv)
		d.Receiver = firstIdentifier(fn.Recv.List[0].Type)
		for n := range ast.Preorder(fn.Recv) {
			switch n.(type) {
			case *ast.StarExpr:
				d.Traits |= OnPointer
			case *ast.IndexExpr, *ast.IndexListExpr:
				d.Traits |= Generic
			}
		}
	}
	m.add(fn.Type)
	if d.Levels = m.fieldLevels(fn.Type.Results); fn.Type.TypeParams != nil {
		d.Traits, d.Levels = d.Traits|Generic, Unbounded
	}
	if fn.Body != nil {
		end, d.Body, d.Line = fn.Body.Lbrace, r.file.Offset(fn.Body.Lbrace)+1, r.file.PositionFor(fn.Body.Lbrace, false).Line
	} else if r.Opaque == "" {
		r.Opaque = "assembly"
	}
	d.SignatureUses, d.Signature = words(m.uses), m.digest(r.text(fn.Pos(), end))
	if fn.Body != nil {
		d.AskLines = m.findAskLines(fn.Body)
		m.add(fn.Body)
		m.addChanges(fn.Body)
		if r.findParallel(fn, &d); d.Has(Main) && tearsDown(strings.ReplaceAll(r.text(fn.Body.Pos(), fn.End()), "\x00", " ")) {
			d.Traits |= TearsDown
		}
	}
	if linePlace.MatchString(r.outputs[d.Selector()]) {
		d.Traits |= SeesLines
	}
	m.fill(&d, fn, append(r.takeDirectives(fn.End()), r.text(fn.Pos(), fn.End()), r.outputs[d.Selector()]))
	r.Decls = append(r.Decls, d)
}

var endsWithRun = regexp.MustCompile(`[{;] (os \. Exit \( \w+ \. Run \( \) \)|\w+ \. Run \( \)) } $`)

// tearsDown takes the tokens of TestMain's body, with a space after each.
func tearsDown(body string) bool {
	return !endsWithRun.MatchString(body) || strings.Contains(body, " defer ")
}

// findParallel notes the name of a test's parameter, and where the test lets others go first.
func (r *reader) findParallel(fn *ast.FuncDecl, d *Decl) {
	if !d.Has(Test) || !takes(fn, "T") && !takes(fn, "F") {
		return
	}
	if names := fn.Type.Params.List[0].Names; len(names) == 1 && names[0].Name != "_" {
		d.T = names[0].Name
	}
	for _, statement := range fn.Body.List {
		if s, ok := statement.(*ast.ExprStmt); ok && d.Parallel == 0 && r.text(s.Pos(), s.End()) == d.T+"\x00.\x00Parallel\x00(\x00)\x00" {
			d.Parallel = r.file.Offset(s.End())
		}
	}
}

func firstIdentifier(e ast.Expr) string {
	for n := range ast.Preorder(e) {
		if id, ok := n.(*ast.Ident); ok {
			return id.Name
		}
	}
	return ""
}

// role says how the go command treats a function. The go command reports a wrong signature itself.
func (r *reader) role(fn *ast.FuncDecl) Trait {
	name := fn.Name.Name
	switch {
	case fn.Recv != nil:
		return 0
	case name == "init":
		return Startup
	case name == "TestMain" && !takes(fn, "T"):
		return Main
	case hasTestPrefix(name, "Test") || hasTestPrefix(name, "Fuzz") || r.outputs[name] != "":
		return Test
	}
	return 0
}

func takes(fn *ast.FuncDecl, typeName string) bool {
	if fn.Type.Params.NumFields() != 1 {
		return false
	}
	pointer, ok := fn.Type.Params.List[0].Type.(*ast.StarExpr)
	if !ok {
		return false
	}
	s, qualified := pointer.X.(*ast.SelectorExpr)
	return qualified && s.Sel.Name == typeName || identifier(pointer.X) == typeName
}

func hasTestPrefix(name, prefix string) bool {
	rest, ok := strings.CutPrefix(name, prefix)
	next, _ := utf8.DecodeRuneInString(rest)
	return ok && !unicode.IsLower(next)
}

func (r *reader) general(decl *ast.GenDecl) {
	var repeated *ast.ValueSpec
	for i, spec := range decl.Specs {
		m, d := r.newMentions(), Decl{Kind: Var}
		directives := r.takeDirectives(spec.End())
		fields := append(slices.Clip(directives), decl.Tok.String(), r.text(spec.Pos(), spec.End()))
		var names []*ast.Ident
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d.Kind, d.Levels, names = Type, m.levels(spec.Type), []*ast.Ident{spec.Name}
			if m.add(spec); spec.Assign.IsValid() {
				d.Traits = Alias
			}
		case *ast.ValueSpec:
			m.add(spec)
			if names, d.Levels = spec.Names, m.valueLevels(spec); decl.Tok == token.VAR {
				for _, value := range spec.Values {
					m.addChanges(value)
				}
				if d.Embeds = embedPatterns(directives); slices.ContainsFunc(spec.Values, r.hasEffects) {
					d.Traits = Startup
				}
				break
			}
			if d.Kind = Const; len(spec.Values) > 0 {
				repeated = spec
			} else if repeated != nil {
				m.addValues(repeated)
				d.Levels = m.valueLevels(repeated)
				fields = append(fields, r.text(repeated.Names[len(repeated.Names)-1].End(), repeated.End()))
			}
			if m.uses["iota"] {
				fields = append(fields, strconv.Itoa(i))
			}
		}
		m.fill(&d, spec, fields)
		for _, name := range names {
			d.Name = name.Name
			r.Decls = append(r.Decls, d)
		}
	}
}

func embedPatterns(directives []string) (patterns []string) {
	for _, text := range directives {
		rest, ok := strings.CutPrefix(text, "//go:embed")
		for rest = strings.TrimSpace(rest); ok && rest != ""; rest = strings.TrimSpace(rest) {
			written := strings.Fields(rest)[0]
			pattern := written
			if quoted, err := strconv.QuotedPrefix(rest); err == nil {
				written = quoted
				pattern, _ = strconv.Unquote(quoted)
			}
			patterns, rest = append(patterns, pattern), rest[len(written):]
		}
	}
	return patterns
}

// layout digests where the tokens of a node are, as the runtime would report it.
func (r *reader) layout(n ast.Node) depgraph.Digest {
	buf := []byte(r.file.Position(n.Pos()).Filename)
	for _, l := range r.between(n.Pos(), n.End()) {
		buf = strconv.AppendInt(append(buf, ' '), int64(l.line), 10)
	}
	return depgraph.SumSecurely(buf)
}
