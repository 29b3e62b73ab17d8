package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

// undoFixes brings revalidate up to date at each commit, puts the code back as it was before, and compares verdicts.
func undoFixes(commits []harness.Commit) {
	plain, ours := project.NewCopy(harness.Plain), project.NewCopy(harness.Ours).Configure()
	judge := harness.NewJudge(plain, ours)
	var trials []harness.Trial
	try := func(c harness.Commit) {
		plain.Switch(c.ID)
		ours.Switch(c.ID)
		before := judge.Ours()
		judge.Passing, judge.Failing = before.With(harness.Passed), before.With(harness.Failed)
		if len(judge.Passing) == 0 {
			if judge.Plain().OK {
				harness.Failf("%w: revalidate passes no test, and the plain runner all", harness.ErrWrongVerdict)
			}
			fmt.Printf("%s is left out, since no test passes there\n", c.ID)
			return
		}
		plain.Restore(c.Parent, code(c))
		ours.Restore(c.Parent, code(c))
		if result := judge.Plain(); result.Hung {
			fmt.Printf("%s is left out, since the plain runner hangs without its code\n", c.ID)
		} else {
			trials = append(trials, project.Keep(harness.Trial{Kind: "undone commit", Change: c.ID, Comparison: judge.Compare(result)}))
		}
	}
	// A run that ends with an error still gives the figures that it has.
	err := harness.Catch(func() {
		for _, c := range commits {
			harness.During(c.ID, func() { try(c) })
		}
	})
	harness.Check(cmp.Or(err, harness.SummarizeTrials(os.Stdout, trials)))
}

func changesCodeAndTests(c harness.Commit) bool {
	return slices.ContainsFunc(c.Files, harness.IsTest) && slices.ContainsFunc(code(c), project.IsSource)
}

// code returns the files that are not tests. It leaves out those that say which packages are installed, since these stay as they are.
func code(c harness.Commit) []string {
	return slices.DeleteFunc(slices.Clone(c.Files), func(file string) bool {
		return harness.IsTest(file) || file == "go.mod" || file == "go.sum" || strings.HasPrefix(file, "vendor/")
	})
}
