package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/bench/harness"
)

const configName = "revalidate.toml"

// bench holds two copies of the project, which get the same edits: one for each side.
type bench struct {
	options
	language    language
	scratch     string
	plain, ours harness.Side
	commit      string
	started     time.Time
	// tests are those that pass before any edit.
	tests   []string
	records []record
}

func newBench(o options, scratch string) *bench {
	// A checkout need not be a repository; then the commit is left blank.
	commit, _ := exec.Command("git", "-C", o.checkout, "describe", "--always", "--dirty", "--exclude=*").Output()
	return &bench{options: o, language: detect(o.checkout), scratch: scratch, commit: strings.TrimSpace(string(commit)), started: time.Now()}
}

// newSide copies the project. An empty cache means the user's build cache.
func (b *bench) newSide(name, cache string) harness.Side {
	dir := filepath.Join(b.scratch, name)
	copyProject(dir, b.checkout)
	harness.Check(os.WriteFile(filepath.Join(dir, configName), []byte(b.language.config(b.timeout)), 0o666))
	return harness.Side{Dir: dir, Env: append(b.language.environment(cache), "REVALIDATE_CACHE=")}
}

// copyProject copies all but git's and revalidate's files. The copies are dated an hour back, because
// go test does not cache a result that rests on a file which is only seconds old.
func copyProject(to, from string) {
	harness.Check(os.CopyFS(to, projectFiles{os.DirFS(from).(fs.ReadLinkFS)}))
	past := time.Now().Add(-time.Hour)
	for _, file := range regularFiles(to, ".") {
		harness.Check(os.Chtimes(filepath.Join(to, file), past, past))
	}
}

// projectFiles hides git's and revalidate's files, and pipes, sockets and devices.
type projectFiles struct{ fs.ReadLinkFS }

func (p projectFiles) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(p.ReadLinkFS, dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return slices.Contains([]string{".git", ".revalidate", configName}, e.Name()) || e.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	}), err
}

// begin makes both sides and runs each for the first time. They must agree that all tests pass.
func (b *bench) begin(plainCache, ourCache string) {
	b.plain, b.ours = b.newSide("plain", plainCache), b.newSide("ours", ourCache)
	r := record{Step: stepFirst}
	plain, ours := b.runBoth(&r, true)
	if b.tests = withVerdict(plain.tests, passed); !plain.ok || len(b.tests) == 0 {
		harness.Failf("before any edit, the tests must pass within -timeout, but %d pass and these fail: %q", len(b.tests), withVerdict(plain.tests, failed))
	}
	if differing := ours.notPassing(b.tests); !ours.OK || len(differing) > 0 {
		harness.Failf("%w: before any edit, revalidate has ok=%v and does not pass %q", harness.ErrWrongVerdict, ours.OK, differing)
	}
	r.Ran = ours.ran(b.tests)
	b.save(r)
}

// runBoth runs the plain runner and then, unless the project is broken, revalidate. It puts their costs in r.
func (b *bench) runBoth(r *record, cached bool, flags ...string) (plain plainRun, ours ourRun) {
	if plain = b.language.test(b.plain, request{timeout: b.timeout, cached: cached}); !plain.broken {
		ours = b.revalidate(flags...)
	}
	r.Plain, r.Ours, r.Ran = plain.cost, ours.cost, ours.ran(b.tests)
	return plain, ours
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
func (b *bench) eachEdit(edits []edit, try func(record) (counts bool)) {
	counted := 0
	for i, e := range order(edits, b.mix, b.seed) {
		if counted >= b.edits || b.limit > 0 && time.Since(b.started) > b.limit {
			break
		}
		if i%b.shards != b.shard-1 || b.only > 0 && i+1 != b.only {
			continue
		}
		err := harness.Catch(func() {
			defer e.apply(b.plain.Dir)()
			defer e.apply(b.ours.Dir)()
			if try(record{Step: stepEdit, Number: i + 1, Edit: &e}) {
				counted++
			}
		})
		if err != nil {
			harness.Failf("edit %d, %v: %w", i+1, e, err)
		}
	}
}

// ourRun is what revalidate said.
type ourRun struct {
	cost  harness.Cost
	OK    bool
	Units []unit
}

type unit struct {
	Unit, State string
	Ran         bool
}

func (b *bench) revalidate(flags ...string) (run ourRun) {
	run.cost = b.ours.Report(&run, append([]string{b.binary, "run", "--json"}, flags...)...)
	return run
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
