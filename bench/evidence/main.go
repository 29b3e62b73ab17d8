package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"time"

	"revalidate/bench/harness"
)

var (
	project = harness.ProjectFlags(time.Minute)
	count   = flag.Int("commits", 20, "how many commits to take through the gate")
	last    = flag.String("to", "HEAD", "the last `commit`, or the base of the planted requests")
	before  = flag.String("before", "", "another `binary` to time on the same commits")
	planted = flag.Int("planted", 0, "plant this many pull requests, and take no real commits")
	perEdit = flag.Int("ways", 0, "plant at most this many requests for one edit, in the ways that were used least (default: no limit)")
	onlyWay = flag.String("way", "", "plant only in the ways whose names match this `regexp`")
	seed    = flag.Uint64("seed", 1, "the seed that chooses the edits")
	// The default has no edit that removes a definition, since deleting the tests of removed code is allowed.
	mix     = flag.String("mix", "body=8,constant=1,table=1", "the classes or kinds of edits and their weights, as for bench/edits")
	update  = flag.String("update", "", "the runner's `flag` that rewrites snapshots or golden files (default: that of vitest or jest)")
	limit   = flag.Duration("limit", 0, "start no request or commit after this `time`")
	summary = flag.Bool("summary", false, "sum up the result files given as arguments, and run nothing")

	started = time.Now()
	records []record
)

// A record is one line of a file of results. It has one of its fields.
type record struct {
	Request *request `json:"request,omitempty"`
	Commit  *commit  `json:"commit,omitempty"`
}

func main() { harness.Main(run) }

func run(scratch string) {
	if *summary {
		if flag.NArg() == 0 {
			harness.Failf("give the files that -out wrote, after the flags")
		}
		harness.Check(summarize(os.Stdout, harness.ReadRecords[record](flag.Args()...)))
		return
	}
	project.OpenArgument(scratch)
	commits, measure := []harness.Commit{{ID: *last, Parent: *last}}, plantRequests
	if *planted <= 0 {
		commits = harness.Latest(project.History(*last), *count, project.TouchesCode)
		measure = func() { gateCommits(commits) }
	}
	harness.Isolate(scratch, func() { project.DownloadModules(commits) })
	// A run that ends with an error still gives the figures that it has.
	err := harness.Catch(measure)
	harness.Check(cmp.Or(err, summarize(os.Stdout, records)))
}

func inTime() bool { return *limit == 0 || time.Since(started) < *limit }

// keep saves a result at once, so that a run which is cut short still gives figures.
func keep(r record, line fmt.Stringer) {
	project.Save(r)
	fmt.Println(line)
	records = append(records, r)
}
