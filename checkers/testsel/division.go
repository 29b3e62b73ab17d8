package testsel

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// division divides the trace of one process among its tests.
type division struct {
	process  *checkers.Process
	readers  map[string]Readers
	isSource func(file string) bool
	// nothing is the process without its trace.
	nothing *checkers.Process
	// common has the parts that go to every test that is plain, starts processes, or is unobserved. named has those of single works.
	common  [3]*checkers.Process
	named   map[string]*checkers.Process
	ofLarge map[*Activity]*checkers.Process
}

func (r *run) divisionOf(report *Report) *division {
	if d := r.divisions[report]; d != nil {
		return d
	}
	d := &division{process: report.Process, isSource: r.suite.IsSource, readers: map[string]Readers{}, named: map[string]*checkers.Process{}, ofLarge: map[*Activity]*checkers.Process{}}
	if r.job.Untraced && len(report.Process.Trace) == 0 {
		d.announce(r.job.Files(), report)
	} else if report.Readers != nil {
		for _, access := range report.Process.Trace {
			if rel, inside := r.job.Files().Relative(access.Path); inside {
				access.Path = rel
				d.readers[rel] = report.Readers(access)
			}
		}
	}
	d.nothing = d.process.Narrow(func(string, depgraph.Kind) depgraph.Kind { return 0 })
	for i := range d.common {
		spawns, unobserved := i > 0, i > 1
		d.common[i] = d.process.Narrow(func(file string, kind depgraph.Kind) depgraph.Kind {
			if who := d.readers[file]; who == Everyone || who == ThoseSpawning && spawns || who == ThoseSeen && unobserved {
				return d.kindOf(file, kind)
			}
			return 0
		})
	}
	if d.process.Announced != nil {
		d.common[0].Source = r.suite.Source
	}
	r.divisions[report] = d
	return d
}

// announce gives a process without a trace the paths that its driver saw.
func (d *division) announce(view *workspace.View, report *Report) {
	from := []*Activity{report.Common, report.Loaded}
	for _, o := range report.Outcomes {
		from = append(from, o.Own)
	}
	looks := map[string]trace.Op{}
	own := func(files []string, how trace.Op) {
		for _, file := range files {
			looks[view.Absolute(file)], d.readers[file] = looks[view.Absolute(file)]|how, ThoseSeen
		}
	}
	forAll := func(paths []string, how trace.Op) {
		for _, abs := range paths {
			abs = filepath.Clean(abs)
			if file, inside := view.Relative(abs); inside {
				d.readers[file] = Everyone
			}
			looks[abs] |= how
		}
	}
	activities, _ := Closure(from, nil)
	for _, a := range activities {
		own(a.Files, trace.Read)
		own(a.Lists, trace.List)
	}
	forAll(report.Looked, trace.Stat)
	forAll(report.Listed, trace.List)
	for file := range d.readers {
		if report.Readers != nil && report.Readers(trace.Access{Path: file}) == Nobody {
			d.readers[file] = Nobody
		}
	}
	d.process.Announced = make([]trace.Access, 0, len(looks))
	for _, abs := range slices.Sorted(maps.Keys(looks)) {
		d.process.Announced = append(d.process.Announced, trace.Access{Path: abs, Looked: looks[abs]})
	}
}

// kindOf keeps source from covering a commitment merely because it was read: loading a module executes few of its functions.
func (d *division) kindOf(file string, kind depgraph.Kind) depgraph.Kind {
	if kind == depgraph.File && d.isSource != nil && d.isSource(file) {
		return depgraph.Stat
	}
	return kind
}

// partsFor returns the parts of the trace for a test with these works, whose sum has the traits of all.
func (d *division) partsFor(all *work, works []*work) []*checkers.Process {
	parts := []*checkers.Process{d.common[0]}
	if all.Unobserved {
		parts[0] = d.common[2]
	} else if all.Spawns {
		parts[0] = d.common[1]
	}
	for _, w := range works {
		for _, a := range w.large {
			if d.ofLarge[a] == nil {
				d.ofLarge[a] = d.partFor(new(add([]*Activity{a})))
			}
			parts = append(parts, d.ofLarge[a])
		}
		if len(w.Files)+len(w.Lists) > 0 {
			parts = append(parts, d.partFor(&w.Activity))
		}
	}
	return parts
}

// partFor returns the part of the trace that an activity names. Its paths are sorted.
func (d *division) partFor(a *Activity) *checkers.Process {
	key := strings.Join(slices.Concat(a.Files, []string{"\x00"}, a.Lists), "\x00")
	if d.named[key] == nil {
		d.named[key] = d.process.Narrow(func(file string, kind depgraph.Kind) depgraph.Kind { return d.keep(a, file, kind) }, slices.Concat(a.Files, a.Lists)...)
	}
	return d.named[key]
}

func (d *division) keep(a *Activity, file string, kind depgraph.Kind) depgraph.Kind {
	_, listed := slices.BinarySearch(a.Lists, file)
	_, looked := slices.BinarySearch(a.Files, file)
	switch {
	case !listed && !looked || d.readers[file] == Nobody:
		return 0
	case kind == depgraph.Listing && !listed:
		return depgraph.Stat
	}
	return d.kindOf(file, kind)
}
