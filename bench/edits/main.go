package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"revalidate/bench/harness"
	"revalidate/bench/mutation"
)

const (
	// The first three kinds nearly always break every test, so without shares of their own they would be most of their class.
	safetyMix = "removed definition=2,renamed definition=2,import=3,body=22,declaration=25,state=14,shadow=12,reflection=12,test=3,data=5"
	speedMix  = "body=2,declaration=1"
)

var (
	project  = harness.ProjectFlags(time.Minute)
	mode     = flag.String("mode", "safety", "safety or speed")
	seed     = flag.Uint64("seed", 1, "the seed that chooses the edits")
	count    = flag.Int("edits", 30, "stop after this many edits; for safety, only breaking ones count")
	only     = flag.Int("only", 0, "make only the edit with this `number`")
	limit    = flag.Duration("limit", 0, "start no edit after this `time`")
	mix      = flag.String("mix", "", "the classes or kinds of edits and their weights (default "+safetyMix+" for safety, "+speedMix+" for speed)")
	shard    = flag.String("shard", "1/1", "take the `I/N`th part of the edits, to run N copies at once")
	harmless = flag.Bool("harmless", false, "for safety, also run revalidate after edits that break no test")
	peer     = flag.Bool("peer", false, "for speed, also run pytest-testmon, vitest --changed or jest --changedSince")
	summary  = flag.Bool("summary", false, "sum up the result files given as arguments, and run nothing")

	started = time.Now()
)

func main() { harness.Main(run) }

func run(scratch string) {
	if *summary {
		harness.Summarize(flag.Args())
		return
	}
	measure, defaultMix := safety, safetyMix
	if *mode == "speed" {
		measure, defaultMix = speed, speedMix
	}
	var part, parts int
	switch _, badShard := fmt.Sscanf(*shard, "%d/%d", &part, &parts); {
	case *mode != "safety" && *mode != "speed":
		harness.Failf("-mode is %q, not safety or speed", *mode)
	case badShard != nil || part < 1 || part > parts:
		harness.Failf("-shard is %q, not a part such as 2/3", *shard)
	case project.Timeout <= 0:
		harness.Failf("-timeout must be positive")
	}
	shares := mutation.ParseMix(cmp.Or(*mix, defaultMix))
	project.OpenArgument(scratch)
	harness.Isolate(scratch, func() {
		if project.IsGo() {
			project.NewCopy("download").Output("go", "mod", "download")
		}
	})
	edits := slices.DeleteFunc(mutation.Find(project.NewCopy("survey"), *mode == "safety" && *only == 0), func(e mutation.Edit) bool {
		if *only > 0 {
			return e.Number != *only
		}
		return e.Number%parts != part-1 || *mode == "safety" && !*harmless && e.Unlikely
	})
	if *only > 0 && len(edits) == 1 {
		shares = mutation.ParseMix(edits[0].Class + "=1")
	}
	measure(mutation.NewDrawer(edits, shares, *seed))
}

// eachEdit calls try with one edit after another, until enough of them have counted.
func eachEdit(d *mutation.Drawer, try func(mutation.Edit) (counts bool)) {
	for counted := 0; counted < *count && (*limit == 0 || time.Since(started) < *limit); {
		e, ok := d.Next()
		if !ok {
			return
		}
		harness.During(e.String(), func() {
			counts := try(e)
			if d.Learn(e, counts); counts {
				counted++
			}
		})
	}
}

// safety compares verdicts. For Go, the sides share the user's build cache, but the project's own
// packages are built apart, since their paths differ.
func safety(d *mutation.Drawer) {
	plain, ours := project.NewCopy(harness.Plain), project.NewCopy(harness.Ours).Configure()
	judge := harness.NewJudge(plain, ours)
	first := judge.Plain()
	first.MustHaveRun("before any edit, the plain runner")
	judge.Passing, judge.Failing = first.With(harness.Passed), first.With(harness.Failed)
	if missed, alarms := harness.Differences(first, ours.Revalidate("run")); len(missed)+len(alarms) > 0 {
		harness.Failf("%w: before any edit, revalidate misses %q and does not pass %q", harness.ErrWrongVerdict, missed, alarms)
	}
	var trials []harness.Trial
	// A run that ends with an error still gives the figures that it has.
	err := harness.Catch(func() {
		eachEdit(d, func(e mutation.Edit) bool {
			defer e.Apply(plain)()
			result := judge.Plain()
			if result.Hung || (project.IsGo() || project.IsRust()) && len(result.Broken) > len(first.Broken) && !e.BreaksBuild() {
				return false
			}
			t := harness.Trial{Kind: e.Class + ": " + e.Kind, Change: e.String(), Outside: e.Function == ""}
			if *harmless || judge.Breaks(result) {
				defer e.Apply(ours)()
				t.Comparison = judge.Compare(result)
			}
			trials = append(trials, project.Keep(t))
			return t.Failed > 0
		})
	})
	harness.Check(cmp.Or(err, harness.SummarizeTrials(os.Stdout, trials)))
}

// speed times the sides. Edits are drawn from all code, whether tests reach it or not.
func speed(d *mutation.Drawer) {
	var skip []string
	if !*peer {
		skip = append(skip, harness.Peer)
	}
	race, screen := project.NewRace("", skip, ""), project.NewCopy("screen")
	err := harness.Catch(func() {
		race.Run("first run", "", func(*harness.Copy) {})
		race.NoOp()
		eachEdit(d, func(e mutation.Edit) bool {
			// An edit that hangs or does not build is dropped before it can fill a timed side's caches.
			undo := e.Apply(screen)
			result := screen.Test(harness.Request{})
			if undo(); result.Hung || len(result.Broken) > 0 {
				return false
			}
			var undos []func()
			race.Run(e.String(), "HEAD", func(c *harness.Copy) { undos = append(undos, e.Apply(c)) })
			for _, undo := range undos {
				undo()
			}
			if c := race.Copy(harness.Peer); c != nil {
				// testmon remembers only its last run, so it must see the unedited project again.
				c.Test(harness.Request{Peer: true, Since: "HEAD"})
			}
			return true
		})
	})
	harness.Check(cmp.Or(err, harness.SummarizeSteps(os.Stdout, race.Steps)))
}
