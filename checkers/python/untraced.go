package python

import (
	"path"
	"path/filepath"
	"slices"

	"revalidate/checkers/testsel"
)

// launcher matches what may come before Python or pytest in a direct command, and arguments what may come after.
const (
	launcher  = `^(\w+=\S* +)*((uv|poetry|pdm|pipenv|hatch) run( +[^ ;&|(\x60]+)*? +)?(\S*[/\\])?`
	arguments = `( [^;&|(\x60]*)?$`
	// interpreter matches Python or coverage.py with their flags.
	interpreter = `(python|py|coverage)[\w.]*( +(-\S+|run|coverage))* +`
)

// source returns the globs of the files whose every use the plugin sees.
func (c *checker) source() []string {
	if c.command != "" && !c.framework.isDirect() {
		return nil
	}
	return []string{allModules}
}

// addUntraced adds what a trace would have shown to count for all tests: where Python and the runner look for code, and what is installed.
func (r *reading) addUntraced(report *testsel.Report) {
	view := r.w.Files()
	report.Looked, report.Listed = r.looked, slices.Concat(r.lists, r.installed)
	for _, dir := range r.path {
		if _, inside := view.Relative(filepath.Clean(dir)); filepath.IsAbs(dir) && !inside {
			report.Listed = append(report.Listed, dir)
		}
	}
	for file := range r.searched {
		if exists, _ := view.Exists(file); !exists && path.Ext(file) == ".py" { // what cannot be read counts
			report.Looked = append(report.Looked, view.Absolute(file))
		}
	}
	report.Common.Inputs = append(report.Common.Inputs, r.checker.facts.Names("**/conftest.py"))
}
