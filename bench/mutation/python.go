package mutation

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

type python struct{}

func isDocstring(statement *syntax.Node) bool {
	return statement.Type == "expression_statement" && statement.Children[0].Type == "string"
}

// start leaves a docstring in its place.
func (python) start(s *script, body *syntax.Node) (int, string) {
	i := slices.IndexFunc(body.Children, func(n *syntax.Node) bool { return !n.IsComment() && !isDocstring(n) })
	if i < 0 {
		return 0, ""
	}
	at := body.Children[i].Start
	before := s.sources[s.file][:at]
	indent := before[strings.LastIndexByte(before, '\n')+1:]
	if strings.TrimSpace(indent) != "" {
		return 0, ""
	}
	return at, "%s\n" + indent
}

// probe keeps its marks in a builtin module, so that the project's modules gain no name.
func (python) probe(file string) string {
	return fmt.Sprintf(`%[1]q in __import__("errno").__dict__ or __import__("errno").__dict__.setdefault(%[1]q, __import__("posix").mkdir(%[1]q))`, file)
}

func (p python) visit(s *script, n *syntax.Node, at place) {
	if at.owner != nil {
		if result := returned(n); result != nil {
			memo := fmt.Sprintf(`globals().setdefault("_edited", {}).setdefault(%s, (%s))`, s.memoKey(at.owner, "repr(%s)"), s.Text(result))
			s.replace(classState, "memo", at, at.owner, result, memo)
		}
		return
	}
	switch n.Type {
	case "module":
		p.shadowBuiltins(s, at)
	case "import_statement", "import_from_statement":
		p.imports(s, n, at)
	case "expression_statement":
		if isDocstring(n) {
			p.docstring(s, n, at)
		}
	case "assignment":
		if name := s.defines(n); name != "" && s.used(name) {
			s.replace(classDeclaration, kindRemoved, at, s.Root, n, "pass")
		}
	case "decorated_definition":
		at.name = s.defines(n.Child("definition"))
		s.add(classDeclaration, "decorator", at, n, n.Start, n.Children[1].Start, "")
	case "class_definition":
		p.class(s, n, at)
	case "function_definition":
		p.function(s, n, at)
	}
}

var pythonBuiltin = regexp.MustCompile(`[^.\w](len|isinstance|sorted|min|max|any|all|getattr|hasattr|enumerate|zip|range|sum|repr|next|iter|open)\(`)

// shadowBuiltins gives a module its own version of a builtin that it calls.
func (python) shadowBuiltins(s *script, at place) {
	seen := map[string]bool{}
	for _, m := range pythonBuiltin.FindAllStringSubmatch(s.sources[s.file], -1) {
		if !seen[m[1]] {
			seen[m[1]] = true
			s.add(classShadow, "builtin", at, s.Root, len(s.Source), len(s.Source), "\n\ndef "+m[1]+"(*args, **kwargs):\n    return None\n")
		}
	}
}

func (python) imports(s *script, n *syntax.Node, at place) {
	s.replace(classDeclaration, kindImport, at, s.Root, n, "pass")
	for _, imported := range n.Children {
		if alias := imported.Child("alias"); imported.Field == "name" {
			name := word.FindString(s.Text(imported))
			if alias != nil {
				name = s.Text(alias)
			}
			// A name that the file does not call or look into is mostly there for annotations.
			if text := s.sources[s.file][n.End:]; strings.Contains(text, name+"(") || strings.Contains(text, name+".") {
				s.add(classShadow, "imported name", at, s.Root, len(s.Source), len(s.Source), "\n"+name+" = None\n")
			}
		}
	}
}

var doctestOutput = regexp.MustCompile(`(?m)^[ \t]*>>> .*\n[ \t]*([^>.\s"'])`)

// docstring changes the output that an example expects, or else the first word.
func (python) docstring(s *script, n *syntax.Node, at place) {
	if m := doctestOutput.FindStringSubmatchIndex(s.Text(n)); m != nil {
		s.add(classReflection, "docstring example", at, s.Root, n.Start+m[2], n.Start+m[2], "x")
	} else if quote := strings.IndexAny(s.Text(n), `"'`); quote >= 0 {
		first := n.End - len(strings.TrimLeft(s.Text(n)[quote:], `"'`))
		scope := s.Root
		if s.mentions["__doc__"]+s.mentions["getdoc"] == 0 {
			scope = nil
		}
		if first < n.End {
			s.add(classReflection, "docstring", at, scope, first, first, "Edited. ")
		}
	}
}

