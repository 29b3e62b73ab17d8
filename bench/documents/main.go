// Command documents measures the listing of large decks and sheets, beside the Python libraries that wrote them.
package main

import (
	"cmp"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

//go:embed office.py
var office string

func main() {
	python := flag.String("python", "python3", "a Python that has python-pptx and openpyxl")
	binary := flag.String("revalidate", "revalidate", "the program to measure")
	runs := flag.Int("runs", 3, "how many runs each median is taken from")
	flag.Parse()
	if err := run(*python, *binary, max(*runs, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "documents:", err)
		os.Exit(1)
	}
}

// cost is the processor time and the peak memory of a command.
type cost struct{ seconds, megabytes float64 }

func (c cost) String() string { return fmt.Sprintf("%.2f s, %.0f MB", c.seconds, c.megabytes) }

// measure returns the median cost of a command, whose output must hold want.
func measure(dir string, runs int, want string, args ...string) (cost, error) {
	costs, log := make([]cost, runs), filepath.Join(dir, "cost")
	for i := range costs {
		cmd := exec.Command("/usr/bin/time", append([]string{"-o", log, "-f", "%U %S %M"}, args...)...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			return cost{}, fmt.Errorf("%s failed, or did not print %q:\n%.2000s", args[0], want, out)
		}
		text, _ := os.ReadFile(log) // scanning fails without it
		var user, system, kilobytes float64
		if _, err := fmt.Sscan(string(text), &user, &system, &kilobytes); err != nil {
			return cost{}, err
		}
		costs[i] = cost{user + system, kilobytes / 1000}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
	return costs[runs/2], nil
}

func run(python, binary string, runs int) error {
	dir, err := os.MkdirTemp("", "revalidate-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	fmt.Println("| File | `regions` | Peer | Ratio | Against a tenth the size | No-op |\n|---|---|---|---|---|---|")
	var before cost
	for i, c := range []struct {
		file, what, last, peer string
		size                   int
	}{
		{"deck.pptx", "slides", "slide=200", "python-pptx", 200},
		{"deck.pptx", "slides", "slide=2000", "python-pptx", 2000},
		{"book.xlsx", "rows", "Data", "openpyxl", 100_000},
		{"book.xlsx", "rows", "Data", "openpyxl", 1_000_000},
	} {
		config := fmt.Sprintf("[checks.last]\nrun = 'true'\ninputs = ['%s#%s']\n", c.file, c.last)
		err = os.WriteFile(filepath.Join(dir, "revalidate.toml"), []byte(config), 0o600)
		step := func(runs int, want string, args ...string) (spent cost) {
			if err == nil {
				spent, err = measure(dir, runs, want, args...)
			}
			return spent
		}
		size := strconv.Itoa(c.size)
		step(1, "", python, "-c", office, "write", c.file, size)
		ours, peer := step(runs, c.last, binary, "regions", c.file), step(1, size, python, "-c", office, "read", c.file)
		step(1, "1 ran", binary, "run")
		noOp := step(1, "0 ran", binary, "run")
		if err != nil {
			return err
		}
		growth := ""
		if i%2 == 1 {
			growth = fmt.Sprintf("%.1fx time, %.1fx memory", ours.seconds/before.seconds, ours.megabytes/before.megabytes)
		}
		fmt.Printf("| %d %s | %v | %s %v | %.2fx | %s | %v |\n", c.size, c.what, ours, c.peer, peer, ours.seconds/peer.seconds, growth, noOp)
		before = ours
	}
	return nil
}
