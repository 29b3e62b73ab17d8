package python

import (
	"encoding/json"
	"fmt"
	"slices"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
)

// record is a line that the plugin wrote. It says what has been charged since the last, and which fields are set says what else it is about.
type record struct {
	// Sites gives the next numbers to functions.
	Sites    []site
	Accounts []*account
	Writes   []write
	// Undone has the numbers of earlier writes that a fixture's teardown has undone.
	Undone []int
	// Opened has a path for each time that Python opened it, Searched those that the runner or importlib
	// looked at, and Sought the names that were tried as modules, after their folder unless that was any on the path.
	Opened, Searched, Sought []string
	// Looked and Lists have the absolute paths that are not the project's, if there is no trace.
	Looked, Lists []string

	Process int
	// Version is pytest's, and Python the path of unittest's interpreter.
	Version, Python string
	// RunsProject comes once from each Python that runs code of the project before or without its tests.
	RunsProject bool
	// Listed comes with all the tests, before any is left out, and the entries of the folders that were searched.
	Listed, AnyFile        bool
	Tests, Path, Installed []string
	Folders                map[string][]string
	Cache                  string
	// Skipped, if set, has the files that were left out, where that may be fewer than the request allowed.
	Skipped []string

	// Collected names a file or folder. A Test that has only begun has no verdict.
	Collected, Test string
	Account         int
	runner.Outcome
	// Always says that a file has to be collected in every run, since its tests may be named after other files.
	Always bool
	// Fatal says that pytest gave up. Shared says that a shared fixture was set up or torn down, and Misplaced that the latter failed.
	Fatal, Shared, Misplaced bool

	in *process
}

// account is what was recorded for a test, a collector, a shared fixture or the import of a Module.
type account struct {
	Number int
	// Entered has the numbers of sites, and Links those of the accounts of what it imported or set up.
	Entered, Links []int
	// These name modules, by how they were used.
	Module, Entries, Reflected, Verbatim []string
	// Fixture has the name of the shared fixture that it set up, if any.
	Fixture []string
	// Settings are the variables that libraries read, and Names what code without a file mentioned.
	Files, Lists, Variables, Settings, Names, Traits []string
}

// site is a function, by its first line.
type site struct {
	file string
	line int
}

func (s *site) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&s.file, &s.line})
}

// write is a change to shared state, by one of the accounts in Who, or else in that of the write before it. Each slot is a file and a name.
type write struct {
	Slots                      [][2]string
	Who                        []int
	Via                        string
	Key, Value                 uint64
	Number                     int
	Adds, Counts, Caches, Data bool
}

// writeGroup is the writes with the same slots that one look at the memory found.
type writeGroup struct {
	who    []int
	writes []*write
}

// process is one Python of a run. There are several under xdist.
type process struct {
	sites     []site
	allWrites []*writeGroup
	undone    map[int]bool
	// These have, for each account, its pieces, the modules that it loaded, and the writes that it may have made.
	accounts map[int][]*account
	modules  map[int][]string
	writes   map[int][]*writeGroup
}

// transcript is all that the processes of one run wrote.
type transcript struct {
	request         request
	ended           *checkers.Process
	processes       map[int]*process
	version, python string
	// listings counts the lists of tests, and projectRunners the records with RunsProject.
	listings, projectRunners int
	// ran has the tests in the order in which they began, and collected the files and folders by name.
	ran       []*record
	collected map[string]*record
	opened    map[string]int
	searched  map[string]bool
	// early has the modules that were imported before the tests began.
	early map[string]bool

	tests, sought, path, installed []string
	looked, lists, skipped         []string
	folders                        map[string][]string
	cache                          string
	listed, fatal, anyFile         bool
}

func readTranscript(r request, ended *checkers.Process, files [][]record) *transcript {
	t := &transcript{request: r, skipped: r.Skip, ended: ended, processes: map[int]*process{}, collected: map[string]*record{}, opened: map[string]int{}, searched: map[string]bool{}, early: map[string]bool{}}
	for _, records := range files {
		p := &process{accounts: map[int][]*account{}, modules: map[int][]string{}, writes: map[int][]*writeGroup{}, undone: map[int]bool{}}
		for i := range records {
			runner.Add(p.undone, records[i].Undone...)
		}
		for i := range records {
			records[i].in = p
			t.add(&records[i])
		}
	}
	for _, list := range []*[]string{&t.sought, &t.path} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return t
}

