package cargotest

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/cargotest/internal/cargo"
	"revalidate/checkers/cargotest/internal/libtest"
	"revalidate/checkers/cargotest/internal/outline"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
	"revalidate/internal/environ"
	"revalidate/internal/stamp"
)

// build is one run of cargo, with the suites that it made.
type build struct {
	*cargo.Build
	checker *checker
	ctx     context.Context
	w       checkers.Workspace
	exec    func(checkers.Command) (*checkers.Process, error)
	files   map[string]*outline.File
	// known has the tests that were listed before.
	known  *runner.Inventory
	suites []*suite
	began  stamp.Time
}

// docSuite ends the name of the suite of a library's doc tests. The others have just the name of their crate's root file.
const docSuite = " (doc)"

func (c *checker) build(ctx context.Context, w checkers.Workspace, exec func(checkers.Command) (*checkers.Process, error), original string) (b *build, err error) {
	b = &build{began: stamp.Now(), checker: c, ctx: ctx, w: w, exec: exec, files: c.files(w), known: runner.LoadInventory(w, c.name)}
	if b.Build, err = cargo.Run(cargo.Request{View: w.Files(), Dir: c.dir, Flags: c.flags, Exec: exec, Original: original}); err != nil {
		return b, err
	}
	for _, t := range b.Targets {
		root, _ := w.Files().Relative(t.Source)
		s := &suite{build: b, Target: t, root: cmp.Or(root, filepath.Base(t.Source)), tests: map[string][]string{}, unitOf: map[string]string{}, modes: map[string]string{}}
		// One file can be the root of several targets.
		for n, name := 2, s.root; slices.ContainsFunc(b.suites, func(other *suite) bool { return other.root == s.root && other.Doc == t.Doc }); n++ {
			s.root = name + "(" + strconv.Itoa(n) + ")"
		}
		if s.name = s.root; t.Doc {
			s.name += docSuite
		}
		b.suites = append(b.suites, s)
	}
	return b, nil
}

// result returns that of the build unit.
func (b *build) result(err error) checkers.Result {
	r := checkers.Result{Units: []depgraph.Unit{{Name: buildName, Auxiliary: true}}, Verdict: depgraph.Pass, Err: err, Log: b.Log, Findings: b.Findings, Read: b.settings()}
	if b.Process != nil {
		r.Processes, r.Duration = []*checkers.Process{b.Process}, b.Process.Duration
	}
	if err != nil {
		r.Verdict = 0
	} else if b.Failed {
		r.Verdict = depgraph.Fail
	}
	return r
}

// input returns the one for the bytes of a file.
func (b *build) input(abs string) depgraph.Input {
	if rel, inside := b.w.Files().Relative(filepath.FromSlash(abs)); inside {
		return depgraph.Input{Kind: depgraph.Stat, Name: rel}
	}
	return depgraph.Input{Kind: depgraph.Outside, Name: abs}
}

// settings returns what everything rests on that a trace may not show: variables, the toolchain, and local packages outside the workspace.
func (b *build) settings() []depgraph.Input {
	inputs := append(runner.Inputs(depgraph.Env, slices.Compact(slices.Sorted(slices.Values(b.Variables)))...), depgraph.Input{Kind: depgraph.Variables, Name: testsel.AllVariables})
	if b.Process == nil || b.Process.Incomplete == "" && len(b.Process.Trace) > 0 {
		return inputs
	}
	return append(inputs, b.toolchain()...)
}

func (b *build) toolchain() []depgraph.Input {
	inputs := runner.Inputs(depgraph.Program, "cargo", "rustc")
	for _, abs := range slices.Concat(cargo.Settings(b.w.Files(), b.checker.dir), slices.Sorted(maps.Keys(b.Files))) {
		if in := b.input(abs); in.Kind == depgraph.Outside || !b.Files[abs] {
			inputs = append(inputs, in)
		}
	}
	if len(b.Targets) > 0 { // the one on PATH may be rustup, which stays the same through an update
		inputs = append(inputs, b.input(environ.Env(b.Targets[0].Command.Env).Get("CARGO")))
	}
	return slices.DeleteFunc(inputs, func(in depgraph.Input) bool { return in.Name == "" })
}

// list finds the tests of each suite, and saves them. rustdoc is slow to start, so it is not asked if its last answer
// stands and none of those is stale. Nor is it if all are wanted and none holds, since running them lists them too.
func (b *build) list(stale map[string]bool, all bool) error {
	lists := map[string]runner.Listed{inputsList: {Inputs: b.listInputs()}}
	for _, s := range b.suites {
		names := b.known.Lists[s.name].Names
		if !s.Doc || !b.known.Complete || slices.ContainsFunc(names, func(name string) bool { return stale[name] }) {
			var err error
			if s.Doc && all && !slices.ContainsFunc(names, func(name string) bool { return !stale[name] }) {
				s.ahead = s.run(nil, s.attribute)
				err = s.ahead.Err // the list from a run that broke off may lack some
			} else {
				err = s.list()
			}
			if err != nil {
				return err
			}
			names = nil
			for _, u := range s.units {
				names = append(names, u.Name)
			}
		}
		lists[s.name] = runner.Listed{Names: names}
		b.checker.Listed(b.w, s.name, s.units)
	}
	// Saving has the units listed again.
	if !b.known.Complete || !maps.EqualFunc(lists, b.known.Lists, func(a, b runner.Listed) bool { return slices.Equal(a.Names, b.Names) }) {
		saved := *b.known
		saved.Lists, saved.Complete = lists, true
		saved.Save()
	}
	return nil
}

