package main

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"revalidate/bench/harness"
)

// A language is all that the benchmark needs to know about one kind of project.
type language interface {
	// config is a revalidate.toml with one check, for all the tests.
	config(timeout time.Duration) string
	// edits lists every edit that could be made. Some may not compile. If cover is set, the
	// language's own coverage tool marks those in code that the tests execute.
	edits(s harness.Side, cover bool) []edit
	// test runs the plain test runner.
	test(s harness.Side, r request) plainRun
}

func detect(checkout string) language {
	switch {
	case exists(checkout, "go.mod"):
		return &golang{}
	case exists(checkout, "package.json"):
		return vitest{"vitest"}
	case !exists(checkout, "pyproject.toml") && !exists(checkout, "setup.py"):
		harness.Failf("%s has no go.mod, package.json, pyproject.toml or setup.py; give the top folder of a project", checkout)
	}
	return pytest{"pytest"}
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// regularFiles lists the files under a folder of root, if it exists. It does not enter the folders that match a pattern in skip.
func regularFiles(root, dir string, skip ...string) (files []string) {
	if !exists(root, dir) {
		return nil
	}
	for _, e := range harness.Must(os.ReadDir(filepath.Join(root, dir))) {
		skipped := func(pattern string) bool { return harness.Must(path.Match(pattern, e.Name())) }
		if name := path.Join(dir, e.Name()); e.Type().IsRegular() {
			files = append(files, name)
		} else if e.IsDir() && !slices.ContainsFunc(skip, skipped) {
			files = append(files, regularFiles(root, name, skip...)...)
		}
	}
	return files
}

// A peerRunner is a language whose test runner has its own way to select the tests for an edit.
type peerRunner interface {
	// runAffected runs those tests. It is first called with no edit, to learn about the project.
	runAffected(s harness.Side, e *edit, timeout time.Duration) plainRun
}

// A request is for one run of the plain test runner.
type request struct {
	timeout time.Duration
	// cached lets the runner reuse results, as it does by default.
	cached bool
	// tests are the only ones to run, if there are any.
	tests []string
}

type verdict string

const (
	passed  verdict = "passed"
	failed  verdict = "failed"
	skipped verdict = "skipped"
)

// plainRun is what the plain test runner said.
type plainRun struct {
	cost harness.Cost
	// tests has the top-level tests by the names of revalidate's units. One that a crash hid is missing.
	tests map[string]verdict
	ok    bool
	// broken means that something did not compile, or hung a runner that has no timeout for a test.
	broken bool
}
