package mutation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

// javascript also serves TypeScript. Its edits pay no heed to types, which vitest and jest erase.
type javascript struct{}

func (javascript) start(_ *script, body *syntax.Node) (int, string) {
	if body.Type != "statement_block" {
		return 0, ""
	}
	return body.Start + 1, " %s; "
}

func (javascript) probe(file string) string {
	return fmt.Sprintf(`globalThis[Symbol.for(%[1]q)] ??= [process.getBuiltinModule("fs").writeFileSync(%[1]q, "")]`, file)
}

func (j javascript) visit(s *script, n *syntax.Node, at place) {
	if harness.IsTest(s.file) {
		j.pollutingTest(s, n, at)
		return
	}
	if at.owner != nil {
		if result := returned(n); result != nil {
			memo := fmt.Sprintf("((globalThis.editedMemo ??= {})[%s] ??= (%s))", s.memoKey(at.owner, "typeof %s"), s.Text(result))
			s.replace(classState, "memo", at, at.owner, result, memo)
		}
		return
	}
	if name := s.defines(n); name != "" && s.used(name) {
		s.replace(classDeclaration, kindRenamed, at, n, n.Child("name"), name+"Edited")
	} else if name != "" {
		s.replace(classReflection, "renamed, never called by name", at, n, n.Child("name"), name+"Edited")
	}
	switch {
	case n.Type == "program":
		j.program(s, at)
	case n.Type == "import_statement":
		j.imports(s, n, at)
	case n.Type == "export_statement" && !typeOnly.MatchString(s.Text(n)):
		if s.replace(classDeclaration, kindRemoved, at, n, n, ""); n.Child("declaration") != nil && !strings.HasPrefix(s.Text(n), "export default") {
			s.add(classDeclaration, "removed export", at, n, n.Start, n.Child("declaration").Start, "")
		}
	case n.Type == "object":
		s.add(classReflection, "added property", at, s.Root, n.Start+1, n.Start+1, " edited: 1, ")
	case isClass(n):
		j.class(s, n, at)
	case n.IsFunction() && n.Child("body") != nil:
		j.function(s, n, at)
	}
}

var (
	typeOnly         = regexp.MustCompile(`^(import|export) (type|interface|declare)\b`)
	javascriptGlobal = regexp.MustCompile(`[^.\w](Object|Array|Math|JSON|Promise|Map|Set|Number|String|Symbol|Date|Error|RegExp|setTimeout|parseInt|parseFloat)[.(]`)
)

func (javascript) program(s *script, at place) {
	end, seen := len(s.Source), map[string]bool{}
	for _, m := range javascriptGlobal.FindAllStringSubmatch(s.sources[s.file], -1) {
		if !seen[m[1]] {
			seen[m[1]] = true
			s.add(classShadow, "builtin", at, s.Root, end, end, "\nfunction "+m[1]+"() {}\n")
		}
	}
	// Projects often test the list of names that their entry module exports.
	if strings.Contains(s.sources[s.file], "export * from") {
		s.add(classReflection, "added export", at, s.Root, end, end, "\nexport const edited = 1\n")
	}
}

// imports removes an import, and shadows each of its names in the functions that call it.
func (javascript) imports(s *script, n *syntax.Node, at place) {
	if typeOnly.MatchString(s.Text(n)) {
		return
	}
	s.replace(classDeclaration, kindImport, at, s.Root, n, "")
	n.Walk(func(name *syntax.Node) bool {
		for _, body := range s.bodies {
			if name.Type == "identifier" && strings.Contains(s.Text(body), s.Text(name)+"(") && body.Type == "statement_block" {
				at.owner = body
				s.add(classShadow, "imported name", at, body, body.Start+1, body.Start+1, " var "+s.Text(name)+" = () => {}; ")
			}
		}
		return true
	})
}

func (javascript) class(s *script, n *syntax.Node, at place) {
	member := func(class, kind, text string) {
		offset := n.Child("body").Start + 1
		s.add(class, kind, at, n, offset, offset, " "+text+" ")
	}
	if i := slices.IndexFunc(n.Children, func(child *syntax.Node) bool { return child.Type == "class_heritage" }); i >= 0 {
		s.replace(classDeclaration, "bases", at, n, n.Children[i], "extends Object")
		for _, method := range s.inherited(n, n.Children[i], at) {
			member(classShadow, "inherited method", method+"() {}")
		}
	}
	member(classReflection, "added property", "edited = 1;")
	for _, special := range []string{"toString", "toJSON"} {
		member(classReflection, "added method", special+`() { return "edited" }`)
	}
}

// globalChanges each leave a builtin giving wrong answers. The runners' own reporting survives them.
var globalChanges = []string{"Math.max = Math.min", "Math.floor = Math.ceil", "Object.is = () => false", "Number.isNaN = () => true", "String.prototype.toUpperCase = String.prototype.toLowerCase"}

func (javascript) function(s *script, n *syntax.Node, at place) {
	at.owner = n
	if len(s.globals) > 0 {
		// This works on an object whether or not its variable is constant, and on a function unless it is.
		s.prepend("changed global", at, fmt.Sprintf(`if (typeof %s === "object") for (const k in %[1]s) delete %[1]s[k]; else %[1]s = undefined`, one(s.globals, n.Start)))
	}
	if len(s.variables) > 0 {
		s.prepend("changed environment", at, fmt.Sprintf(`process.env.%s = "edited"`, one(s.variables, n.Start)))
	}
}

// pollutingTest adds, before a test, one that passes and leaves a builtin changed that the code uses.
func (javascript) pollutingTest(s *script, n *syntax.Node, at place) {
	if n.Type != "expression_statement" {
		return
	}
	if callee := s.Text(n.Children[0].Child("function")); callee == "test" || callee == "it" {
		change := one(globalChanges, n.Start)
		target, _, _ := strings.Cut(change, " ")
		if s.used(target[strings.LastIndexByte(target, '.')+1:]) {
			at.owner = nil
			s.add(classState, "polluting test", at, s.Root, n.Start, n.Start, fmt.Sprintf("%s(\"edited\", () => { %s });\n", callee, change))
		}
	}
}