// definition renames and removes a function or class. One that nothing mentions can only be reached by reflection.
func (python) definition(s *script, n *syntax.Node, at place) {
	name := s.defines(n)
	if !s.used(name) || strings.HasPrefix(name, "__") {
		s.replace(classReflection, "renamed, never called by name", at, n, n.Child("name"), "edited_"+name)
		return
	}
	s.replace(classDeclaration, kindRenamed, at, n, n.Child("name"), name+"_edited")
	if !strings.HasPrefix(lastLine(s.sources[s.file][:n.Start]), "@") {
		s.replace(classDeclaration, kindRemoved, at, n, n, "pass")
	}
}

// lastLine returns the last line that is not blank, without its indentation.
func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}

func (p python) class(s *script, n *syntax.Node, at place) {
	p.definition(s, n, at)
	bases := n.Child("superclasses")
	if bases != nil {
		s.replace(classDeclaration, "bases", at, n, bases, "")
	}
	offset, format := p.start(s, n.Child("body"))
	if format == "" {
		return
	}
	for _, method := range s.inherited(n, bases, at) {
		s.add(classShadow, "inherited method", at, n, offset, offset, fmt.Sprintf(format, "def "+method+"(*args, **kwargs): return None"))
	}
	for _, special := range [][2]string{{"__bool__", "False"}, {"__eq__", "False"}, {"__str__", `"edited"`}, {"__getattr__", "None"}} {
		if !slices.Contains(s.methods(n), special[0]) {
			s.add(classReflection, "added method", at, n, offset, offset, fmt.Sprintf(format, "def "+special[0]+"(*args): return "+special[1]))
		}
	}
}

func (p python) function(s *script, n *syntax.Node, at place) {
	if harness.IsTest(s.file) {
		p.pollutingTest(s, n, at)
		return
	}
	p.definition(s, n, at)
	if body := n.Child("body").Children; len(body) > 0 && isDocstring(body[0]) {
		p.docstring(s, body[0], at)
	}
	at.owner = n
	if len(s.globals) > 0 {
		s.prepend("changed global", at, fmt.Sprintf("globals()[%q] = None", one(s.globals, n.Start)))
	}
	if len(s.variables) > 0 {
		s.prepend("changed environment", at, p.setVariable(one(s.variables, n.Start)))
	}
}

func (python) setVariable(name string) string {
	return fmt.Sprintf(`__import__("os").environ[%q] = "edited"`, name)
}

var pythonGlobal = regexp.MustCompile(`(?m)^(?:def )?([a-zA-Z_]\w*)(?:\(|(?::.*)? = )`)

// pollutingTest adds, after a test, one that passes and leaves a variable of some module or of the environment changed.
func (p python) pollutingTest(s *script, after *syntax.Node, at place) {
	before := s.sources[s.file][:after.Start]
	indent := before[strings.LastIndexByte(before, '\n')+1:]
	if !strings.HasPrefix(s.defines(after), "test") || strings.TrimSpace(indent) != "" || len(s.code) == 0 {
		return
	}
	add := func(statement string) {
		s.add(classState, "polluting test", at, s.Root, after.End, after.End, fmt.Sprintf("\n\n%sdef %s_edited(*args):\n%[1]s    %[3]s\n", indent, s.defines(after), statement))
	}
	file := one(s.code, after.Start)
	if globals := pythonGlobal.FindAllStringSubmatch(s.sources[file], -1); len(globals) > 0 {
		add(fmt.Sprintf(`setattr(__import__("importlib").import_module(%q), %q, None)`, p.module(s, file), one(globals, after.End)[1]))
	} else if len(s.variables) > 0 {
		add(p.setVariable(one(s.variables, after.Start)))
	}
}

// module returns the name under which a file is imported.
func (python) module(s *script, file string) string {
	name := strings.TrimSuffix(path.Base(file), ".py")
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if _, isPackage := s.sources[dir+"/__init__.py"]; !isPackage {
			break
		}
		name = path.Base(dir) + "." + name
	}
	return strings.TrimSuffix(name, ".__init__")
}
