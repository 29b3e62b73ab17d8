package jstest

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"revalidate/checkers/internal/runner"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// nativeVariables are read where the plugin cannot see it, mostly by Node itself.
const nativeVariables = "NODE_ENV NODE_OPTIONS NODE_PATH NODE_ICU_DATA NODE_EXTRA_CA_CERTS NODE_PENDING_DEPRECATION NODE_PRESERVE_SYMLINKS TZ LANG LC_ALL LC_MESSAGES"

// directCommand matches one that starts the runner with no script in between, which could read any variable or any key of package.json.
var directCommand = regexp.MustCompile(`^(\w+=\S* +)*((npx|bunx|node|(npm|pnpm|yarn) exec)( +-\S+)* +)?(\S*/)?(vitest|jest|_?mocha|(node|tsx)( [^;&|(\x60\n]*)? --test)(\.[cm]?js)?( [^;&|(\x60\n]*)?$`)

func (c *checker) isDirect() bool { return c.command == "" || directCommand.MatchString(c.command) }

// readers says which test files depend on a traced path. Whatever the plugin cannot account for counts for all.
func (g *attribution) readers(a trace.Access) testsel.Readers {
	file, r := a.Path, g.report
	unexplained := a.Opens > r.loading[file]+r.indexing[file]+r.observing[file]
	switch {
	case slices.ContainsFunc(r.caches, func(dir string) bool { return g.isCache(file, dir) }):
		return testsel.Nobody
	case strings.Contains("/"+file, "/node_modules/"):
		return testsel.Everyone
	case a.Looked&trace.List != 0:
		return testsel.ThoseSpawning // the runner lists folders to find tests
	case g.ofTests[file] && !unexplained:
		return testsel.ThoseSeen
	case a.First.Kind != stamp.File || a.Changed != 0:
		return testsel.Everyone
	case g.manifests[file] && g.checker.isDirect(), unexplained && g.someSpawn && g.modules[file], a.Opens == 0:
		return testsel.ThoseSpawning
	case unexplained && g.checker.isNative() && g.modules[file] && g.loaded[file]: // Node may open a module twice to load it once
		return testsel.ThoseSeen
	case unexplained:
		return testsel.Everyone
	// The runner reads a file that is no module for other ends too, such as a tsconfig.json that a test imports.
	case r.loading[file] == 0, g.loaded[file] && (g.modules[file] || r.loading[file] == 1):
		return testsel.ThoseSeen
	}
	return testsel.Everyone
}

// isCache reports whether a path is in a folder where the runner says that it keeps a cache.
func (g *attribution) isCache(file, dir string) bool {
	rel, inside := g.job.Files().Relative(dir)
	return inside && rel != "" && workspace.Within(file, rel)
}

// addCommon adds what all the test files depend on, in place of the paths that do not count for them all.
func (g *attribution) addCommon(common *testsel.Activity) {
	c := g.checker
	common.Variables = append(common.Variables, strings.Fields(nativeVariables)...)
	common.Variables = append(common.Variables, runner.VariablesIn(c.command)...)
	if !c.isDirect() {
		common.Variables = append(common.Variables, testsel.AllVariables)
	}
	common.Inputs = append(common.Inputs, c.facts.Names("**/__mocks__/**"), c.facts.Names("**/{ts,js}config*.json"))
	if c.isNative() { // without a trace, nothing else shows that these were looked for
		common.Inputs = append(common.Inputs, c.facts.Names("**/{.mocharc,.babelrc,babel.config}.*"))
	}
	if c.runner == mocha {
		common.Inputs = append(common.Inputs, g.newNeighbours()...)
	}
	for _, a := range runner.Accesses(g.job, g.report.ended) {
		switch who := g.readers(a); {
		case a.First.Kind != stamp.File || a.Changed != 0 || g.ofTests[a.Path] || who == testsel.Nobody:
		case g.manifests[a.Path]:
			common.Inputs = append(common.Inputs, c.manifest(a.Path))
		case who != testsel.Everyone:
			// A mocked module is only resolved, but has to be there. Jest looks at every file, to find tests.
			if c.runner == vitest || c.isNative() && g.modules[a.Path] || g.mayBeImported(a.Path) {
				common.Inputs = append(common.Inputs, c.facts.Exists(a.Path))
			}
		case strings.HasPrefix(path.Base(a.Path), ".env") && strings.Contains(g.text(a.Path), "$"):
			common.Variables = append(common.Variables, testsel.AllVariables) // Vite expands those from a copy
		}
	}
}

