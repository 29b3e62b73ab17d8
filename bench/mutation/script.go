package mutation

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

// A script is a file of Python, JavaScript or TypeScript. Its edits are found with tree-sitter.
type script struct {
	*syntax.Tree
	*survey
	dialect
	file string
	// bodies are those of its functions that lie in no other function, and executed has the ones that tests run.
	bodies   []*syntax.Node
	executed map[*syntax.Node]bool
	// globals are the variables and functions that its top level defines, and that something mentions.
	globals []string
	edits   []Edit
}

// A dialect has the edits that are written differently in each language.
type dialect interface {
	// start returns where and how a statement can be inserted to run first in a body. The format is empty if none can.
	start(s *script, body *syntax.Node) (offset int, format string)
	// probe is a statement that creates a file, the first time that it runs.
	probe(file string) string
	// visit adds the edits to one node.
	visit(s *script, n *syntax.Node, at place)
}

// A place describes what surrounds a node.
type place struct {
	// kind is that of the edits to values here, outside function bodies.
	kind string
	// name is that of the innermost definition outside function bodies. owner is the function whose body this is, if any.
	name  string
	owner *syntax.Node
	// classes has the methods of each class in the project, by name.
	classes map[string][]string
}

func parseScripts(all *survey) (scripts []*script) {
	for _, file := range all.files() {
		tree, err := syntax.Of(file).Parse([]byte(all.sources[file]))
		// The files at the top are configs and build scripts.
		if err != nil || !strings.Contains(file, "/") {
			continue
		}
		s := &script{Tree: tree, survey: all, dialect: javascript{}, file: file, executed: map[*syntax.Node]bool{}}
		if strings.HasSuffix(file, ".py") {
			s.dialect = python{}
		}
		tree.Root.Walk(func(n *syntax.Node) bool {
			if body := n.Child("body"); n.IsFunction() && body != nil {
				s.bodies = append(s.bodies, body)
			}
			return !n.IsFunction()
		})
		for _, top := range tree.Root.Children {
			top.Walk(func(n *syntax.Node) bool {
				if name := s.defines(n); name != "" && !isClass(n) && all.used(name) && !strings.HasPrefix(name, "__") {
					s.globals = append(s.globals, name)
				}
				return !n.IsFunction() && !isClass(n)
			})
		}
		scripts = append(scripts, s)
	}
	return scripts
}

func scriptEdits(all *survey, c *harness.Copy, cover bool) []Edit {
	scripts := parseScripts(all)
	if cover {
		markExecuted(scripts, c)
	}
	return editsOf(scripts)
}

func editsOf(scripts []*script) (edits []Edit) {
	classes := map[string][]string{}
	for _, s := range scripts {
		s.Root.Walk(func(n *syntax.Node) bool {
			if isClass(n) {
				classes[s.defines(n)] = s.methods(n)
			}
			return true
		})
	}
	for _, s := range scripts {
		s.walk(s.Root, place{kind: "constant", classes: classes})
		edits = append(edits, s.edits...)
	}
	return edits
}

// markExecuted runs the tests with a probe in each function of the code. It leaves the probes in the copy.
func markExecuted(scripts []*script, c *harness.Copy) {
	dir := harness.Must(os.MkdirTemp(c.Home, "probes"))
	mark := func(script, body int) string { return fmt.Sprintf("f%d_%d", script, body) }
	for i, s := range scripts {
		text := string(s.Source)
		for j, body := range slices.Backward(s.bodies) {
			if at, format := s.start(s, body); format != "" && !harness.IsTest(s.file) {
				text = text[:at] + fmt.Sprintf(format, s.probe(filepath.Join(dir, mark(i, j)))) + text[at:]
			}
		}
		c.Write(s.file, []byte(text))
	}
	c.Test(harness.Request{}).MustHaveRun("with probes in its functions, the plain runner")
	for i, s := range scripts {
		probed := false
		for j, body := range s.bodies {
			s.executed[body] = harness.Exists(dir, mark(i, j))
			probed = probed || s.executed[body]
		}
		// A body that can hold no probe is taken to run if another in its file does.
		for _, body := range s.bodies {
			if _, format := s.start(s, body); format == "" {
				s.executed[body] = probed
			}
		}
	}
}

func isClass(n *syntax.Node) bool {
	return n.Type == "class_definition" || n.Type == "class_declaration"
}

// defines returns the name of a function, class or variable that a node defines, if it does.
func (s *script) defines(n *syntax.Node) string {
	if n.IsFunction() || isClass(n) || slices.Contains([]string{"assignment", "variable_declarator", "public_field_definition"}, n.Type) {
		if name := n.Child("name", "left"); name != nil && strings.HasSuffix(name.Type, "identifier") {
			return s.Text(name)
		}
	}
	return ""
}

func (s *script) methods(class *syntax.Node) (names []string) {
	class.Child("body").Walk(func(n *syntax.Node) bool {
		if name := s.defines(n); n.IsFunction() && name != "" {
			names = append(names, name)
		}
		return !n.IsFunction()
	})
	return names
}

// inherited returns the methods that a class takes from those of its bases that the project defines.
func (s *script) inherited(class, bases *syntax.Node, at place) (names []string) {
	for _, base := range word.FindAllString(s.Text(bases), -1) {
		names = append(names, at.classes[base]...)
	}
	own := s.methods(class)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(own, name) })
}

