package outline

import (
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

// mentions collects what a declaration names. It knows no scopes, so a local
// name counts as the package's of the same spelling, which is only too wide.
type mentions struct {
	reader                            *reader
	uses, members, variables, imports map[string]bool
	traits                            Trait
	// called are the selectors that are called, and ignoresLine the calls whose line number is thrown away.
	called, ignoresLine map[ast.Expr]bool
}

func (r *reader) newMentions() *mentions {
	return &mentions{
		reader: r, uses: map[string]bool{}, members: map[string]bool{}, variables: map[string]bool{}, imports: map[string]bool{},
		called: map[ast.Expr]bool{}, ignoresLine: map[ast.Expr]bool{},
	}
}

func words(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), " ") }

func (m *mentions) digest(fields ...string) depgraph.Digest {
	return depgraph.SumSecurely(fmt.Appendf(nil, "%q", slices.Concat(fields, m.reader.unnamed, []string{words(m.imports)})))
}

func (m *mentions) fill(d *Decl, n ast.Node, fields []string) {
	d.Uses, d.Members, d.Variables = words(m.uses), words(m.members), words(m.variables)
	d.Digest, d.Layout, d.Traits = m.digest(fields...), m.reader.layout(n), d.Traits|m.traits
}

func (m *mentions) addValues(spec *ast.ValueSpec) {
	if spec.Type != nil {
		m.add(spec.Type)
	}
	for _, value := range spec.Values {
		m.add(value)
	}
}

func (m *mentions) add(n ast.Node) { ast.Inspect(n, m.visit) }

func (m *mentions) visit(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.Ident:
		if m.uses[n.Name] = true; n.Name == "AddSource" {
			m.traits |= SeesLines
		}
	case *ast.SelectorExpr:
		m.selector(n)
		m.add(n.X)
		return false
	case *ast.Field:
		m.add(n.Type)
		return false
	case *ast.StructType:
		m.declare(n.Fields)
	case *ast.InterfaceType:
		m.declare(n.Methods)
	case *ast.AssignStmt:
		if call, ok := n.Rhs[0].(*ast.CallExpr); ok && len(n.Lhs) == 4 && identifier(n.Lhs[2]) == "_" && identifier(n.Lhs[0]) == "_" {
			m.ignoresLine[call.Fun] = true
		}
	case *ast.CallExpr:
		m.called[n.Fun] = true
		if s, ok := n.Fun.(*ast.SelectorExpr); ok && len(n.Args) == 1 && (s.Sel.Name == "Getenv" || s.Sel.Name == "LookupEnv") {
			if name := stringValue(n.Args[0]); name != "" && !strings.ContainsAny(name, " =\n") {
				m.variables[name] = true
			}
		}
	case *ast.BasicLit:
		m.literal(stringValue(n))
	}
	return true
}

func stringValue(e ast.Expr) string {
	if lit, ok := e.(*ast.BasicLit); ok && lit.Kind == token.STRING {
		value, _ := strconv.Unquote(lit.Value)
		return value
	}
	return ""
}

// literal notes a string that is spelled like a variable, and those that it names after a dollar sign.
func (m *mentions) literal(value string) {
	const spelling = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
	for i, part := range strings.Split(value, "$") {
		part = strings.TrimPrefix(part, "{")
		name := part[:len(part)-len(strings.TrimLeft(part, spelling))]
		if len(name) > 1 && len(name) < 100 && name[0] > '9' && (i > 0 || name == value) {
			m.variables[name] = true
		}
	}
}

func (m *mentions) declare(fields *ast.FieldList) {
	for _, field := range fields.List {
		for _, name := range field.Names {
			m.members[name.Name] = true
		}
		if len(field.Names) == 0 {
			m.members[firstIdentifier(field.Type)] = true
		}
	}
}

func (m *mentions) selector(s *ast.SelectorExpr) {
	qualifier, name := identifier(s.X), s.Sel.Name
	if m.uses["."+name] = true; !m.called[s] && !ast.IsExported(name) {
		m.members[name] = true
	}
	if name == "AddSource" || name == "FileLine" {
		m.traits |= SeesLines
	}
	if qualifier != "" && ast.IsExported(name) {
		m.uses[qualifier+"."+name] = true
	}
	for _, path := range m.reader.byName[qualifier] {
		m.imports[qualifier+"="+path] = true
		if !m.ignoresLine[s] || name != "Caller" {
			m.traits |= traitsOf(path + "." + name)
		}
	}
}

func traitsOf(qualified string) Trait {
	switch qualified {
	case "runtime.Caller", "runtime.Callers", "runtime.CallersFrames", "runtime.Stack", "runtime/debug.Stack", "runtime/debug.PrintStack",
		"log.Lshortfile", "log.Llongfile":
		return SeesLines
	case "os.Getenv", "os.LookupEnv", "os.Environ", "os.ExpandEnv", "syscall.Getenv":
		return ReadsEnv
	case "os/exec.Command", "os/exec.CommandContext", "os.StartProcess":
		return ReadsEnv | Mutates
	case "os.WriteFile", "os.Create", "os.OpenFile", "os.Rename", "os.Remove", "os.RemoveAll", "os.Mkdir", "os.MkdirAll", "os.Chmod",
		"os.Symlink", "os.Link", "os.Truncate", "os.CopyFS", "io/ioutil.WriteFile", "database/sql.Open", "database/sql.OpenDB":
		return Mutates
	case "testing.AllocsPerRun", "testing.Benchmark", "runtime.ReadMemStats":
		return CountsAllocs
	}
	return 0
}

// hasEffects reports whether evaluating e could be noticed by code that never
// uses its value: it calls something, or it can panic.
func (r *reader) hasEffects(e ast.Expr) (found bool) {
	ast.Inspect(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit, *ast.ArrayType, *ast.MapType, *ast.FuncType, *ast.StructType, *ast.ChanType, *ast.InterfaceType:
			return false
		case *ast.CallExpr:
			found = found || !r.isPure(n) || slices.ContainsFunc(n.Args, r.hasEffects)
			return false
		case *ast.CompositeLit:
			found = found || slices.ContainsFunc(n.Elts, r.hasEffects)
			return false
		case *ast.SelectorExpr:
			found = found || len(r.byName[identifier(n.X)]) == 0
		case *ast.IndexExpr, *ast.SliceExpr, *ast.StarExpr, *ast.TypeAssertExpr:
			found = true
		case *ast.UnaryExpr:
			found = found || n.Op == token.ARROW
		case *ast.BinaryExpr:
			_, constant := n.Y.(*ast.BasicLit)
			found = found || !constant && slices.Contains([]token.Token{token.QUO, token.REM, token.SHL, token.SHR, token.EQL, token.NEQ}, n.Op)
		}
		return !found
	})
	return found
}

// isPure reports whether a call is one of the common ones that only make a value.
func (r *reader) isPure(call *ast.CallExpr) bool {
	switch fun := ast.Unparen(call.Fun).(type) {
	case *ast.ArrayType:
		return fun.Len == nil
	case *ast.StarExpr:
		return len(call.Args) == 1 && identifier(call.Args[0]) == "nil"
	case *ast.SelectorExpr:
		return fun.Sel.Name == "New" && slices.Equal(r.byName[identifier(fun.X)], []string{"errors"})
	case *ast.Ident:
		return fun.Name == "new" || fun.Name == "make" && len(call.Args) == 1
	}
	return false
}
