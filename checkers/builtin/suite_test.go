package builtin_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/txtar"

	"revalidate/checkers/builtin"
	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/environ"
	"revalidate/internal/result"
)

// sample is a workspace in which a checker passes. Each checker has one in its folder,
// as testdata/NAME.suite: a txtar archive whose comment has these keys in TOML.
type sample struct {
	// Input is a file that the verdict depends on. Replacing Old by New in it makes the check fail.
	Input, Old, New string
	// Requires names the programs that it needs.
	Requires []string

	t    *testing.T
	root string
	env  environ.Env
}

// TestEveryChecker runs each kind of check through the real engine.
func TestEveryChecker(t *testing.T) {
	for _, kind := range builtin.Kinds {
		name := cmp.Or(kind.Name, "command")
		for behaviour, test := range map[string]func(*sample){
			"passes and fails": passesAndFails, "is cancelled": isCancelled, "has an input move": hasAnInputMove, "lacks an input": lacksAnInput,
		} {
			t.Run(name+"/"+behaviour, func(t *testing.T) {
				t.Parallel()
				test(newSample(t, name))
			})
		}
	}
}

func passesAndFails(s *sample) {
	if r, batches := s.run(s.t.Context(), nil); !r.OK() || batches == 0 || len(r.Units) == 0 {
		s.t.Fatalf("the first run had %d batches: %s", batches, describe(r))
	}
	if r, batches := s.run(s.t.Context(), nil); !r.OK() || batches > 0 {
		s.t.Fatalf("a second run had %d batches: %s", batches, describe(r))
	}
	s.replace(s.Old, s.New)
	r, _ := s.run(s.t.Context(), nil)
	if !slices.ContainsFunc(r.Units, func(u result.Unit) bool { return u.State == depgraph.Failed && len(u.Findings) > 0 && len(u.Log) > 0 }) {
		s.t.Fatalf("no unit failed with a finding and a log: %s", describe(r))
	}
	s.replace(s.New, s.Old)
	if r, batches := s.run(s.t.Context(), nil); !r.OK() || batches > 0 {
		s.t.Fatalf("with the edit undone, there were %d batches: %s", batches, describe(r))
	}
}

func isCancelled(s *sample) {
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	r, _ := s.run(ctx, &follower{onStart: cancel})
	if !r.Interrupted || slices.ContainsFunc(r.Units, func(u result.Unit) bool { return u.State != depgraph.Stale }) {
		s.t.Fatalf("a cancelled run gave verdicts: %s", describe(r))
	}
	if r, batches := s.run(s.t.Context(), nil); !r.OK() || batches == 0 {
		s.t.Fatalf("the next run had %d batches: %s", batches, describe(r))
	}
}

// The input is edited after the checker has passed it, and before the receipt is written.
func hasAnInputMove(s *sample) {
	var edited atomic.Bool
	r, batches := s.run(s.t.Context(), &follower{onEnd: func() {
		if !edited.Swap(true) {
			s.replace(s.Old, s.New)
		}
	}})
	if batches < 2 || !slices.ContainsFunc(r.Units, func(u result.Unit) bool { return u.State == depgraph.Failed }) {
		s.t.Fatalf("after %d batches: %s", batches, describe(r))
	}
	// The checker may have seen either content, so that pass must not have been kept for the first.
	s.replace(s.New, s.Old)
	if r, batches := s.run(s.t.Context(), nil); !r.OK() || batches == 0 {
		s.t.Fatalf("with the edit undone, there were %d batches: %s", batches, describe(r))
	}
}

func lacksAnInput(s *sample) {
	if r, _ := s.run(s.t.Context(), nil); !r.OK() {
		s.t.Fatal(describe(r))
	}
	s.must(os.Remove(filepath.Join(s.root, s.Input)))
	r, _ := s.run(s.t.Context(), nil)
	if r.OK() || !slices.ContainsFunc(r.Units, func(u result.Unit) bool { return u.Failure != nil }) {
		s.t.Fatalf("no unit failed or was an error: %s", describe(r))
	}
}

func newSample(t *testing.T, name string) *sample {
	s := &sample{t: t, root: t.TempDir(), env: environ.Env(os.Environ()).With("REVALIDATE_CACHE=", "REVALIDATE_REMOTE=off")}
	files, _ := filepath.Glob("../*/testdata/" + name + ".suite")
	if len(files) != 1 {
		t.Fatalf("the checker's folder needs a testdata/%s.suite", name)
	}
	archive, err := txtar.ParseFile(files[0])
	s.must(err)
	s.must(toml.Unmarshal(archive.Comment, s))
	s.must(txtar.Write(archive, s.root))

	path := []string{os.Getenv("REVALIDATE_TEST_PYTHON"), s.env.Get("PATH")}
	if modules := os.Getenv("REVALIDATE_TEST_NODE_MODULES"); modules != "" && slices.Contains(s.Requires, "node") {
		s.must(os.Symlink(modules, filepath.Join(s.root, "node_modules")))
		path = append(path, filepath.Join(modules, ".bin"))
	} else if slices.Contains(s.Requires, "node") {
		s.lacks("the node_modules folder that REVALIDATE_TEST_NODE_MODULES names")
	}
	s.env = s.env.With("PATH=" + strings.Join(slices.DeleteFunc(path, func(dir string) bool { return dir == "" }), string(filepath.ListSeparator)))
	for _, program := range s.Requires {
		if _, err := s.env.LookPath(program); err != nil {
			s.lacks(program)
		}
	}
	return s
}

func (s *sample) lacks(what string) {
	if os.Getenv("CI") != "" {
		s.t.Fatal("it needs " + what)
	}
	s.t.Skip("it needs " + what)
}

func (s *sample) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// replace edits the input. It may be called from the engine's goroutines.
func (s *sample) replace(from, to string) {
	file := filepath.Join(s.root, s.Input)
	data, err := os.ReadFile(file)
	if err = cmp.Or(err, os.WriteFile(file, []byte(strings.Replace(string(data), from, to, 1)), 0o600)); err != nil || !strings.Contains(string(data), from) {
		s.t.Errorf("%s was not edited: %v", s.Input, err)
	}
}

// follower counts the calls of the checker, and acts just before and after each.
type follower struct {
	onStart, onEnd func()
	batches        atomic.Int32
}

func (*follower) Reads(string)  {}
func (*follower) Writes(string) {}

func (f *follower) End() []depgraph.Input {
	if f.onEnd != nil {
		f.onEnd()
	}
	return nil
}

func (s *sample) run(ctx context.Context, f *follower) (_ *result.Result, batches int32) {
	f = cmp.Or(f, &follower{})
	e, err := engine.Open(engine.Request{Dir: s.root, Env: s.env, Now: time.Now})
	s.must(err)
	defer e.Close()
	state, err := e.Run(ctx, engine.Options{Follow: func(ctx context.Context, _ engine.Running) (context.Context, engine.Follower) {
		if f.batches.Add(1); f.onStart != nil {
			f.onStart()
		}
		return ctx, f
	}})
	s.must(err)
	return state.Result, f.batches.Load()
}

func describe(r *result.Result) string {
	var lines []string
	for _, u := range r.Units {
		if lines = append(lines, fmt.Sprint(u.Name(), " ", u.State, " ", u.Reasons)); u.Failure != nil {
			lines = append(lines, string(u.Log))
		}
	}
	return strings.Join(lines, "\n")
}