// runs says whether tests execute some function under a node, or there is none.
func (s *script) runs(n *syntax.Node) bool {
	inside := slices.DeleteFunc(slices.Clone(s.bodies), func(body *syntax.Node) bool { return body.Start < n.Start || body.End > n.End })
	return harness.IsTest(s.file) || len(inside) == 0 || slices.ContainsFunc(inside, func(body *syntax.Node) bool { return s.executed[body] })
}

// add makes an edit that replaces the text from one offset to another. It is likely to be noticed if tests run the scope.
func (s *script) add(class, kind string, at place, scope *syntax.Node, from, to int, with string) {
	e := Edit{Class: class, Kind: kind, File: s.file, offset: from, before: string(s.Source[from:to]), after: with, subject: s.file + "#" + at.name}
	e.line = 1 + strings.Count(s.sources[s.file][:from], "\n")
	e.Unlikely = scope == nil || !s.runs(scope)
	if at.owner != nil {
		e.Function = cmp.Or(at.name, "anonymous")
	}
	if harness.IsTest(s.file) && class != classComment && kind != "polluting test" {
		e.Class = classTest
	}
	if e.before != e.after {
		s.edits = append(s.edits, e)
	}
}

func (s *script) replace(class, kind string, at place, scope, n *syntax.Node, with string) {
	s.add(class, kind, at, scope, n.Start, n.End, with)
}

// prepend makes an edit that changes shared state, by adding a first statement to a function's body.
func (s *script) prepend(kind string, at place, statement string) {
	if offset, format := s.start(s, at.owner.Child("body")); format != "" {
		s.add(classState, kind, at, at.owner, offset, offset, fmt.Sprintf(format, statement))
	}
}

// kindUnder has the kind of edit to the values under a node of each type, outside function bodies.
var kindUnder = map[string]string{
	"class_definition": "class attribute", "class_declaration": "class attribute", "decorator": "decorator",
	"parameters": "default", "formal_parameters": "default",
	"dictionary": "table", "list": "table", "set": "table", "tuple": "table", "object": "table", "array": "table", "enum_body": "table",
}

func (s *script) walk(n *syntax.Node, at place) {
	if slices.Contains([]string{"type_annotation", "type", "type_alias_declaration", "interface_declaration", "type_arguments", "type_parameters"}, n.Type) {
		return
	}
	if name := s.defines(n); name != "" && at.owner == nil {
		at.name = name
	}
	if kind := kindUnder[n.Type]; kind != "" && (kind != "table" || at.kind == "constant") {
		at.kind = kind
	}
	s.visit(s, n, at)
	if s.value(n, at) {
		return
	}
	for _, child := range n.Children {
		inner := at
		if at.owner == nil && n.IsFunction() && child.Field == "body" {
			inner.owner = n
		}
		s.walk(child, inner)
	}
}

// value adds the edits that change what an expression or statement gives, and says whether its children are done with.
func (s *script) value(n *syntax.Node, at place) (done bool) {
	l, text := s.Language, s.Text(n)
	change := func(kind string, n *syntax.Node, with string) {
		switch {
		case at.owner != nil:
			s.replace(classBody, kind, at, at.owner, n, with)
		case at.name == "" || s.used(at.name):
			s.replace(classDeclaration, at.kind, at, s.Root, n, with)
		default:
			s.replace(classDeclaration, at.kind, at, nil, n, with)
		}
	}
	switch n.Type {
	case "import_statement", "import_from_statement":
		return true
	case "expression_statement":
		return n.Children[0].Type == "string" // a docstring
	case "comment":
		s.replace(classComment, "comment", at, nil, n, text+" ")
	case "string":
		if quote := text[len(text)-1:]; n.Field != "source" && !strings.HasSuffix(text, quote+quote+quote) {
			change("string", n, text[:len(text)-1]+"x"+quote)
		}
		return true
	case "integer", "number":
		if value, err := strconv.Atoi(text); err == nil {
			change("number", n, strconv.Itoa(value+1))
		}
	case "true":
		change("boolean", n, l.False)
	case "false":
		change("boolean", n, l.True)
	case "none":
		if at.owner == nil {
			change("none", n, l.True)
		}
	case "if_statement":
		change("condition", n.Child("condition"), fmt.Sprintf(l.Not, s.Text(n.Child("condition"))))
	case "return_statement":
		if result := returned(n); result != nil {
			change("result", result, l.Null)
		}
	case "binary_operator", "binary_expression", "comparison_operator":
		others := map[string]string{"+": "-", "-": "+", "*": "+", "==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<"}
		if other := others[n.Children[1].Type]; other != "" {
			change("operator", n.Children[1], other)
		}
	}
	return false
}

// returned gives the value of a return statement, or nil.
func returned(n *syntax.Node) *syntax.Node {
	if n.Type != "return_statement" || len(n.Children) < 2 || n.Children[1].Type == ";" || n.Children[1].IsComment() {
		return nil
	}
	return n.Children[1]
}

// memoKey is an expression for a key that leaves out at least one of a function's arguments.
// The format turns the first argument into a key.
func (s *script) memoKey(function *syntax.Node, format string) string {
	var names []string
	if parameters := function.Child("parameters"); parameters != nil {
		for _, p := range parameters.Children {
			if name := word.FindString(s.Text(p)); name != "" && strings.HasPrefix(s.Text(p), name) && !slices.Contains([]string{"self", "cls", "this"}, name) {
				names = append(names, name)
			}
		}
	}
	if len(names) < 2 {
		return `""`
	}
	return fmt.Sprintf(format, names[0])
}
