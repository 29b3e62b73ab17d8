package outline

import (
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"regexp"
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
	changes, parts                    map[string]bool
	// called are the selectors that are called. excused has the traits that a call's arguments or results show it not to have.
	called  map[ast.Expr]bool
	excused map[ast.Expr]Trait
}

func (r *reader) newMentions() *mentions {
	return &mentions{
		reader: r, uses: map[string]bool{}, members: map[string]bool{}, variables: map[string]bool{}, imports: map[string]bool{},
		changes: map[string]bool{}, parts: map[string]bool{}, called: map[ast.Expr]bool{}, excused: map[ast.Expr]Trait{},
	}
}

func words(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), " ") }

func (m *mentions) digest(fields ...string) depgraph.Digest {
	return depgraph.SumSecurely(fmt.Appendf(nil, "%q", slices.Concat(fields, m.reader.unnamed, []string{words(m.imports)})))
}

func (m *mentions) fill(d *Decl, n ast.Node, fields []string) {
	d.Uses, d.Members, d.Variables = words(m.uses), words(m.members), words(m.variables)
	d.Changes, d.Parts = words(m.changes), words(m.parts)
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
		if call, ok := n.Rhs[0].(*ast.CallExpr); ok && ignoresLine(n) {
			m.excused[call.Fun] = SeesLines
		}
	case *ast.CallExpr:
		m.called[n.Fun] = true
		if s, ok := n.Fun.(*ast.SelectorExpr); ok && len(n.Args) == 1 && (s.Sel.Name == "Getenv" || s.Sel.Name == "LookupEnv") {
			if name := stringValue(n.Args[0]); name != "" && !strings.ContainsAny(name, " =\n") {
				m.variables[name], m.excused[s] = true, ComputesEnv
			}
		}
	case *ast.FuncLit:
		m.traits |= HasClosure
	case *ast.GoStmt:
		m.traits |= Goes
	case *ast.Ellipsis:
		if _, inline := n.Elt.(*ast.InterfaceType); inline || identifier(n.Elt) == "any" {
			m.traits |= MayPrint
		}
	case *ast.BasicLit:
		m.literal(stringValue(n))
	}
	return true
}

// ignoresLine reports whether a statement keeps only the file of what runtime.Caller returns.
func ignoresLine(n ast.Node) bool {
	s, ok := n.(*ast.AssignStmt)
	return ok && len(s.Lhs) == 4 && identifier(s.Lhs[2]) == "_" && identifier(s.Lhs[0]) == "_"
}

// findAskLines returns the offsets of the statements that call for line numbers. Many
// never run, such as those that report a panic, so they get probes and give no trait.
func (m *mentions) findAskLines(body *ast.BlockStmt) (offsets []int) {
	ast.PreorderStack(body, nil, func(n ast.Node, parents []ast.Node) bool {
		call, _ := n.(*ast.CallExpr)
		if call == nil || ignoresLine(parents[len(parents)-1]) {
			return true
		}
		s, _ := call.Fun.(*ast.SelectorExpr)
		if s == nil || !slices.ContainsFunc(m.reader.byName[identifier(s.X)], func(path string) bool { return traitsOf(path+"."+s.Sel.Name) == SeesLines }) {
			return true
		}
		for i := len(parents) - 1; i > 0; i-- {
			var list []ast.Stmt
			switch block := parents[i-1].(type) {
			case *ast.BlockStmt:
				list = block.List
			case *ast.CaseClause:
				list = block.Body
			case *ast.CommClause:
				list = block.Body
			}
			switch statement := parents[i].(type) {
			case *ast.CaseClause, *ast.CommClause:
			case *ast.LabeledStmt: // a jump would pass over the probe
				return true
			case ast.Stmt:
				if slices.Contains(list, statement) {
					offsets, m.excused[s] = append(offsets, m.reader.file.Offset(statement.Pos())), SeesLines
					return true
				}
			}
		}
		return true
	})
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

func stringValue(e ast.Expr) string {
	if lit, ok := e.(*ast.BasicLit); ok && lit.Kind == token.STRING {
		value, _ := strconv.Unquote(lit.Value)
		return value
	}
	return ""
}

// linePlace matches a place in Go source, which a test may compare with the one that a library gives.
var linePlace = regexp.MustCompile(`\.go:\d`)

// literal notes a string that is spelled like a variable or a place, and the variables that it names after a dollar sign.
func (m *mentions) literal(value string) {
	if strings.HasSuffix(value, ".go") && !strings.Contains(value, "testdata/") {
		m.traits |= NamesSource
	}
	const spelling = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
	if linePlace.MatchString(value) {
		m.traits |= SeesLines
	}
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
	switch name {
	case "AddSource", "FileLine":
		m.traits |= SeesLines
	case "Go":
		m.traits |= Goes
	}
	if qualifier == "C" {
		m.traits |= ListsEnv
	}
	if qualifier != "" && ast.IsExported(name) {
		m.uses[qualifier+"."+name] = true
	}
	for _, path := range m.reader.byName[qualifier] {
		m.imports[qualifier+"="+path] = true
		m.traits |= traitsOf(path+"."+name) &^ m.excused[s]
	}
}

func traitsOf(qualified string) Trait {
	switch qualified {
	case "runtime.Caller", "runtime.Callers", "runtime.CallersFrames", "runtime.Stack", "runtime/debug.Stack", "runtime/debug.PrintStack",
		"log.Lshortfile", "log.Llongfile":
		return SeesLines
	case "os.Getenv", "os.LookupEnv", "os.ExpandEnv", "os.UserConfigDir", "os.UserCacheDir", "net/http.ProxyFromEnvironment":
		return ReadsEnv | ComputesEnv
	case "os.Environ", "syscall.Getenv", "syscall.Environ":
		return ReadsEnv | ListsEnv
	case "os/exec.Command", "os/exec.CommandContext", "os/exec.Cmd", "os.StartProcess", "syscall.Exec", "syscall.ForkExec":
		return ReadsEnv | ListsEnv | Spawns
	case "go/parser.ParseDir":
		return NamesSource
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
