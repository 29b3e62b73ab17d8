package gotest

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/internal/stamp"
)

// sourceGlobs are the files that the checker has inputs of its own for, and that a test reads through package os if at all.
var sourceGlobs = []string{"**/*.go", "**/go.{mod,sum,work,work.sum}"}

// loggedUse is an absolute path that package testing logged. Starting a program counts as opening it.
type loggedUse struct {
	path   string
	opened bool
}

// addLogged takes the paths of each period from the log, in place of a trace.
func (s *suite) addLogged(periods []*period, report *testsel.Report) {
	type facts struct {
		rel                              string
		inside, folder, program, written bool
		// openers may have written it.
		openers []*period
	}
	known := map[string]*facts{}
	for _, p := range periods {
		for _, use := range p.logged {
			f := known[use.path]
			if f == nil {
				st, _ := stamp.Follow(use.path)
				_, notProgram := exec.LookPath(use.path)
				f = &facts{folder: st.Kind == stamp.Folder, program: notProgram == nil}
				f.written = !f.folder && st.Kind != stamp.Special && (st.Kind == stamp.Absent || st.Changed.Latest() >= s.batch.job.Start)
				f.rel, f.inside = s.tree.w.Files().Relative(withPhysicalFolder(use.path))
				known[use.path] = f
			}
			switch lists := use.opened && f.folder; {
			case f.inside && lists:
				p.lists = append(p.lists, f.rel)
			case f.inside:
				p.files = append(p.files, f.rel)
			case lists:
				report.Listed = append(report.Listed, use.path)
			default:
				report.Looked = append(report.Looked, use.path)
			}
			if !use.opened {
				continue
			}
			// A script that a test only reads is taken for a program too.
			p.spawns, p.maySpawn = p.spawns || f.program, p.maySpawn || f.written
			if f.written && !slices.Contains(f.openers, p) {
				for _, earlier := range f.openers {
					earlier.dependents = union(earlier.dependents, p.running)
				}
				f.openers = append(f.openers, p)
			}
		}
	}
}

// withPhysicalFolder resolves the links above a path, as far as that is still there.
func withPhysicalFolder(abs string) string {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(abs)); err == nil {
		return filepath.Join(dir, filepath.Base(abs))
	}
	return abs
}

// callsFetched reports whether start-up code names something of a fetched package that can start a process.
func (s *suite) callsFetched(decls []decl) bool {
	return slices.ContainsFunc(decls, func(d decl) bool {
		return slices.ContainsFunc(strings.Fields(d.Uses), func(use string) bool {
			_, foreign := s.resolve(d.file, use)
			return s.fetched[foreign].Traits&outline.Spawns != 0
		})
	})
}