// newNeighbours returns the inputs that change when a test file is added, which can disturb those that share its process.
func (g *attribution) newNeighbours() []depgraph.Input {
	inputs := []depgraph.Input{g.checker.testNames()}
	for _, file := range g.report.listed {
		if in := g.checker.facts.Names(path.Join(depgraph.Escape(path.Dir(file)), "*"+depgraph.Escape(path.Ext(file)))); !slices.Contains(inputs, in) {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

func (g *attribution) text(file string) string {
	data, _ := g.job.Files().Content(file) // if it has changed meanwhile, the run is void anyway
	return string(data)
}

var (
	// pathEnd matches the last part of a path, or of any other string.
	pathEnd = regexp.MustCompile(`([^\s"'\x60/]+)["'\x60]`)
	// A file without either keyword declares global names.
	moduleSyntax = regexp.MustCompile(`(?m)^(import|export)\b`)
)

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

var optionalExtension = regexp.MustCompile(`\.([cm]?[jt]sx?|json|node|vue|svelte)$`)

func (g *attribution) mayBeImported(file string) bool {
	return g.named()[path.Base(file)] || optionalExtension.MatchString(file) && (g.named()[stem(file)] || stem(file) == "index")
}

// namedFiles returns the stems of all the files that the code and the settings of this run may name.
func (g *attribution) namedFiles() map[string]bool {
	named := map[string]bool{}
	for _, file := range slices.Concat(slices.Collect(maps.Keys(g.report.loading)), g.report.common.Files) {
		ends, _ := g.job.Files().Derive(file, "ends of paths", func(data []byte) string { // what cannot be read names none
			return strings.Join(pathEnd.FindAllString(string(data), -1), " ")
		})
		for end := range strings.FieldsSeq(ends) {
			runner.Add(named, end[:len(end)-1], stem(end[:len(end)-1]))
		}
	}
	return named
}

// typeSources returns the modules from which any test file may take a type: all that were read, but the test files that keep to themselves.
func (g *attribution) typeSources() *testsel.Activity {
	files := slices.DeleteFunc(slices.Collect(maps.Keys(g.report.loading)), func(file string) bool {
		if !g.ofTests[file] || g.named()[stem(file)] {
			return file == "" || g.manifests[file]
		}
		text := g.text(file)
		return !strings.Contains(path.Ext(file), "ts") || moduleSyntax.MatchString(text) && !strings.Contains(text, "declare global") && !strings.Contains(text, "declare module")
	})
	return &testsel.Activity{
		Files: files, Inputs: []depgraph.Input{g.checker.facts.Names("**/*.d.{ts,mts,cts}")},
		Widened: []string{"the compiler checks types, so it rests on every byte that this read"},
	}
}

// compilerInputs returns all that may have gone into the modules which the process compiled, apart from their own text.
func (g *attribution) compilerInputs(report *testsel.Report) []depgraph.Input {
	common := report.Common
	inputs := slices.Concat(runner.Inputs(depgraph.Listing, common.Lists...), runner.Inputs(depgraph.Stat, common.Files...))
	for _, name := range common.Variables {
		if inputs = append(inputs, depgraph.Input{Kind: depgraph.Env, Name: name}); name == testsel.AllVariables {
			inputs[len(inputs)-1].Kind = depgraph.Variables
		}
	}
	if g.untraced {
		inputs = append(inputs, g.untracedCompilerInputs(report)...)
	}
	for _, a := range runner.Accesses(g.job, g.report.ended) {
		if a.Changed == 0 && a.First.Kind != stamp.Folder && (g.readers(a) == testsel.Everyone || common.Unobserved) {
			inputs = append(inputs, depgraph.Input{Kind: depgraph.Stat, Name: a.Path})
		}
	}
	return append(inputs, slices.DeleteFunc(slices.Clone(common.Inputs), func(in depgraph.Input) bool { return in == g.checker.facts.Exists(in.Name) })...)
}
