package outline

import (
	"cmp"
	"path"
	"strings"

	"revalidate/checkers/testsel/names"
	"revalidate/internal/region/syntax"
)

// packageOf returns the last name in the module of an import, which may be dots alone.
func (f *file) packageOf(module string) string {
	if last := lastWord(module); last != "" {
		return last
	}
	return path.Base(path.Join(f.path, strings.Repeat("../", len(module))))
}

// binding is one name of an import statement.
type binding struct{ name, dotted, spec, uses string }

func (f *file) imported(n *syntax.Node) (all []binding) {
	if n.Type != "import_statement" && n.Type != "import_from_statement" {
		return nil
	}
	module := f.Text(n.Child("module_name"))
	// The names in an import from outside the workspace are not the project's.
	mention := func(name, from string) string {
		top, _, _ := strings.Cut(from, ".")
		return strings.TrimSuffix(" ."+name+"@"+top, "@")
	}
	for _, child := range n.Children {
		dotted, alias := f.Text(cmp.Or(child.Child("name"), child)), f.Text(child.Child("alias"))
		switch top, _, _ := strings.Cut(dotted, "."); {
		case child.Type == "wildcard_import":
			all = append(all, binding{dotted: module, spec: module, uses: mention(exports, module) + mention(f.packageOf(module), module)})
		case child.Field != "name":
		case module != "":
			all = append(all, binding{cmp.Or(alias, dotted), module + "." + dotted, module + ":" + dotted, mention(f.packageOf(module), module) + mention(dotted, module)})
		case alias != "":
			all = append(all, binding{alias, dotted, dotted, mention(lastWord(dotted), dotted)})
		default:
			all = append(all, binding{top, top, dotted, mention(top, top)})
		}
	}
	return all
}

func (f *file) importStatement(n *syntax.Node, s scope) {
	for _, b := range f.imported(n) {
		head := f.head(s)
		conditions := head.aspect().Uses
		head.tokens.Strings([]string{b.name, b.spec})
		p := names.Part{Name: b.name, Traits: names.Alias | names.MayFail, Imports: []string{b.spec}, Head: head.aspect()}
		if p.Head.Uses = conditions + b.uses; b.name == "" { // the last use is what it stands for
			p.Traits |= names.Implicit
		}
		f.add(s, n, p, head)
	}
}

// exports is the name of the part that decides which names an import of all gets.
const exports = "*exports"

// exports adds the parts for __all__. A name in it matters only to those who mention that name, unless it may load a package's module.
func (f *file) exports(n, value *syntax.Node, whole *text, s scope) {
	add := func(name string, head *text) {
		f.add(s, n, names.Part{Name: name, Traits: names.Alias | names.MayFail}, head)
		f.parts[len(f.parts)-1].Selector = s.prefix + "__all__"
	}
	if !isLiteral(value) || path.Base(f.path) == "__init__.py" {
		add(exports, whole)
		return
	}
	head := f.head(s)
	head.tokens.String(value.Type)
	add(exports, head)
	for _, entry := range value.Children {
		if name := strings.Trim(f.Text(entry), `"'`); len(entry.Children) > 0 || entry.Type == "integer" {
			head := f.head(s)
			head.write(entry)
			head.uses[name] = !strings.ContainsAny(name, " \t\n") && name != ""
			add(name, head)
		}
	}
}

// Resolve returns the files that an import loads, or words for one from outside the workspace. The import is a
// module's name, which may begin with dots, and after a colon the name that is taken from it, if there is one.
func Resolve(from, spec string, exists func(string) bool) (files []string, effect string) {
	module, member, _ := strings.Cut(spec, ":")
	dotted := strings.TrimLeft(module, ".")
	steps := strings.FieldsFunc(dotted+"."+member, func(r rune) bool { return r == '.' })
	under := func(dir string) (found []string) {
		for _, step := range steps {
			if dir = path.Join(dir, step); exists(dir + "/__init__.py") {
				found = append(found, dir+"/__init__.py")
			} else if exists(dir + ".py") {
				return append(found, dir+".py")
			}
		}
		return found
	}
	if dots := len(module) - len(dotted); dots > 0 {
		dir := path.Join(from, strings.Repeat("../", dots))
		return append([]string{path.Join(dir, "__init__.py")}, under(dir)...), ""
	}
	for dir := from; dir != "."; {
		if dir = path.Dir(dir); !exists(path.Join(dir, "__init__.py")) {
			if files = append(under(dir), under(path.Join(dir, "src"))...); len(files) > 0 {
				return files, ""
			}
		}
	}
	if isAmong(dotted, standard()) {
		return nil, ""
	}
	return nil, "import " + dotted
}
