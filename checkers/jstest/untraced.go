package jstest

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"revalidate/checkers/testsel"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// source returns the globs of the files whose every use the plugin sees.
func (c *checker) source() []string {
	if !c.isDirect() {
		return nil
	}
	return []string{allModules, "**/__snapshots__/*.snap"}
}

// computedImport matches an import or a require of anything but one plain string.
var computedImport = regexp.MustCompile(`\b(import|require(\.resolve|Actual|Mock)?)\s*\(\s*([^\s'")]|('[^']*'|"[^"]*")\s*[^\s,)])`)

// addUntraced adds what a trace would have shown to count for all test files: what the runner loaded for itself,
// what it read beyond the project, and which modules an import could lead to.
func (g *attribution) addUntraced(report *testsel.Report) {
	r, view := g.report, g.job.Files()
	report.Listed, report.Looked = r.foldersBeyond, slices.DeleteFunc(r.beyond, func(abs string) bool {
		return slices.ContainsFunc(r.caches, func(dir string) bool { return workspace.Within(filepath.ToSlash(abs), filepath.ToSlash(dir)) })
	})
	for file := range r.loading {
		if file != "" && g.readers(trace.Access{Path: file, Opens: 1, First: stamp.Stamp{Kind: stamp.File}}) == testsel.Everyone {
			report.Looked = append(report.Looked, view.Absolute(file))
		}
	}
	importable := g.checker.facts.Stems(allModules, append(slices.Collect(maps.Keys(g.named())), "index"))
	for _, file := range slices.Concat(slices.Collect(maps.Keys(g.loaded)), r.common.Files) {
		computes, _ := view.Derive(file, "computes imports", func(data []byte) string { return strconv.FormatBool(computedImport.Match(data)) }) // what cannot be read has none
		if g.modules[file] && computes == "true" {
			importable = g.checker.facts.Names(allModules)
		}
	}
	report.Common.Inputs = append(report.Common.Inputs, importable)
}

// untracedCompilerInputs returns what a compiler may have read where there is no trace to tell.
func (g *attribution) untracedCompilerInputs(report *testsel.Report) []depgraph.Input {
	inputs := []depgraph.Input{depgraph.WholeWorkspace().With(depgraph.ExcludeGlob, g.checker.source()...)}
	for _, abs := range report.Looked {
		if st, _ := stamp.Of(abs); st.Kind != stamp.File || st.Changed.Latest() >= g.job.Start {
			continue
		}
		if file, inside := g.job.Files().Relative(abs); inside {
			inputs = append(inputs, depgraph.Input{Kind: depgraph.Stat, Name: file})
		} else {
			inputs = append(inputs, depgraph.Input{Kind: depgraph.Outside, Name: abs})
		}
	}
	return inputs
}
