package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const configName = "revalidate.toml"

// bench holds two copies of the project, which get the same edits: one for each side.
type bench struct {
	options
	language    language
	scratch     string
	plain, ours side
	commit      string
	started     time.Time
	// tests are those that pass before any edit.
	tests   []string
	records []record
}

func newBench(o options) (b *bench, err error) {
	b = &bench{options: o, started: time.Now()}
	if b.language, err = detect(o.checkout); err != nil {
		return nil, err
	}
	if b.scratch, err = os.MkdirTemp("", "edits-"); err != nil {
		return nil, err
	}
	// A checkout need not be a repository; then the commit is left blank.
	commit, _ := side{dir: o.checkout}.output(context.Background(), "git", "describe", "--always", "--dirty", "--exclude=*")
	b.commit = strings.TrimSpace(string(commit))
	return b, nil
}

// newSide copies the project. An empty cache means the user's build cache.
func (b *bench) newSide(name, cache string) (side, error) {
	s := side{filepath.Join(b.scratch, name), append(b.language.environment(cache), "REVALIDATE_CACHE=")}
	if err := copyProject(s.dir, b.checkout); err != nil {
		return s, err
	}
	return s, os.WriteFile(filepath.Join(s.dir, configName), []byte(b.language.config(b.timeout)), 0o666)
}

// begin makes both sides and runs each for the first time. They must agree that all tests pass.
func (b *bench) begin(ctx context.Context, plainCache, ourCache string) (err error) {
	if b.plain, err = b.newSide("plain", plainCache); err != nil {
		return err
	}
	if b.ours, err = b.newSide("ours", ourCache); err != nil {
		return err
	}
	r := record{Step: stepFirst}
	plain, ours, err := b.runBoth(ctx, &r, true)
	if err != nil {
		return err
	}
	if b.tests = withVerdict(plain.tests, passed); !plain.ok || len(b.tests) == 0 {
		return fmt.Errorf("before any edit, the tests must pass within -timeout, but %d pass and these fail: %q", len(b.tests), withVerdict(plain.tests, failed))
	}
	if differing := ours.notPassing(b.tests); !ours.OK || len(differing) > 0 {
		return fmt.Errorf("%w: before any edit, revalidate has ok=%v and does not pass %q", errWrongVerdict, ours.OK, differing)
	}
	r.Ran = ours.ran(b.tests)
	return b.save(r)
}

// runBoth runs the plain runner and then, unless the project is broken, revalidate. It puts their costs in r.
func (b *bench) runBoth(ctx context.Context, r *record, cached bool, flags ...string) (plain plainRun, ours ourRun, err error) {
	plain, err = b.language.test(ctx, b.plain, request{timeout: b.timeout, cached: cached})
	if err == nil && !plain.broken {
		ours, err = b.revalidate(ctx, flags...)
	}
	r.Plain, r.Ours, r.Ran = plain.cost, ours.cost, ours.ran(b.tests)
	return plain, ours, err
}

func withVerdict(tests map[string]verdict, want verdict) (names []string) {
	for name, v := range tests {
		if v == want {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// eachEdit applies one edit at a time to the unedited project, until try has counted enough of them.
func (b *bench) eachEdit(ctx context.Context, edits []edit, try func(record) (counts bool, err error)) error {
	counted := 0
	for i, e := range order(edits, b.mix, b.seed) {
		if counted >= b.edits || b.limit > 0 && time.Since(b.started) > b.limit || ctx.Err() != nil {
			break
		}
		if i%b.shards != b.shard-1 || b.only > 0 && i+1 != b.only {
			continue
		}
		undoPlain, plainErr := e.apply(b.plain.dir)
		undoOurs, ourErr := e.apply(b.ours.dir)
		if err := cmp.Or(plainErr, ourErr); err != nil {
			return err
		}
		counts, err := try(record{Step: stepEdit, Number: i + 1, Edit: &e})
		if err = errors.Join(err, undoPlain(), undoOurs()); err != nil {
			return fmt.Errorf("edit %d, %v: %w", i+1, e, err)
		}
		if counts {
			counted++
		}
	}
	return nil
}

// ourRun is what revalidate said.
type ourRun struct {
	cost
	OK    bool
	Units []unit
}

type unit struct {
	Unit, State string
	Ran         bool
}

func (b *bench) revalidate(ctx context.Context, flags ...string) (ourRun, error) {
	var stdout bytes.Buffer
	o, err := b.ours.run(ctx, &stdout, append([]string{b.binary, "run", "--json"}, flags...)...)
	if err != nil {
		return ourRun{}, err
	}
	run := ourRun{cost: o.cost}
	if o.code != 0 && o.code != 1 || json.Unmarshal(stdout.Bytes(), &run) != nil {
		return run, fmt.Errorf("revalidate gave no report, and exit code %d\n%.2000s%.2000s", o.code, o.stderr, stdout.Bytes())
	}
	return run, nil
}

// unit returns a test's entry, which is empty if the report has none.
func (r ourRun) unit(test string) unit {
	if i := slices.IndexFunc(r.Units, func(u unit) bool { return u.Unit == test }); i >= 0 {
		return r.Units[i]
	}
	return unit{}
}

func (r ourRun) passes(test string) bool { return r.unit(test).State == string(passed) }

func (r ourRun) notPassing(tests []string) []string {
	return slices.DeleteFunc(slices.Clone(tests), r.passes)
}

func (r ourRun) ran(tests []string) (n int) {
	for _, test := range tests {
		if r.unit(test).Ran {
			n++
		}
	}
	return n
}
