package testsel

import (
	"path/filepath"
	"slices"

	"revalidate/internal/trace"
)

// FileWrite returns the write of a test that leaves a file changed. Any later test of the process may notice it.
func FileWrite() Write { return Write{Slot: Slot{Selector: "the file system"}} }

// FileChange is a path that a test left changed. What it changed below a folder that it made is not listed apart.
type FileChange struct {
	Path string
	// Created says that the test made it.
	Created bool
}

// lifetime is the periods from the one in which a path was made to the one in which it was removed, if it was.
type lifetime struct {
	from, to int
	removed  bool
}

// FileChangesIn returns, by test, the changes in a divided trace that outlive the test. testsIn returns the tests that ran in a period.
func FileChangesIn[Test comparable](accesses []trace.Access, testsIn func(period int) []Test) map[Test][]FileChange {
	lifetimes := map[string][]lifetime{}
	for _, a := range accesses {
		if found := lifetimesOf(a.Uses); found != nil {
			lifetimes[a.Path] = found
		}
	}
	// owners returns the tests of a period that made what is then at a path, and reports whether one of them also removes it.
	owners := func(path string, period int) (makers []Test, removes bool) {
		for _, l := range lifetimes[path] {
			if l.from <= period && (!l.removed || period <= l.to) {
				makers = slices.DeleteFunc(slices.Clone(testsIn(period)), func(test Test) bool { return !slices.Contains(testsIn(l.from), test) })
				return makers, l.removed && slices.ContainsFunc(makers, func(test Test) bool { return slices.Contains(testsIn(l.to), test) })
			}
		}
		return nil, false
	}
	changes := map[Test][]FileChange{}
	for _, a := range accesses {
		if a.Changed == 0 || isLog(a) {
			continue
		}
		for _, use := range a.Uses {
			if use.Ops&(trace.Write|trace.Touch) == 0 {
				continue
			}
			makers, settled := owners(a.Path, use.Period)
			for below, dir := a.Path, filepath.Dir(a.Path); !settled && dir != below; below, dir = dir, filepath.Dir(dir) {
				madeFolder, _ := owners(dir, use.Period)
				settled = len(madeFolder) > 0
			}
			if !settled {
				for _, test := range testsIn(use.Period) {
					changes[test] = append(changes[test], FileChange{a.Path, slices.Contains(makers, test)})
				}
			}
		}
	}
	return changes
}

func lifetimesOf(uses []trace.Use) (all []lifetime) {
	for _, use := range uses {
		if use.Created && (len(all) == 0 || all[len(all)-1].removed) {
			all = append(all, lifetime{from: use.Period})
		}
		if last := len(all) - 1; use.Removed && last >= 0 && !all[last].removed {
			all[last].to, all[last].removed = use.Period, true
		}
	}
	return all
}

// isLog reports whether a file is only appended to. A test that appends may also ask for its size.
func isLog(a trace.Access) bool {
	return a.Appends == a.Writes && !slices.ContainsFunc(a.Uses, func(use trace.Use) bool { return use.Ops&^trace.Stat != trace.Write })
}
