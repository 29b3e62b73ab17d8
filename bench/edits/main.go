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
	"os"
	"os/exec"
	"path/filepath"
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
		if err := harness.Catch(func() { o.complete(*mix, *shard) }); err != nil {
			harness.Failf("%w; see -help", err)
		}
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
		harness.Failf("give the path of one checkout, after the flags")
	}
	o.mix = parseMix(cmp.Or(mix, defaultMix))
	o.checkout = harness.Must(filepath.Abs(flag.Arg(0)))
	o.binary = harness.Must(filepath.Abs(harness.Must(exec.LookPath(o.binary))))
}
