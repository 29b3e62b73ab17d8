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
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var (
	binary   = flag.String("revalidate", "revalidate", "the `binary` to measure")
	commits  = flag.Int("commits", 50, "how many commits to replay")
	testFlag = flag.String("flag", "-short=false", "a `flag` of go test for all sides")
)

// side is one way to run CI, with a checkout and a build cache of its own.
type side struct {
	name, dir string
	// keeps says that receipts are kept from one commit to the next.
	keeps     bool
	wall, cpu time.Duration
	ran       int
}

func main() {
	flag.Parse()
	differences, err := replay(flag.Arg(0))
	if err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(2)
	}
	os.Exit(min(differences, 1))
}

func replay(checkout string) (differences int, err error) {
	list, err := exec.Command("git", "-C", checkout, "rev-list", "--first-parent", "--reverse", fmt.Sprint("--max-count=", *commits+1), "HEAD").Output()
	if err != nil || flag.NArg() != 1 {
		return 0, errors.New("give the path of one git checkout, after the flags")
	}
	scratch, err := os.MkdirTemp("", "replay-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	sides := []*side{{name: "`go test -count=1 ./...`"}, {name: "`gate --base`, no receipts"}, {name: "`gate --base`, receipts kept", keeps: true}}
	for i, s := range sides {
		s.dir = filepath.Join(scratch, fmt.Sprint(i))
		if out, err := exec.Command("git", "clone", "--quiet", "--", checkout, s.dir).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("git clone: %s", out)
		}
	}
	failing, failedBefore := 0, map[string]bool{}
	for n, commit := range strings.Fields(string(list)) {
		var full map[string]string
		for i, s := range sides {
			verdicts, err := s.check(commit, i == 0, n == 0)
			if err != nil {
				return 0, fmt.Errorf("%.12s: %w", commit, err)
			}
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
		fmt.Printf("| %s | %d | %.0f s | %.0f s | %.0f%% |\n", s.name, s.ran, s.wall.Seconds(), s.cpu.Seconds(), 100-100*s.wall.Seconds()/sides[0].wall.Seconds())
	}
	return differences, nil
}

func (s *side) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "GOCACHE="+s.dir+"-cache", "GOTOOLCHAIN=local", "REVALIDATE_CACHE=", "GITHUB_ACTIONS=", "GITLAB_CI=")
	return cmd
}

// check commits the files of a commit with a config, and returns each test's verdict. The first commit only warms the caches.
func (s *side) check(commit string, plain, first bool) (map[string]string, error) {
	script := fmt.Sprintf(`git read-tree -u --reset "$1"; printf '[checks.tests]\nuse = "go-test"\nflags = ["%%s"]\n' "$2" > revalidate.toml; git add revalidate.toml
		git -c user.name=bench -c user.email=bench@example.invalid commit --quiet --allow-empty -m "$1"; go mod download; %t || rm -rf .revalidate`, s.keeps)
	if out, err := s.command("sh", "-ec", script, "sh", commit, *testFlag).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	cmd, read := s.command(*binary, "gate", "--json", "--base", "HEAD~1"), readGate
	if plain {
		module, _ := s.command("go", "list", "-m").Output() // without it, no name matches
		cmd, read = s.command("go", "test", "-json", "-count=1", *testFlag, "./..."), func(out []byte) (map[string]string, int) {
			return readGoTest(out, strings.TrimSpace(string(module)))
		}
	}
	began := time.Now()
	out, err := cmd.Output()
	verdicts, ran := read(out)
	if len(verdicts) == 0 {
		return nil, fmt.Errorf("%s gave no verdicts: %w\n%.2000s", s.name, err, out)
	}
	if !first {
		s.wall, s.cpu, s.ran = s.wall+time.Since(began), s.cpu+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), s.ran+ran
	}
	return verdicts, nil
}

func readGate(out []byte) (verdicts map[string]string, ran int) {
	var report struct {
		Units []struct {
			Unit, State string
			Ran         bool
		}
	}
	_ = json.Unmarshal(out, &report) // the caller notices that there are no verdicts
	verdicts = map[string]string{}
	for _, u := range report.Units {
		if verdicts[u.Unit] = u.State; u.Ran {
			ran++
		}
	}
	return verdicts, ran
}

func readGoTest(out []byte, module string) (verdicts map[string]string, ran int) {
	verdicts = map[string]string{}
	for line := range bytes.Lines(out) {
		var e struct{ Action, Package, Test string }
		_ = json.Unmarshal(line, &e) // any other line is no verdict
		if verdict := map[string]string{"pass": "passed", "skip": "passed", "fail": "failed"}[e.Action]; verdict != "" && e.Test != "" && !strings.Contains(e.Test, "/") {
			verdicts[path.Join("."+strings.TrimPrefix(e.Package, module), e.Test)] = verdict
		}
	}
	return verdicts, len(verdicts)
}