var forRustdocOnly = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`cfg.*[( ]doc(test)?[,)]`) })

// listInputs returns what decides which tests there are.
func (b *build) listInputs() []depgraph.Input {
	inputs := slices.Concat(b.checker.Inputs([]testsel.Root{outline.Listing()}), b.toolchain(), []depgraph.Input{
		{Kind: depgraph.Definition, Name: b.checker.name}, {Kind: depgraph.Variables, Name: testsel.AllVariables}, {Kind: depgraph.Glob, Name: "**/Cargo.toml"},
	})
	for _, abs := range b.Watched {
		if in := b.input(abs); in.Kind == depgraph.Stat && !b.Files[abs] {
			if inputs = append(inputs, below(in.Name)); in.Name != "" {
				inputs = append(inputs, in)
			}
		}
	}
	root, _ := b.w.Files().Relative(b.Root)
	// The snapshot may have it from before cargo wrote it.
	lock := filepath.Join(b.Root, "Cargo.lock")
	if st, _ := stamp.Follow(lock); st.Changed < b.began {
		inputs = append(inputs, b.input(lock))
	}
	for _, abs := range slices.Sorted(maps.Keys(b.Files)) {
		in := b.input(abs)
		if b.files[in.Name] == nil || b.IsWatched(abs) {
			inputs = append(inputs, in)
		} else if has, _ := b.w.Files().Derive(in.Name, "has code for rustdoc", func(data []byte) string { return strconv.FormatBool(forRustdocOnly().Match(data)) }); has != "false" {
			// rustc does not say which files that code includes.
			inputs = append(inputs, below(root).With(depgraph.ExcludeGlob, "**/*.rs"))
		}
	}
	return inputs
}

// below returns the input for the files in a folder, apart from those that cargo writes.
func below(dir string) depgraph.Input {
	return depgraph.Input{Kind: depgraph.Glob, Name: path.Join(depgraph.Escape(dir), "**")}.With(depgraph.ExcludeGlob, "**/target/**", "**/Cargo.lock")
}

// list asks the suite's harness for its tests.
func (s *suite) list() error {
	names := []string{ownHarnessTest}
	if !s.OwnHarness {
		command := s.command(append(slices.Clone(s.checker.flags.Harness), "--list"))
		command.Untraced, command.Env = true, append(command.Env, cargo.NoProfile)
		p, err := s.exec(command)
		if err != nil || p.ExitCode != 0 {
			return cmp.Or(err, runner.Failure("listing the tests of "+s.name, p))
		}
		names = libtest.List(p.Output)
	}
	s.setTests(names)
	return nil
}

// listFrom takes the tests from the output of a run of them all, if that came to its end.
func (s *suite) listFrom(output []byte) error {
	tests, addsUp := libtest.Parse(output, func(string) bool { return true })
	if !addsUp {
		return s.list()
	}
	var names []string
	for _, t := range tests {
		names = append(names, t.Name)
	}
	s.setTests(names)
	return nil
}

func (s *suite) setTests(names []string) {
	modules := s.modules()
	if s.listed = true; s.Doc { // they end in any order
		slices.Sort(names)
	}
	for _, name := range names {
		unit := s.unitName(name, modules)
		if s.tests[unit] == nil {
			s.units = append(s.units, testUnit(s.name, unit))
		}
		s.tests[unit], s.unitOf[name] = append(s.tests[unit], name), unit
	}
}

// modules returns the files that only this crate has, by the paths that their modules have if they lie where they usually do.
func (s *suite) modules() map[string]string {
	modules := map[string]string{}
	for _, abs := range s.Own {
		file, inside := s.w.Files().Relative(abs)
		module, below := strings.CutPrefix(strings.TrimSuffix(strings.TrimSuffix(file, ".rs"), "/mod"), path.Dir(s.root)+"/")
		if inside && below && abs != s.Source && !slices.ContainsFunc(s.Targets, func(t *cargo.Target) bool { return t != s.Target && t.Doc == s.Doc && slices.Contains(t.Own, abs) }) {
			modules[strings.ReplaceAll(module, "/", "::")] = file
		}
	}
	return modules
}

// unitName returns the file of a test and its path within that, as in "src/money.rs::tests::rounds" or "src/money.rs::doc(Money::round)".
func (s *suite) unitName(name string, modules map[string]string) string {
	file, within := s.root, name
	if s.Doc {
		within = libtest.ExampleOf(name).Item
	}
	for module, full := within, within; module != ""; module = module[:max(0, strings.LastIndex(module, "::"))] {
		if modules[module] != "" && (s.Doc || module != full) {
			file, within = modules[module], strings.TrimPrefix(full[len(module):], "::")
			break
		}
	}
	if s.Doc {
		return file + "::doc(" + within + ")"
	}
	return file + "::" + within
}
