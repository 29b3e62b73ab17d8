package main

import (
	"context"
	"fmt"
	"time"
)

// A language is all that the benchmark needs to know about one kind of project.
type language interface {
	// config is a revalidate.toml with one check, for all the tests.
	config(timeout time.Duration) string
	// edits lists every edit that could be made. Some may not compile. If cover is set, the
	// language's own coverage tool marks those in code that the tests execute.
	edits(ctx context.Context, s side, cover bool) ([]edit, error)
	// test runs the plain test runner.
	test(ctx context.Context, s side, r request) (plainRun, error)
	// environment keeps a side's builds apart. With a cache folder, it also names a build cache of its own.
	environment(cache string) []string
	// prime fills a side's build cache without running tests.
	prime(ctx context.Context, s side) error
}

func detect(checkout string) (language, error) {
	if exists(checkout, "go.mod") {
		return &golang{}, nil
	}
	if exists(checkout, "package.json") {
		return vitest{}, nil
	}
	if exists(checkout, "pyproject.toml") || exists(checkout, "setup.py") {
		return pytest{}, nil
	}
	return nil, fmt.Errorf("%s has no go.mod, package.json, pyproject.toml or setup.py; give the top folder of a project", checkout)
}

// A peerRunner is a language whose test runner has its own way to select the tests for an edit.
type peerRunner interface {
	// runAffected runs those tests. It is first called with no edit, to learn about the project.
	runAffected(ctx context.Context, s side, e *edit, timeout time.Duration) (plainRun, error)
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
	cost
	// tests has the top-level tests by the names of revalidate's units. One that a crash hid is missing.
	tests map[string]verdict
	ok    bool
	// broken means that something did not compile, or hung a runner that has no timeout for a test.
	broken bool
}