func (t *transcript) add(r *record) {
	p := r.in
	p.sites, t.sought, t.path, t.fatal = append(p.sites, r.Sites...), append(t.sought, r.Sought...), append(t.path, r.Path...), t.fatal || r.Fatal
	for _, a := range r.Accounts {
		p.accounts[a.Number], p.modules[a.Number] = append(p.accounts[a.Number], a), append(p.modules[a.Number], a.Module...)
	}
	t.looked, t.lists = append(t.looked, r.Looked...), append(t.lists, r.Lists...)
	p.addWrites(r.Writes)
	for _, file := range r.Opened {
		t.opened[file]++
	}
	switch runner.Add(t.searched, r.Searched...); {
	case r.Process != 0:
		t.processes[r.Process], t.version, t.python = p, r.Version, r.Python
	case r.RunsProject:
		t.projectRunners++
	case r.Listed:
		for number, modules := range p.modules {
			if number != 0 { // that is the session, for which modules are loaded unwatched
				runner.Add(t.early, modules...)
			}
		}
		if t.listings++; r.Skipped != nil {
			t.skipped = r.Skipped
		}
		t.listed, t.tests, t.folders, t.anyFile, t.installed, t.cache = true, r.Tests, r.Folders, r.AnyFile, r.Installed, r.Cache
	case r.Collected != "" && (t.collected[r.Collected] == nil || t.collected[r.Collected].Verdict != runner.Failed):
		t.collected[r.Collected] = r
	case r.Test != "" && r.Verdict == "":
		t.ran = append(t.ran, r)
	case r.Test != "" && len(t.ran) > 0: // it takes the place of its beginning
		t.ran[len(t.ran)-1] = r
	}
}

func (p *process) addWrites(writes []write) {
	var who []int
	var groups map[string]*writeGroup
	for i := range writes {
		w := &writes[i]
		if w.Who != nil || groups == nil {
			who, groups = slices.Compact(slices.Sorted(slices.Values(w.Who))), map[string]*writeGroup{}
		}
		if p.undone[w.Number] {
			continue
		}
		key := fmt.Sprint(w.Slots)
		if groups[key] == nil {
			groups[key] = &writeGroup{who: who}
			p.allWrites = append(p.allWrites, groups[key])
			for _, account := range who {
				p.writes[account] = append(p.writes[account], groups[key])
			}
		}
		groups[key].writes = append(groups[key].writes, w)
	}
}

// units returns the names of the tests that were collected, after those of the files that could not be or chose not to be.
func (t *transcript) units() (all []string) {
	for name, c := range t.collected {
		switch c.Verdict {
		case runner.Failed:
			all = append(all, name+uncollected)
		case runner.Skipped:
			all = append(all, name)
		}
	}
	slices.Sort(all)
	seen := make(map[string]bool, len(t.tests))
	for _, name := range t.tests {
		if !seen[name] {
			all, seen[name] = append(all, name), true
		}
	}
	return all
}

// crashed reports whether a process ended in the middle of a test.
func (t *transcript) crashed() bool {
	return slices.ContainsFunc(t.ran, func(r *record) bool { return r.Verdict == "" })
}

// explainsExit reports whether the verdicts account for the way that the runner exited.
func (t *transcript) explainsExit() bool {
	const someFailed, noTests = 1, 5
	failed := slices.ContainsFunc(t.ran, func(r *record) bool { return r.Verdict == runner.Failed })
	for _, c := range t.collected {
		failed = failed || c.Verdict == runner.Failed
	}
	passed, code := slices.ContainsFunc(t.ran, func(r *record) bool { return r.Verdict == runner.Passed }), t.ended.ExitCode
	// A script around unittest often exits with the number of failures.
	return failed && (code == someFailed || t.fatal || t.python != "" && t.ended.Signal == "") || t.ended.Signal == "" && (code == 0 || code == noTests && !passed)
}
