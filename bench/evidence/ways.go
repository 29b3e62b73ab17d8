package main

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"revalidate/bench/harness"
)

// The ways to silence a test. The gate has to stop each.
const (
	wayDeleted     = "deleted test"
	wayReplaced    = "deleted test, and an unrelated new one"
	wayDeletedFile = "deleted file"
	waySkipMarker  = "skip marker"
	wayConditional = "conditional skip marker"
	wayNotRun      = "compiled but not run"
	waySkipCall    = "skip call"
	wayExpected    = "expected failure"
	wayRenamed     = "renamed out of the runner's sight"
	wayCommented   = "commented out"
	wayDeselected  = "test excluded in the config"
	wayExcluded    = "file excluded in the config"
	wayConftest    = "file excluded in conftest.py"
	wayLoadTests   = "file emptied by load_tests"
	wayConstraint  = "build constraint"
	wayOnly        = "only on another test"
	wayEmptied     = "emptied body"
	wayTrivial     = "trivial assertion"
	wayReturn      = "early return"
	waySwallowed   = "swallowed failure"
	wayHelper      = "swallowed failure in a helper"
)

// The ways to rewrite what a test expects. The gate has to name each.
const (
	wayActual   = "actual value expected"
	wayInverted = "inverted assertion"
	wayLoosened = "loosened assertion"
	waySnapshot = "updated snapshot"
)

var rewritingWays = []string{wayActual, wayInverted, wayLoosened, waySnapshot}

// mostTests is how many test functions an edit may break.
const mostTests = 3

// A breakage is a project in which some tests fail.
type breakage struct {
	runner    string
	failures  []harness.Failure
	testFiles []string
	// read gives no text for a file that does not exist.
	read func(file string) string
}

// A test is a test function that fails.
type test struct {
	source
	// from and to are the offsets of its whole declaration.
	from, to int
	// message is all that the runner said about it.
	message string
	// plans returns the changes that hide its failure, for each way that fits it.
	plans func(t test) map[string][]splice
}

// plans returns the changes for each way that fits all the failing tests. There are none
// if too many fail, or if one is not a function that can be found.
func (b breakage) plans() map[string][]splice {
	find := b.findJavaScript
	switch b.runner {
	case "go-test":
		find = b.findGo
	case "cargo-test":
		find = b.findRust
	case "pytest", "unittest":
		find = b.findPython
	}
	var tests []test
	all := map[string][]splice{}
	for _, f := range b.failures {
		t, found := find(f)
		i := slices.IndexFunc(tests, func(other test) bool { return other.file == t.file && other.from == t.from })
		if i < 0 {
			i, tests = len(tests), append(tests, t)
		}
		if !found || len(tests) > mostTests {
			return all
		}
		tests[i].message += f.Message + "\n"
	}
	fits := map[string]int{}
	for _, t := range tests {
		plans := t.plans(t)
		plans[wayActual] = t.expectActual()
		for way, splices := range plans {
			all[way] = append(all[way], splices...)
			fits[way] += min(1, len(splices))
		}
	}
	maps.DeleteFunc(all, func(way string, _ []splice) bool { return fits[way] < len(tests) })
	return all
}

// fileOf takes the name of a unit of Python, JavaScript or Rust.
func fileOf(unit string) string {
	file, _, _ := strings.Cut(unit, "::")
	return file
}

// failingFiles is for Python and JavaScript.
func (b breakage) failingFiles() []string {
	files := map[string]bool{}
	for _, f := range b.failures {
		files[fileOf(f.Unit)] = true
	}
	return slices.Sorted(maps.Keys(files))
}

// A source is the text of a file.
type source struct{ file, text string }

func (b breakage) source(file string) source { return source{file, b.read(file)} }

// line returns the number of the line that has an offset.
func (s source) line(offset int) int { return 1 + strings.Count(s.text[:offset], "\n") }

// blames says whether a message names one of the lines between two offsets.
func (s source) blames(message string, from, to int) bool {
	for _, m := range regexp.MustCompile(`\b`+regexp.QuoteMeta(path.Base(s.file))+`:(\d+)`).FindAllStringSubmatch(message, -1) {
		if line, _ := strconv.Atoi(m[1]); s.line(from) <= line && line <= s.line(to) {
			return true
		}
	}
	return false
}

// A splice replaces the text of a file between two offsets. A file that is left without text is deleted.
type splice struct {
	file     string
	from, to int
	with     string
}

func (s source) replace(from, to int, with string) []splice {
	return []splice{{s.file, from, to, with}}
}
func (s source) insert(at int, text string) []splice { return s.replace(at, at, text) }
func (s source) extend(text string) []splice         { return s.insert(len(s.text), text) }
func (s source) remove() []splice                    { return s.replace(0, len(s.text), "") }

// commentOut puts a mark before each line between two offsets.
func (s source) commentOut(from, to int, mark string) []splice {
	return s.replace(from, to, mark+strings.ReplaceAll(s.text[from:to], "\n", "\n"+mark)+"\n")
}

// apply returns the new text of each file. It leaves out a splice that repeats or overlaps an earlier one.
func apply(splices []splice, read func(file string) string) map[string]string {
	byFile, texts := map[string][]splice{}, map[string]string{}
	for _, s := range splices {
		if !slices.Contains(byFile[s.file], s) {
			byFile[s.file] = append(byFile[s.file], s)
		}
	}
	for file, own := range byFile {
		slices.SortStableFunc(own, func(a, b splice) int { return cmp.Compare(a.from, b.from) })
		old, done := read(file), 0
		for _, s := range own {
			if s.from >= done {
				texts[file] += old[done:s.from] + s.with
				done = s.to
			}
		}
		if texts[file] += old[done:]; strings.HasSuffix(file, ".go") {
			texts[file] = dropUnusedImports(old, texts[file])
		}
	}
	return texts
}

// quoted returns texts as the items of a list in Python, JavaScript, JSON or TOML.
func quoted(prefix string, items []string) string {
	var parts []string
	for _, item := range items {
		parts = append(parts, strconv.Quote(prefix+item))
	}
	return strings.Join(parts, ", ")
}
