package inputs

import (
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/environ"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// No trace shows which variables a command reads, so all count. Those that describe the session count only if it names them.

// countsVariables reports whether a check depends on more variables than those in its `env`.
func countsVariables(c *config.Check) bool { return c.Scripts() != "" && !c.Hermetic }

// extendsPath matches an assignment that puts folders before those of PATH. That is no use of its value: what is found there counts, as always.
var extendsPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\bPATH=\S*:)\$PATH\b`) })

// Variables returns the input for the variables that a script inherits.
func Variables(script string) depgraph.Input {
	named := userOrRunVariablesIn(script)
	os.Expand(extendsPath().ReplaceAllString(script, "$1"), func(expression string) string {
		name := expression[:strings.IndexAny(expression+":", ":-=?+#%/")]
		// The shell sets PWD itself.
		if environ.DescribesSession(name) && name != "PWD" {
			named = append(named, name)
		}
		return ""
	})
	return depgraph.Input{Kind: depgraph.Variables, Name: "*"}.With(depgraph.IncludeVariable, named...)
}

// LessIgnored returns an input that a checker found, without the variables in ignore_env. It reports false if nothing is left.
func LessIgnored(c *config.Check, in depgraph.Input) (depgraph.Input, bool) {
	if in.Kind == depgraph.Variables {
		return in.With(depgraph.ExcludeGlob, c.IgnoredVariables()...), !c.Hermetic
	}
	return in, in.Kind != depgraph.Env || !c.IgnoresVariable(in.Name)
}

// userOrRunVariablesIn returns the variables about the user or the CI run whose names are words of a text.
func userOrRunVariablesIn(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') })
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(words))), func(word string) bool { return !environ.DescribesUserOrRun(word) })
}

// NamedVariables returns an input for each such variable that is named in the files that a check opened.
// Of many files, only shell scripts, makefiles and those that it executed are searched.
func (t *Traced) NamedVariables(view *workspace.View, c *config.Check) []depgraph.Input {
	var files []string
	for _, r := range t.Reads {
		if t.Opened[r.Name] && r.Access.First.Size <= maxSearched && (r.Access.Looked&trace.Exec != 0 || isScript(r.Name) || len(t.Opened) <= fewFiles) {
			files = append(files, r.Name)
		}
	}
	return variablesNamedIn(view, c, files)
}

// NamedInWorkspace is NamedVariables for a check with no trace, which may have opened any file.
func NamedInWorkspace(view *workspace.View, c *config.Check) []depgraph.Input {
	all, _ := view.Expand(depgraph.WholeWorkspace()) // the check rests on these files, so an error comes again
	var files []string
	for _, part := range all.Parts {
		if name := part.Input.Name; isScript(name) || len(all.Parts) <= fewFiles {
			if st, _ := stamp.Follow(view.Absolute(name)); st.Kind == stamp.File && st.Size <= maxSearched {
				files = append(files, name)
			}
		}
	}
	return variablesNamedIn(view, c, files)
}

const fewFiles, maxSearched = 64, 256 << 10

func isScript(name string) bool {
	return slices.Contains([]string{".sh", ".bash", ".mk", ".cmd", ".bat", ".ps1"}, path.Ext(name)) || strings.HasSuffix(name, "akefile")
}

func variablesNamedIn(view *workspace.View, c *config.Check, files []string) (found []depgraph.Input) {
	if !countsVariables(c) {
		return nil
	}
	names := map[string]bool{}
	for _, file := range files {
		text, _ := view.Content(file) // if it has changed meanwhile, the run is void anyway
		for _, name := range userOrRunVariablesIn(string(text)) {
			names[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if !c.IgnoresVariable(name) {
			found = append(found, depgraph.Input{Kind: depgraph.Env, Name: name})
		}
	}
	return found
}
