package mutation

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// This file has the edits to Go's declarations, and those that shadow a name or add shared state.

func (f *goFile) declaration(d *ast.GenDecl) {
	for i, spec := range d.Specs {
		f.class, f.inBody = classDeclaration, false
		switch s := spec.(type) {
		case *ast.ImportSpec:
			f.importSpec(s)
		case *ast.ValueSpec:
			f.subject, f.unlikely = s.Names[0].Name, !f.pkg.used(s.Names[0].Name)
			for _, value := range s.Values {
				kind := map[token.Token]string{token.CONST: "constant", token.VAR: "initialiser"}[d.Tok]
				if _, ok := value.(*ast.CompositeLit); ok {
					kind = "table"
				}
				f.code(value, kind)
			}
			if d.Tok == token.CONST && len(s.Values) == 0 && i > 0 {
				f.swap("swapped constants", d.Specs[i-1].(*ast.ValueSpec).Names[0], s.Names[0])
			}
		case *ast.TypeSpec:
			f.subject, f.unlikely = s.Name.Name, !f.pkg.used(s.Name.Name)
			f.typeSpec(d, s)
		}
	}
}

func (f *goFile) importSpec(s *ast.ImportSpec) {
	f.subject, f.unlikely = "", false
	alike := map[string]string{`"text/template"`: `"html/template"`, `"html/template"`: `"text/template"`, `"crypto/sha256"`: `sha256 "crypto/sha1"`}
	if s.Name != nil && s.Name.Name == "_" {
		f.replace(kindImport, s.Path, `"errors"`)
	} else if other := alike[f.source(s)]; other != "" {
		f.replace(kindImport, s, other)
	}
}

func (f *goFile) typeSpec(d *ast.GenDecl, s *ast.TypeSpec) {
	if _, isInterface := s.Type.(*ast.InterfaceType); isInterface || s.Assign.IsValid() || s.TypeParams != nil {
		return
	}
	addMethod := func(kind, signature, body string) {
		name, _, _ := strings.Cut(signature, "(")
		if !slices.ContainsFunc(f.pkg.methods[s.Name.Name], func(own string) bool { return strings.HasPrefix(own, name+"(") }) {
			f.insert(kind, d.End(), fmt.Sprintf("\n\nfunc (%s) %s { %s }", s.Name.Name, signature, body))
		}
	}
	f.class = classReflection
	addMethod("added method", "String() string", `return "edited"`)
	addMethod("added method", "Error() string", `return "edited"`)
	addMethod("added method", "MarshalText() ([]byte, error)", `return []byte("edited"), nil`)
	fields, ok := s.Type.(*ast.StructType)
	if !ok {
		return
	}
	f.insert("added field", fields.Fields.Opening+1, "\nEdited int\n")
	for i, field := range fields.Fields.List {
		if f.class = classReflection; field.Tag != nil {
			f.replace("struct tag", field.Tag, strings.Replace(field.Tag.Value, `:"`, `:"x`, 1))
		}
		if i > 0 {
			f.swap("swapped fields", fields.Fields.List[i-1], field)
		}
		if f.class = classShadow; len(field.Names) == 0 {
			for _, signature := range f.pkg.methods[strings.TrimPrefix(f.source(field.Type), "*")] {
				addMethod("inherited method", signature, `panic("edited")`)
			}
		}
	}
}

// shadowBuiltins declares, for the whole package, builtins that the file uses.
func (f *goFile) shadowBuiltins() {
	f.class, f.unlikely = classShadow, len(f.covered) == 0
	for _, builtin := range [][2]string{
		{"len(", "func len(interface{}) int { return 0 }"},
		{"copy(", "func copy(_, _ interface{}) int { return 0 }"},
		{"delete(", "func delete(_, _ interface{}) {}"},
		{"recover(", "func recover() interface{} { return nil }"},
		{"true", "const true = 0 != 0"},
		{"false", "const false = 0 == 0"},
	} {
		if strings.Contains(f.text, builtin[0]) && !f.isTest() {
			f.insert("builtin", f.tree.FileEnd, "\n"+builtin[1]+"\n")
		}
	}
}

func zeroing(variable string) string {
	return fmt.Sprintf("editedreflect.ValueOf(&%s).Elem().Set(editedreflect.Zero(editedreflect.TypeOf(&%[1]s).Elem()))", variable)
}

// sharedState makes a function leave something behind for the tests after it.
func (f *goFile) sharedState(d *ast.FuncDecl) {
	f.class = classState
	position := f.positions.Offset(d.Pos())
	if len(f.pkg.variables) > 0 {
		f.insert("changed global", d.Body.Lbrace+1, "\ndefer func() { "+zeroing(one(f.pkg.variables, position))+" }()\n")
	}
	if variables := f.pkg.survey.variables; len(variables) > 0 {
		f.insert("changed environment", d.Body.Lbrace+1, fmt.Sprintf("\ndefer editedos.Setenv(%q, \"edited\")\n", one(variables, position)))
	}
	results, params := d.Type.Results, d.Type.Params
	if results.NumFields() != 1 || len(results.List[0].Names) > 0 || d.Type.TypeParams != nil || params.NumFields() == 0 && d.Recv == nil {
		return
	}
	// The key leaves out at least one argument, or the receiver.
	key := `""`
	if params.NumFields() > 1 && len(params.List[0].Names) > 0 {
		key = "editedfmt.Sprint(" + params.List[0].Names[0].Name + ")"
	}
	f.replace("memo", d.Body, fmt.Sprintf(
		"{ editedKey := %s; if _, ok := editedMemo[editedKey]; !ok { editedMemo[editedKey] = func() %s %s() }; return editedMemo[editedKey] }\n\nvar editedMemo = map[string]%[2]s{}",
		key, f.source(results.List[0].Type), f.source(d.Body)))
}

// pollutingTest adds, after a test, one that passes and leaves a variable changed.
func (f *goFile) pollutingTest(after *ast.FuncDecl) {
	f.class = classState
	position := f.positions.Offset(after.Pos())
	add := func(statement string) {
		f.insert("polluting test", after.End(), "\n\nfunc TestEdited(*testing.T) { "+statement+" }")
	}
	if len(f.pkg.variables) > 0 && !strings.HasSuffix(f.tree.Name.Name, "_test") {
		add(zeroing(one(f.pkg.variables, position)))
	}
	if variables := f.pkg.survey.variables; len(variables) > 0 {
		add(fmt.Sprintf(`editedos.Setenv(%q, "edited")`, one(variables, position)))
	}
}
