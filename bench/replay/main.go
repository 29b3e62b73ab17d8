package main

import (
	"cmp"
	"flag"
	"os"
	"strings"

	"revalidate/bench/harness"
)

var (
	project   = harness.ProjectFlags(0)
	count     = flag.Int("commits", 20, "how many commits to replay")
	last      = flag.String("to", "HEAD", "the last `commit`")
	skip      = flag.String("skip", "", "the `sides` to leave out, of plain, peer and ours, with commas between")
	reuse     = flag.String("reuse", "", "take the figures of plain and peer from this `file`, which -out wrote for the same commits")
	bugs      = flag.Bool("bugs", false, "take commits that change both code and tests, undo the code, and compare verdicts")
	gate      = flag.Bool("gate", false, "time revalidate gate beside a full run")
	generated = flag.Int("generate", 0, "time a no-op on a generated project with this many `tests`, and take no checkout")
	summary   = flag.Bool("summary", false, "sum up the result files given as arguments, and run nothing")
	own       []string
)

func main() {
	flag.Func("own", "a shell `command` of the project's own, to time beside the whole config that init writes; may be repeated", func(command string) error {
		own = append(own, command)
		return nil
	})
	harness.Main(run)
}

func run(scratch string) {
	if *summary {
		harness.Summarize(flag.Args())
		return
	} else if *generated > 0 {
		timeGenerated(scratch, *generated)
		return
	}
	project.OpenArgument(scratch)
	mode, wanted := timeCommits, project.TouchesCode
	switch {
	case *bugs:
		mode, wanted = undoFixes, changesCodeAndTests
	case *gate:
		mode, wanted = timeGate, func(harness.Commit) bool { return true }
	case len(own) > 0:
		mode, wanted = timeWholeConfig, func(harness.Commit) bool { return true }
	}
	commits := harness.Latest(project.History(*last), *count, wanted)
	harness.Isolate(scratch, func() { project.DownloadModules(commits) })
	mode(commits)
}

// timeCommits starts with a first run at the parent of the first commit.
func timeCommits(commits []harness.Commit) {
	since := commits[0].Parent
	race := project.NewRace(since, strings.FieldsFunc(*skip, func(r rune) bool { return r == ',' }), *reuse)
	// A run that ends with an error still gives the figures that it has.
	err := harness.Catch(func() {
		race.Run("first run at "+since, "", func(*harness.Copy) {})
		for _, c := range commits {
			harness.During(c.ID, func() { race.Run(c.ID, since, func(side *harness.Copy) { side.Switch(c.ID) }) })
			since = c.ID
		}
		race.NoOp()
	})
	harness.Check(cmp.Or(err, harness.SummarizeSteps(os.Stdout, race.Steps)))
}
