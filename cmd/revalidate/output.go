package main

import (
	"cmp"
	"os"

	"golang.org/x/term"

	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/report"
	"revalidate/internal/result"
	"revalidate/internal/workspace/git"
)

// printFunc writes a value of one type, as most methods of [report.Printer] do.
type printFunc[T any] = func(*report.Printer, T) error

// withEngine opens the workspace, gets a value from the engine and prints it.
// It closes the engine before it prints, so that the report has all the store's notices.
func withEngine[T any](a *app, write printFunc[T], get func(*engine.Engine) (T, error)) error {
	return withOpened(a, engine.Open, write, get)
}

// withOpened is withEngine with another way to open the engine.
func withOpened[T any](a *app, open func(engine.Request) (*engine.Engine, error), write printFunc[T], get func(*engine.Engine) (T, error)) error {
	e, err := open(a.request())
	if err != nil {
		return err
	}
	value, err := get(e)
	if a.notices = e.Close(); err != nil {
		return err
	}
	return write(a.printer(), value)
}

// requireOK returns a printFunc that also fails the command unless the value is OK.
func requireOK[T interface{ OK() bool }](write printFunc[T]) printFunc[T] {
	return func(p *report.Printer, value T) error { return failUnless(value.OK(), write(p, value)) }
}

// failUnless returns the error of printing a report or, if there is none and ok is false, errUnproven.
func failUnless(ok bool, printErr error) error {
	if printErr == nil && !ok {
		return errUnproven
	}
	return printErr
}

// printState prints a result, and fails the command unless it holds.
func printState(p *report.Printer, s *engine.State) error {
	return failUnless(s.OK(), p.Result(s.Result))
}

func (a *app) printer() *report.Printer {
	return &report.Printer{
		Out: os.Stdout, Err: os.Stderr, JSON: a.json, MaxBytes: a.maxBytes, Notices: a.notices,
		Colour: a.terminal(os.Stdout) != nil && a.env.Get("NO_COLOR") == "",
	}
}

// terminal returns a function that gives the current size of the terminal at f, or nil if f cannot be drawn on.
func (a *app) terminal(f *os.File) report.Size {
	if !term.IsTerminal(int(f.Fd())) || a.env.Get("TERM") == "dumb" {
		return nil
	}
	return func() (columns, rows int) {
		if columns, rows, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
		return 80, 24
	}
}

// showProgress draws the run on a terminal until the returned function is called.
func (a *app) showProgress(o *engine.Options) (stop func()) {
	size := a.terminal(os.Stderr)
	if size == nil {
		return func() {}
	}
	progress := report.NewProgress(os.Stderr, size)
	o.Progress = progress.Update
	return progress.Stop
}

// writeFiles writes the report files that flags have named, and returns their names.
func (a *app) writeFiles(files report.Files, s *engine.State) ([]string, error) {
	if files == (report.Files{}) {
		return nil, nil
	}
	return files.Write(a.dir, s.Result, repositoryPrefix(s), func() *result.Evidence { return query.Evidence(s) })
}

// repositoryPrefix returns the path from the top of the repository to the workspace, or "".
func repositoryPrefix(s *engine.State) string {
	repo, err := git.Open(s.Snapshot.Files().Root())
	if err != nil {
		return ""
	}
	defer repo.Close()
	return repo.Prefix
}

// runAndReport calls run, writes its result in every form that is asked for, and fails the command unless the result holds.
func (a *app) runAndReport(closeEngine func() []string, files report.Files, run func() (*engine.State, error)) error {
	s, err := run()
	if err != nil {
		a.notices = closeEngine()
		return err
	}
	_, filesErr := a.writeFiles(files, s)
	if a.notices = closeEngine(); filesErr != nil && a.json {
		return filesErr // standard output may have only one JSON object
	}
	if a.env.Get("GITHUB_ACTIONS") == "true" {
		err = a.printer().GitHub(s.Result, repositoryPrefix(s), a.env.Get("GITHUB_STEP_SUMMARY"))
	} else {
		err = a.printer().Result(s.Result)
	}
	return failUnless(s.OK(), cmp.Or(err, filesErr))
}
