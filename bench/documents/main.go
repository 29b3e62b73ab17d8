package main

import (
	"cmp"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"revalidate/bench/harness"
)

//go:embed office.py
var office string

var (
	python = flag.String("python", "python3", "a Python that has python-pptx and openpyxl")
	binary = flag.String("revalidate", "revalidate", "the program to measure")
	runs   = flag.Int("runs", 3, "how many runs each median is taken from")
)

func main() { harness.Main(run) }

// cost is the processor time and the peak memory of a command.
type cost struct{ seconds, megabytes float64 }

func (c cost) String() string { return fmt.Sprintf("%.2f s, %.0f MB", c.seconds, c.megabytes) }

// measure returns the median cost of a command, whose output must hold want.
func measure(dir string, runs int, want string, args ...string) cost {
	costs := make([]cost, max(runs, 1))
	for i := range costs {
		var out strings.Builder
		var o harness.Outcome
		megabytes := harness.PeakMemory(func(argv ...string) { o = harness.Side{Dir: dir}.Run(&out, argv...) }, args...)
		if o.Code != 0 || !strings.Contains(out.String(), want) {
			harness.Failf("%s failed, or did not print %q:\n%.2000s%.2000s", args[0], want, o.Stderr, &out)
		}
		costs[i] = cost{o.CPU, megabytes}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
	return costs[len(costs)/2]
}

func run(dir string) {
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
		harness.Check(os.WriteFile(filepath.Join(dir, "revalidate.toml"), []byte(config), 0o600))
		size := strconv.Itoa(c.size)
		measure(dir, 1, "", *python, "-c", office, "write", c.file, size)
		ours, peer := measure(dir, *runs, c.last, *binary, "regions", c.file), measure(dir, 1, size, *python, "-c", office, "read", c.file)
		measure(dir, 1, "1 ran", *binary, "run")
		noOp := measure(dir, 1, "0 ran", *binary, "run")
		growth := ""
		if i%2 == 1 {
			growth = fmt.Sprintf("%.1fx time, %.1fx memory", ours.seconds/before.seconds, ours.megabytes/before.megabytes)
		}
		fmt.Printf("| %d %s | %v | %s %v | %.2fx | %s | %v |\n", c.size, c.what, ours, c.peer, peer, ours.seconds/peer.seconds, growth, noOp)
		before = ours
	}
}
