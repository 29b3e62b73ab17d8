package pytest

import (
	"encoding/json"
	"slices"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

// record is a line that the plugin wrote. Which fields are set says what it is about.
type record struct {
	Process int
	// Opened has a path for each time that Python opened it, and Sought the last parts of the names that it tried to import.
	Opened, Sought []string
	Path           []string

	// Sites gives the next numbers to functions.
	Sites   []site
	Account *int
	charges

	// Listed comes with the tests of each file, before any is left out.
	Listed bool
	Tests  map[string][]string

	// Collected names a file or folder, and Test a test of the file Home. A test that has only begun has no verdict.
	Collected, Test, Home string
	Accounts              []int
	Verdict, Log          string
	Seconds               float64
	Findings              []depgraph.Finding
	Fatal                 bool
}

// charges is what was done on one account.
type charges struct {
	// Entered has the numbers of sites, and Code those sites.
	Entered []int
	Code    []site `json:"-"`
	// Links are the accounts of what it imported or set up, and Enjoys those of tests that left it something in memory.
	Links, Enjoys                   []int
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
	accounts map[int]*charges
}

// report is all that the processes of one run wrote.
type report struct {
	ended     *checkers.Process
	processes map[int]*process
	// outcomes are by the name of a test, or of what was collected.
	outcomes      map[string]*outcome
	tests         map[string][]string
	opened        map[string]int
	sought, path  []string
	listed, fatal bool
}

func readReport(ended *checkers.Process, files [][]record) *report {
	r := &report{ended: ended, processes: map[int]*process{}, outcomes: map[string]*outcome{}, tests: map[string][]string{}, opened: map[string]int{}}
	for _, records := range files {
		p, ran := &process{accounts: map[int]*charges{}}, map[string][]*outcome{}
		for _, line := range records {
			for _, file := range line.Opened {
				r.opened[file]++
			}
			r.sought, r.path, r.fatal = append(r.sought, line.Sought...), append(r.path, line.Path...), r.fatal || line.Fatal
			switch {
			case line.Process != 0:
				r.processes[line.Process] = p
			case line.Sites != nil:
				p.sites = append(p.sites, line.Sites...)
			case line.Account != nil:
				p.charge(*line.Account, line.charges)
			case line.Listed:
				r.listed, r.tests = true, line.Tests
			case line.Collected != "":
				r.note(line.Collected, &outcome{record: line, in: p})
			case line.Test != "":
				o := &outcome{line, p, slices.Clip(ran[line.Home])}
				if r.note(line.Test, o); line.Verdict != "" {
					ran[line.Home] = append(ran[line.Home], o)
				}
			}
		}
	}
	slices.Sort(r.sought)
	slices.Sort(r.path)
	r.sought, r.path = slices.Compact(r.sought), slices.Compact(r.path)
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

func (p *process) charge(number int, more charges) {
	for _, n := range more.Entered {
		if n >= 0 && n < len(p.sites) {
			more.Code = append(more.Code, p.sites[n])
		} else {
			more.Traits = append(more.Traits, blind)
		}
	}
	a := p.accounts[number]
	if a == nil {
		p.accounts[number] = &more
		return
	}
	a.Code, a.Links, a.Enjoys = append(a.Code, more.Code...), append(a.Links, more.Links...), append(a.Enjoys, more.Enjoys...)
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
