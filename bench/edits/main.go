// Command edits makes seeded edits to a copy of a project, and runs revalidate beside the project's
// own test runner after each.
//
//	go run ./bench/edits -revalidate BIN -mode safety -out safety.jsonl CHECKOUT
//	go run ./bench/edits -revalidate BIN -mode speed -out speed.jsonl CHECKOUT
//	go run ./bench/edits -summary safety.jsonl speed.jsonl
//
// Safety counts the tests that fail under the plain runner and that revalidate reports as passed.
// Speed times both. Each result is appended to the output as soon as it is known, so a run that is
// cut short still gives figures. The exit code is 1 if a verdict was wrong, and 2 on an error.
//
// The project's tests run with your rights, on code that was broken at random. Read them first, and
// consider a memory limit: a broken loop can allocate until its timeout.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/bench/harness"
)

type options struct {
	binary, checkout, mode, out string
	primed                      string
	seed                        uint64
	mix                         []share
	edits, only                 int
	shard, shards               int
	timeout, limit              time.Duration
	peer                        bool
}

func main() {
	var o options
	flag.StringVar(&o.binary, "revalidate", "revalidate", "the `binary` to measure")
	flag.StringVar(&o.mode, "mode", "safety", "safety or speed")
	flag.StringVar(&o.out, "out", "", "append each result to this `file`, as a line of JSON")
	flag.StringVar(&o.primed, "primed", "", "for speed, keep the build cache that both sides start from in this `folder`, to save time next run")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed that chooses the edits")
	flag.IntVar(&o.edits, "edits", 30, "stop after this many edits; for safety, only breaking ones count")
	flag.IntVar(&o.only, "only", 0, "make only the edit with this `number`, given the same mode, seed and mix")
	flag.DurationVar(&o.timeout, "timeout", time.Minute, "the test timeout for both sides, since an edit can cause a hang")
	flag.DurationVar(&o.limit, "limit", 0, "start no edit after this `time`")
	flag.BoolVar(&o.peer, "peer", false, "for speed, also run pytest-testmon, which must be installed, or vitest related")
	mix := flag.String("mix", "", "the classes of edits and their weights (default "+safetyMix+" for safety, "+speedMix+" for speed)")
	shard := flag.String("shard", "1/1", "take the `I/N`th part of the edits, to run N copies at once")
	summary := flag.Bool("summary", false, "sum up the result files given as arguments, and run nothing")
	harness.Main(func(scratch string) {
		if *summary && flag.NArg() > 0 {
			harness.Check(summarize(os.Stdout, readRecords(flag.Args())))
			return
		}
		o.complete(*mix, *shard)
		b := newBench(o, scratch)
		// A run that ends with an error still gives the figures that it has.
		err := harness.Catch(map[string]func(){"safety": b.safety, "speed": b.speed}[o.mode])
		harness.Check(cmp.Or(err, summarize(os.Stdout, b.records)))
	})
}

func (o *options) complete(mix, shard string) {
	defaultMix, known := map[string]string{"safety": safetyMix, "speed": speedMix}[o.mode]
	_, badShard := fmt.Sscanf(shard, "%d/%d", &o.shard, &o.shards)
	switch {
	case !known:
		harness.Failf("-mode is %q, not safety or speed", o.mode)
	case badShard != nil || o.shard < 1 || o.shard > o.shards:
		harness.Failf("-shard is %q, not a part such as 2/3", shard)
	case o.timeout <= 0:
		harness.Failf("-timeout must be positive")
	case flag.NArg() != 1:
		harness.Failf("give the path of one checkout, after the flags; see -help")
	}
	o.mix = parseMix(cmp.Or(mix, defaultMix))
	o.checkout = harness.Must(filepath.Abs(flag.Arg(0)))
	o.binary = harness.Must(filepath.Abs(harness.Must(exec.LookPath(o.binary))))
}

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
	// With -trimpath, the copies of a Go package would be one entry in the build cache.
	env := []string{"GOFLAGS=-trimpath=false", "NO_COLOR=1", "REVALIDATE_CACHE="}
	if cache != "" {
		env = append(env, "GOCACHE="+cache)
	}
	return harness.Side{Dir: dir, Env: env}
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
	r.Plain, r.Ours, r.Ran = plain.cost, ours.Cost, ours.ran(b.tests)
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
		harness.During(fmt.Sprintf("edit %d, %v", i+1, e), func() {
			defer e.apply(b.plain.Dir)()
			defer e.apply(b.ours.Dir)()
			if try(record{Step: stepEdit, Number: i + 1, Edit: &e}) {
				counted++
			}
		})
	}
}

// ourRun is what revalidate said.
type ourRun harness.Report

func (b *bench) revalidate(flags ...string) ourRun {
	return ourRun(b.ours.Revalidate(append([]string{b.binary, "run", "--json"}, flags...)...))
}

// unit returns a test's entry, which is empty if the report has none.
func (r ourRun) unit(test string) harness.Unit {
	if i := slices.IndexFunc(r.Units, func(u harness.Unit) bool { return u.Unit == test }); i >= 0 {
		return r.Units[i]
	}
	return harness.Unit{}
}

func (r ourRun) passes(test string) bool { return r.unit(test).State == string(passed) }

func (r ourRun) notPassing(tests []string) []string {
	return slices.DeleteFunc(slices.Clone(tests), r.passes)
}

func (r ourRun) ran(tests []string) int {
	return len(slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return !r.unit(test).Ran }))
}
