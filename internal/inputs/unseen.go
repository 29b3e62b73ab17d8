package inputs

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/workspace"
)

// These inputs stand in for the reads that a trace could not show.

// DeclaresAll reports whether the config says that a check reads nothing beyond its declared inputs.
func DeclaresAll(c *config.Check) bool { return c.Hermetic || !c.Trace && AnyDeclared(c) }

// Whole stands for the files of the workspace that are not ignored, less the bytecode that Python writes as it runs. declared is what all the check's units declare.
func Whole(c *config.Check, declared Declared) depgraph.Input {
	return lessDeclared(depgraph.WholeWorkspace().With(depgraph.ExcludeGlob, "**/"+workspace.BytecodeFolder), c, declared)
}

// NotSource stands for the files of the whole workspace that are not source. Code that is test data or an installed package is none.
func NotSource(c *config.Check, declared Declared, source []string) []depgraph.Input {
	data := depgraph.Input{Kind: depgraph.Glob, Name: "**/{testdata,node_modules,site-packages}/**"}.With(depgraph.IncludeDotEnv, "")
	return []depgraph.Input{Whole(c, declared).With(depgraph.ExcludeGlob, source...), lessDeclared(data, c, declared)}
}

// Ignored stands for the files that are ignored, apart from caches. Installed packages are summed up by what lies at their top.
func Ignored(c *config.Check, declared Declared) depgraph.Input {
	all := depgraph.Input{Kind: depgraph.Glob, Name: "**"}.With(depgraph.OnlyIgnored, "").With(depgraph.ExcludeCaches, "")
	return lessDeclared(all.With(depgraph.ExcludeGlob, "**/node_modules/*/*/*", "**/site-packages/*/*/*"), c, declared)
}

// lessDeclared takes a check's outputs out of a glob, the files of which it declares a region, and those in ignore_untraced.
func lessDeclared(in depgraph.Input, c *config.Check, declared Declared) depgraph.Input {
	globs := slices.Clone(c.IgnoreUntraced)
	for _, output := range c.Outputs {
		globs = append(globs, depgraph.ForAnyUnit(output))
	}
	for _, d := range declared.Inputs {
		if d.Kind == depgraph.Region {
			globs = append(globs, depgraph.Escape(d.Name))
		} else if d.Kind == depgraph.Glob && d.Selector != "" {
			globs = append(globs, d.Name)
		}
	}
	return in.With(depgraph.ExcludeGlob, globs...).WithPermissions()
}

// Installed stands for the programs that a check may have run: PATH, and the files in its folders.
func Installed(view *workspace.View) []depgraph.Input {
	found := []depgraph.Input{{Kind: depgraph.Env, Name: "PATH"}}
	for _, dir := range filepath.SplitList(view.Env().Get("PATH")) {
		if _, inside := view.Relative(dir); filepath.IsAbs(dir) && !inside {
			found = append(found, depgraph.Input{Kind: depgraph.OutsideListing, Name: dir}.With(depgraph.IncludeTimes, ""))
		}
	}
	return found
}

// systemFolders hold no ordinary files.
var systemFolders = []string{"/dev", "/proc", "/sys"}

// NamedOutside returns the paths outside the workspace that a check's scripts, which run in dir, spell out.
func NamedOutside(view *workspace.View, c *config.Check, dir string) (found []depgraph.Input) {
	for _, word := range shellWords(c.Scripts()) {
		if word = strings.Replace(word, "$HOME/", "~/", 1); !path.IsAbs(word) && !strings.HasPrefix(word, "~/") {
			if word = path.Join(dir, word); !strings.HasPrefix(word, "../") {
				continue
			}
		}
		_, inside := view.Relative(word)
		if !inside && !slices.ContainsFunc(systemFolders, func(dir string) bool { return workspace.Within(word, dir) }) {
			found = append(found, depgraph.Input{Kind: depgraph.Outside, Name: word})
		}
	}
	return found
}
