package project

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/spec"
	"revalidate/internal/testindex"
)

// Spec is the requirements of one table with `from`, and the tests that cite them.
type Spec struct {
	Table *config.Commitment
	*spec.Set
	// Files are the specs that the table names.
	Files []string
	// CitedBy has the tests of each requirement.
	CitedBy map[*spec.Requirement][]CitingTest
	// Remarks are the mistakes in the specs and in the citations.
	Remarks []depgraph.Remark
}

// CitingTest is a test of a check that cites a requirement.
type CitingTest struct {
	Check string
	testindex.Test
}

// NameOf returns the name of a requirement as a commitment.
func (s *Spec) NameOf(r *spec.Requirement) string { return s.Table.Name + "/" + r.Name }

// Suite returns the source of a check's tests, and whether its units are tests.
func (c *Check) Suite() (testindex.Suite, bool) {
	tester, ok := c.Checker.(checkers.Tester)
	if !ok {
		return testindex.Suite{}, false
	}
	return testindex.Suite{Layout: tester.Layout(), Dir: c.CommonDir()}, true
}

// HasTests reports whether the units of any check are tests.
func (p *Project) HasTests() bool {
	return slices.ContainsFunc(p.Order, func(name string) bool {
		_, ok := p.Checks[name].Suite()
		return ok
	})
}

// NoTestsError returns the error for a flag that is of no use unless [Project.HasTests].
func NoTestsError(flag string) error {
	return fmt.Errorf("%s needs a check that sees what tests execute\n"+
		`add one with use = "go-test", "pytest", "unittest", "vitest", "jest", "node-test", "mocha" or "cargo-test"`, flag)
}

// ReadSpecs returns what each table with `from` stands for in one state of the files.
func (p *Project) ReadSpecs(files testindex.Files) (specs []*Spec) {
	var tests []CitingTest
	for _, name := range p.Order {
		if suite, ok := p.Checks[name].Suite(); ok && len(p.Config.Specs) > 0 {
			for _, t := range suite.Tests(files) {
				tests = append(tests, CitingTest{name, t})
			}
		}
	}
	// A test that cites a requirement of one table has not mistaken an id of another.
	citesAny := map[spec.Place]int{}
	for _, table := range p.Config.Specs {
		specs = append(specs, readSpec(files, table, tests))
		for r := range specs[len(specs)-1].CitedBy {
			for _, t := range specs[len(specs)-1].CitedBy[r] {
				citesAny[spec.Place{File: t.File, Line: t.Line}] |= 1 << (len(specs) - 1)
			}
		}
	}
	for i, s := range specs {
		s.Remarks = slices.DeleteFunc(s.Remarks, func(r depgraph.Remark) bool {
			return r.Kind == spec.UnknownID && citesAny[spec.Place{File: r.File, Line: r.Line}]&^(1<<i) != 0
		})
	}
	return specs
}

func readSpec(files testindex.Files, table *config.Commitment, tests []CitingTest) *Spec {
	s := &Spec{Table: table, Files: files.Match(table.From...), CitedBy: map[*spec.Requirement][]CitingTest{}}
	var specs, tasks []spec.File
	var taskFiles []string
	for _, file := range s.Files {
		data, err := files.Content(file)
		if err != nil {
			s.remark(spec.Problem{Kind: spec.UnreadableSpec, Place: spec.Place{File: file}, Message: err.Error()})
		}
		specs, taskFiles = append(specs, spec.File{Path: file, Data: data}), append(taskFiles, spec.TaskFiles(file)...)
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(taskFiles))) {
		if data, err := files.Content(file); err == nil && data != nil {
			tasks = append(tasks, spec.File{Path: file, Data: data})
		}
	}
	s.Set = spec.Read(specs, tasks)
	if s.remark(s.Problems...); len(s.Files) > 0 && len(s.Requirements) == 0 {
		s.remark(spec.Problem{Kind: spec.UnreadableSpec, Place: spec.Place{File: s.Files[0]}, Message: "no requirement was found here or in any other file of `from`; begin each with an id, such as REQ-1"})
	}
	for _, t := range tests {
		cited, problems := s.Cited(t.Name, t.Notes, spec.Place{File: t.File, Line: t.Line})
		for _, r := range cited {
			if !t.Empty {
				s.CitedBy[r] = append(s.CitedBy[r], t)
			}
		}
		s.remark(problems...)
	}
	slices.SortFunc(s.Remarks, depgraph.Remark.Compare)
	s.Remarks = slices.Compact(s.Remarks) // two checks may have the same test
	return s
}

func (s *Spec) remark(problems ...spec.Problem) {
	for _, p := range problems {
		s.Remarks = append(s.Remarks, depgraph.Remark{Kind: depgraph.RemarkKind(p.Kind), File: p.File, Line: p.Line, Message: strings.TrimPrefix(p.Message, p.String()+": ")})
	}
}

// addRequirements makes a commitment of each requirement.
func (p *Project) addRequirements(files testindex.Files) {
	p.Specs = p.ReadSpecs(files)
	for _, s := range p.Specs {
		var all []*config.Commitment
		for _, r := range s.Requirements {
			requirement := &config.Requirement{File: r.File, Line: r.Line, TaskFiles: spec.TaskFiles(r.File)}
			for _, t := range s.CitedBy[r] {
				requirement.Citations = append(requirement.Citations, depgraph.Citation{Check: t.Check, TestID: t.TestID})
				requirement.CitedAt = append(requirement.CitedAt, spec.Place{File: t.File, Line: t.Line}.String())
			}
			all = append(all, s.Table.ForRequirement(s.NameOf(r), r.Text, requirement))
		}
		if len(s.Files) == 0 {
			all = append(all, s.Table.ForMissingFiles())
		}
		p.Config.AddCommitments(all)
	}
}
