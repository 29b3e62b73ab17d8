package pytest

import (
	"encoding/json"
	"maps"
	"slices"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

// record is a line that the plugin wrote. Which fields are set says what it is about.
type record struct {
	Process int
	// Opened has a path for each time that Python opened it, and ImportNames the last parts of the names that it tried to import.
	Opened      []string
	ImportNames []string `json:"import_names"`
	Path        []string

	// Sites gives the next numbers to functions.
	Sites   []site
	Account *int
	activity

	// Listed comes with the tests of each file, before any is left out.
	Listed bool
	Tests  map[string][]string

	// Collected names a file or folder, and Test a test in File. A test that has only begun has no verdict.
	Collected, Test, File string
	Accounts              []int
	runner.Outcome
	Fatal bool
}

// activity is what was recorded for one account: a test, a collector, a shared fixture or the import of a module.
type activity struct {
	// Entered has the numbers of sites, and Code those sites.
	Entered []int
	Code    []site `json:"-"`
	// Links are the accounts of what it imported or set up, and Inherits those of tests that left it something in memory.
	Links, Inherits                 []int
	Files, Lists, Variables, Traits []string
	// Fixture has the name of the shared fixture that it set up, if any.
	Fixture []string
}

// site is a function that was entered, by its first line. Line 0 is the top level.
type site struct {
	file string
	line int
}

func (s *site) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&s.file, &s.line})
}

// outcome is how a test or the collection of a file ended, in one of the processes.
type outcome struct {
	record
	in *process
	// before are the tests of its file that ran earlier in that process.
	before []*outcome
}

// process is one Python of a run. There are several under xdist.
type process struct {
	sites    []site
	accounts map[int]*activity
}

// report is all that the processes of one run wrote.
type report struct {
	ended     *checkers.Process
	processes map[int]*process
	// outcomes are by the name of a test, or of what was collected.
	outcomes          map[string]*outcome
	tests             map[string][]string
	opened            map[string]int
	importNames, path []string
	listed, fatal     bool
}

func readReport(ended *checkers.Process, files [][]record) *report {
	r := &report{ended: ended, processes: map[int]*process{}, outcomes: map[string]*outcome{}, tests: map[string][]string{}, opened: map[string]int{}}
	for _, records := range files {
		p, ran := &process{accounts: map[int]*activity{}}, map[string][]*outcome{}
		for _, line := range records {
			for _, file := range line.Opened {
				r.opened[file]++
			}
			r.importNames, r.path, r.fatal = append(r.importNames, line.ImportNames...), append(r.path, line.Path...), r.fatal || line.Fatal
			switch {
			case line.Process != 0:
				r.processes[line.Process] = p
			case line.Sites != nil:
				p.sites = append(p.sites, line.Sites...)
			case line.Account != nil:
				p.addActivity(*line.Account, line.activity)
			case line.Listed:
				r.listed, r.tests = true, line.Tests
			case line.Collected != "":
				r.note(line.Collected, &outcome{record: line, in: p})
			case line.Test != "":
				o := &outcome{line, p, slices.Clip(ran[line.File])}
				if r.note(line.Test, o); line.Verdict != "" {
					ran[line.File] = append(ran[line.File], o)
				}
			}
		}
	}
	slices.Sort(r.importNames)
	slices.Sort(r.path)
	r.importNames, r.path = slices.Compact(r.importNames), slices.Compact(r.path)
	return r
}

// note keeps a failure over any other outcome of that name.
func (r *report) note(name string, o *outcome) {
	old := r.outcomes[name]
	if old != nil && old.Verdict == runner.Failed {
		old.Findings = append(old.Findings, slices.DeleteFunc(o.Findings, func(f depgraph.Finding) bool { return slices.Contains(old.Findings, f) })...)
		return
	}
	if old != nil && old.in == o.in { // two tests can have one name
		o.Accounts = slices.Concat(o.Accounts, slices.DeleteFunc(slices.Clone(old.Accounts), func(a int) bool { return slices.Contains(o.Accounts, a) }))
	}
	r.outcomes[name] = o
}

func (p *process) addActivity(number int, more activity) {
	for _, n := range more.Entered {
		if n >= 0 && n < len(p.sites) {
			more.Code = append(more.Code, p.sites[n])
		} else {
			more.Traits = append(more.Traits, unobserved)
		}
	}
	a := p.accounts[number]
	if a == nil {
		p.accounts[number] = &more
		return
	}
	a.Code, a.Links, a.Inherits = append(a.Code, more.Code...), append(a.Links, more.Links...), append(a.Inherits, more.Inherits...)
	a.Files, a.Lists, a.Fixture = append(a.Files, more.Files...), append(a.Lists, more.Lists...), append(a.Fixture, more.Fixture...)
	a.Variables, a.Traits = append(a.Variables, more.Variables...), append(a.Traits, more.Traits...)
}

// units returns the names of a file's units: its tests, and the file itself if it could not be collected or chose not to be.
func (r *report) units(file string) []string {
	names := slices.Clone(r.tests[file])
	if o := r.outcomes[file]; o != nil && o.Verdict == runner.Failed {
		names = append(names, file+uncollected)
	} else if o != nil && o.Verdict == runner.Skipped {
		names = append(names, file)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *report) hasVerdict(word string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.outcomes)), func(o *outcome) bool { return o.Verdict == word })
}

// explainsExit reports whether the outcomes account for the way that pytest exited.
func (r *report) explainsExit() bool {
	const someFailed, noTests = 1, 5
	code := r.ended.ExitCode
	return r.hasVerdict(runner.Failed) && (code == someFailed || r.fatal) || r.ended.Signal == "" && (code == 0 || code == noTests)
}

// outcomeOf returns a unit's own outcome, or that of the file or folder that kept it from being collected.
func (r *report) outcomeOf(unit string) *outcome {
	if o := r.outcomes[unit]; o != nil && (o.Test != "" || o.Verdict != runner.Passed) {
		return o
	}
	for _, name := range append([]string{fileOf(unit)}, runner.Upwards(fileOf(unit), "", "conftest.py")...) {
		if o := r.outcomes[name]; o != nil && o.Verdict != runner.Passed {
			return o
		}
	}
	for _, o := range r.outcomes {
		if o.Fatal {
			return o
		}
	}
	return nil
}
