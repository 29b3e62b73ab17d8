// Command replay takes the latest commits of a Go module through the gate, one
// after another, beside a full run of its tests.
//
//	go run ./bench/replay -revalidate BIN [-commits 50] [-flag -short] CHECKOUT
//
// The exit code is 1 if a verdict differs, and 2 on an error.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

var (
	binary   = flag.String("revalidate", "revalidate", "the `binary` to measure")
	commits  = flag.Int("commits", 50, "how many commits to replay")
	testFlag = flag.String("flag", "-short=false", "a `flag` of go test for all sides")
)

// side is one way to run CI, with a checkout and a build cache of its own.
type side struct {
	harness.Side
	name string
	// keeps says that receipts are kept from one commit to the next.
	keeps bool
	cost  harness.Cost
	ran   int
}

func main() { harness.Main(replay) }

func replay(scratch string) {
	if flag.NArg() != 1 {
		harness.Failf("give the path of one git checkout, after the flags")
	}
	list := harness.Side{Dir: flag.Arg(0)}.Output("git", "rev-list", "--first-parent", "--reverse", fmt.Sprint("--max-count=", *commits+1), "HEAD")
	sides := []*side{{name: "`go test -count=1 ./...`"}, {name: "`gate --base`, no receipts"}, {name: "`gate --base`, receipts kept", keeps: true}}
	for i, s := range sides {
		s.Dir = filepath.Join(scratch, fmt.Sprint(i))
		s.Env = []string{"GOCACHE=" + s.Dir + "-cache", "GOTOOLCHAIN=local", "REVALIDATE_CACHE=", "GITHUB_ACTIONS=", "GITLAB_CI="}
		harness.Side{}.Output("git", "clone", "--quiet", "--", flag.Arg(0), s.Dir)
	}
	failing, differences, failedBefore := 0, 0, map[string]bool{}
	for n, commit := range strings.Fields(list) {
		var full map[string]string
		for i, s := range sides {
			var verdicts map[string]string
			harness.During(commit[:12], func() { verdicts = s.check(commit, i == 0, n == 0) })
			if i == 0 {
				if full = verdicts; n > 0 && slices.Contains(slices.Collect(maps.Values(full)), "failed") {
					failing++
				}
			}
			for test, want := range full {
				// What the gate assumes is wrong if it failed, unless it did so at the base too.
				if got := verdicts[test]; got != want && (got != "unaffected" || want == "failed" && !failedBefore[test]) {
					differences++
					fmt.Printf("%.12s: %s is %s under %s, and %s in a full run\n", commit, test, got, s.name, want)
				}
			}
		}
		for test, verdict := range full {
			failedBefore[test] = verdict == "failed"
		}
	}
	fmt.Printf("%d commits, %d with a failing test; %d verdicts differ\n\n| Side | Tests run | Wall | CPU | Wall time saved |\n|---|---|---|---|---|\n", *commits, failing, differences)
	for _, s := range sides {
		fmt.Printf("| %s | %d | %.0f s | %.0f s | %.0f%% |\n", s.name, s.ran, s.cost.Wall, s.cost.CPU, 100-100*s.cost.Wall/sides[0].cost.Wall)
	}
	if differences > 0 {
		harness.Check(harness.ErrWrongVerdict)
	}
}

// check commits the files of a commit with a config, and returns each test's verdict. The first commit only warms the caches.
func (s *side) check(commit string, plain, first bool) map[string]string {
	script := fmt.Sprintf(`git read-tree -u --reset "$1"; printf '[checks.tests]\nuse = "go-test"\nflags = ["%%s"]\n' "$2" > revalidate.toml; git add revalidate.toml
		git -c user.name=bench -c user.email=bench@example.invalid commit --quiet --allow-empty -m "$1"; go mod download; %t || rm -rf .revalidate`, s.keeps)
	s.Output("sh", "-ec", script, "sh", commit, *testFlag)
	var report harness.Report
	if plain {
		report = s.goTest()
	} else {
		report = s.Revalidate(*binary, "gate", "--json", "--base", "HEAD~1")
	}
	if len(report.Units) == 0 {
		harness.Failf("%s gave no verdicts", s.name)
	}
	verdicts := map[string]string{}
	for _, u := range report.Units {
		if verdicts[u.Unit] = u.State; u.Ran && !first {
			s.ran++
		}
	}
	if !first {
		s.cost.Add(report.Cost)
	}
	return verdicts
}

// goTest runs all tests, and reports them in the terms of the gate.
func (s *side) goTest() (report harness.Report) {
	module := strings.TrimSpace(s.Output("go", "list", "-m"))
	var out bytes.Buffer
	report.Cost = s.Run(&out, "go", "test", "-json", "-count=1", *testFlag, "./...").Cost
	for line := range bytes.Lines(out.Bytes()) {
		var e struct{ Action, Package, Test string }
		_ = json.Unmarshal(line, &e) // any other line is no verdict
		if state := map[string]string{"pass": "passed", "skip": "passed", "fail": "failed"}[e.Action]; state != "" && e.Test != "" && !strings.Contains(e.Test, "/") {
			report.Units = append(report.Units, harness.Unit{Unit: path.Join("."+strings.TrimPrefix(e.Package, module), e.Test), State: state, Ran: true})
		}
	}
	return report
}
