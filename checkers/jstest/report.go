package jstest

import (
	"cmp"
	"slices"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

// record is a line that the plugin wrote. Which fields are set says what it is about.
type record struct {
	// Joined says that the process is the runner or runs tests. Unsupported is the runner's version.
	Joined      bool
	Unsupported string
	// Refused says why the command cannot be used, and what to do.
	Refused string
	// Listed says that Tests are the test files that it found. Entangled says that they share modules
	// or globals in ways that go unseen, and Ordered that they run in one process in this order.
	Listed, Entangled, Ordered bool
	Tests                      []string

	// Observed is the test file that made the observation. Without one, it counts for all.
	Observed string
	observation
	// Each of these is a file that was opened once: to load or compile it, to find tests, or for an observation.
	Loading, Indexing, Observing string
	// Exposed are the modules whose exports are read by code that is not the project's, and Caches the runner's folders.
	Exposed, Caches []string
	// Beyond is the absolute path of something that is not the project's, if there is no trace. It was listed if Folder is set.
	Beyond string
	Folder bool
	// Typed is a module whose types the compiler checked against those of others.
	Typed string

	Test string
	runner.Outcome
	// Late marks a failure that came after the file's verdict.
	Late bool
	// Otherwise has the findings for a failure that no others explain.
	Otherwise []depgraph.Finding

	// RunError is a failure that belongs to no file.
	RunError string
	Ended    bool
}

type observation struct {
	Scripts                         []script
	Files, Lists, Variables, Traits []string
	// Holds are the modules whose variables it can get hold of.
	Holds  []string
	Writes []write
}

// These are the traits of an observation.
const (
	spawns     = "spawns"     // it started a process or a thread, or had Node walk folders
	enumerates = "enumerates" // it went through all variables
)

func (o *observation) has(trait string) bool { return slices.Contains(o.Traits, trait) }

func (o *observation) add(more observation) {
	o.Scripts, o.Files, o.Lists = append(o.Scripts, more.Scripts...), append(o.Files, more.Files...), append(o.Lists, more.Lists...)
	o.Variables, o.Traits, o.Holds = append(o.Variables, more.Variables...), append(o.Traits, more.Traits...), append(o.Holds, more.Holds...)
	o.Writes = append(o.Writes, more.Writes...)
}

// script is a module as V8 saw it.
type script struct {
	// Text and Map name the files in the scratch folder that have its code and its source map. Without
	// a Text, Node loaded the module itself. Without a Map, the code has that in a comment, if at all.
	File, Text, Map string
	Functions       []function
	// AnyName says that any of its exports may be read, and Printed that the text of one of its functions was.
	AnyName, Printed bool
}

// function is a stretch of a script, in UTF-16 units.
type function struct {
	Name       string
	Start, End int
	Entered    bool
}

// test is one file's outcome. Projects can each run the same file.
type test struct {
	// The log is kept apart from the outcome, since it grows line by line.
	runner.Outcome
	log       []byte
	otherwise []depgraph.Finding
	observation
	runs, observed int
}

// report is all that the processes of one run wrote.
type report struct {
	ended   *checkers.Process
	scratch string
	tests   map[string]*test
	// common counts for all test files, and config is the part of it that came before the search for them.
	common, config observation
	// These count the times that each file was opened.
	loading, indexing, observing map[string]int
	exposed, typed               map[string]bool
	listed, caches, runErrors    []string
	beyond, foldersBeyond        []string
	unsupported, refused         string
	searched, entangled          bool
	ordered, finished            bool
}

func readReport(ended *checkers.Process, scratch string) *report {
	r := &report{
		ended: ended, scratch: scratch, tests: map[string]*test{}, exposed: map[string]bool{}, typed: map[string]bool{},
		loading: map[string]int{}, indexing: map[string]int{}, observing: map[string]int{},
	}
	for _, lines := range runner.Records[record](scratch) {
		// A package manager, or a process that a test started, may have loaded the plugin too.
		joined := slices.ContainsFunc(lines, func(line record) bool { return line.Joined })
		var common observation
		for _, line := range lines {
			if r.indexing[line.Indexing]++; !joined {
				continue
			}
			if line.Observed == "" {
				common.add(line.observation)
			}
			if r.add(line); line.Listed {
				r.config = common
			}
		}
		r.common.add(common)
	}
	for _, t := range r.tests {
		if len(t.Findings) == 0 {
			t.Findings = t.otherwise
		}
	}
	seen := map[string]bool{}
	if r.listed = slices.DeleteFunc(r.listed, func(file string) bool {
		repeated := seen[file]
		seen[file] = true
		return repeated
	}); !r.ordered {
		slices.Sort(r.listed)
	}
	return r
}

func (r *report) add(line record) {
	r.listed, r.caches, r.unsupported = append(r.listed, line.Tests...), append(r.caches, line.Caches...), r.unsupported+line.Unsupported
	r.searched, r.entangled, r.finished = r.searched || line.Listed, r.entangled || line.Entangled, r.finished || line.Ended
	r.refused, r.ordered = cmp.Or(r.refused, line.Refused), r.ordered || line.Ordered
	r.loading[line.Loading]++
	r.observing[line.Observing]++
	runner.Add(r.exposed, line.Exposed...)
	switch {
	case line.Observed != "":
		r.test(line.Observed).add(line.observation)
		if line.Holds == nil && line.Writes == nil {
			r.test(line.Observed).observed++
		}
	case line.Test != "":
		r.test(line.Test).addOutcome(line)
	case line.Folder:
		r.foldersBeyond = append(r.foldersBeyond, line.Beyond)
	case line.Beyond != "":
		r.beyond = append(r.beyond, line.Beyond)
	case line.Typed != "":
		r.typed[line.Typed] = true
	case line.RunError != "":
		r.runErrors = append(r.runErrors, line.RunError)
	}
}

func (r *report) test(file string) *test {
	if r.tests[file] == nil {
		r.tests[file] = &test{}
	}
	return r.tests[file]
}

func (r *report) someFailed() bool {
	for _, t := range r.tests {
		if t.Verdict == runner.Failed {
			return true
		}
	}
	return false
}

func (t *test) addOutcome(line record) {
	const logLimit = 1 << 20
	if line.Verdict != "" || len(t.log) < logLimit {
		t.log = append(t.log, line.Log...)
	}
	t.Seconds, t.Findings, t.Cases = t.Seconds+line.Seconds, append(t.Findings, line.Findings...), append(t.Cases, line.Cases...)
	t.otherwise = append(t.otherwise, line.Otherwise...)
	if line.Verdict != "" && !line.Late {
		t.runs++
	}
	worst := []string{"", runner.Skipped, runner.Passed, "unfinished", runner.Failed}
	if slices.Index(worst, line.Verdict) > slices.Index(worst, t.Verdict) {
		t.Verdict = line.Verdict
	}
}
