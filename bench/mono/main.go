package main

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"revalidate/bench/harness"
)

var (
	runs    = flag.Int("runs", 11, "timed runs of each quick case; the median counts")
	peers   = flag.Bool("peers", false, "also measure turbo, nx and task, which must be on PATH")
	million = flag.Bool("million", false, "also measure a tree of 1,000,000 files, which takes 5 GB")
	only    = flag.String("only", "", "measure just these comma-separated parts: 10k, 100k, units, start, uses")
	server  = flag.String("server", "", "also measure the shared cache, with the Remote Execution server at this `HOST:PORT`")
	modules = flag.String("node-modules", "", "with -peers, the node_modules `folder` that holds nx")
)

func main() { harness.Main(run) }

func run(dir string) {
	b := &bench{dir: dir, binary: filepath.Join(dir, "revalidate")}
	harness.Side{}.Output("go", "build", "-o", b.binary, "revalidate/cmd/revalidate")
	harness.Check(os.WriteFile(filepath.Join(dir, "payload"), []byte(payload), 0o600))
	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	fmt.Println("| Case | revalidate | Peer | Ratio |\n|---|---|---|---|")
	for _, part := range []struct {
		name    string
		measure func()
	}{{"10k", b.small}, {"100k", b.large}, {"units", b.manyUnits}, {"start", b.startUp}, {"uses", b.uses}} {
		if *only == "" || strings.Contains(","+*only+",", ","+part.name+",") {
			part.measure()
		}
	}
	if *million {
		b.huge()
	}
	fmt.Print(b.peerTable)
}

// bench is one run of the benchmark.
type bench struct {
	dir, binary string
	peerTable   string
}

// tool is a command that brings a tree up to date.
type tool struct {
	name string
	args []string
}

func (b *bench) revalidate() tool { return tool{"revalidate", []string{b.binary, "run"}} }

// sample is one timed command. ran comes from the log that the checks write.
type sample struct {
	wall time.Duration
	ran  int
}

// offline keeps the peers from reporting to their makers.
var offline = []string{
	"DO_NOT_TRACK=1", "TURBO_TELEMETRY_DISABLED=1", "TURBO_NO_UPDATE_NOTIFIER=1", "NX_NO_CLOUD=true", "NX_USE_LOCAL=true", "NX_DAEMON=true", "NX_TUI=false",
}

func (b *bench) exec(dir string, args ...string) (output string, wall time.Duration) {
	// A file, as a pipe would be held open by a peer's daemon.
	out := harness.Must(os.Create(filepath.Join(b.dir, "output")))
	defer func() { _ = out.Close() }()
	in := harness.Must(os.Open(filepath.Join(b.dir, "payload")))
	defer func() { _ = in.Close() }()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), offline...), in, out, out
	began := time.Now()
	err := cmd.Run()
	wall = time.Since(began)
	printed, _ := os.ReadFile(out.Name())
	if err != nil {
		harness.Failf("%s: %w\n%s", strings.Join(args, " "), err, printed[max(0, len(printed)-2000):])
	}
	return string(printed), wall
}

func (b *bench) time(t *tree, args []string) sample {
	harness.Check(os.WriteFile(t.log(), nil, 0o600))
	_, wall := b.exec(t.root, args...)
	return sample{wall, bytes.Count(harness.Must(os.ReadFile(t.log())), []byte("\n"))}
}

// medians runs the tools in turn n times, each time after prepare, so that a busy moment hits them alike.
func (b *bench) medians(t *tree, n int, prepare func(), tools ...tool) []sample {
	samples := make([][]sample, len(tools))
	for round := range n {
		if prepare != nil {
			prepare()
		}
		for i := range tools {
			turn := (i + round) % len(tools)
			samples[turn] = append(samples[turn], b.time(t, tools[turn].args))
		}
	}
	medians := make([]sample, len(tools))
	for i, all := range samples {
		slices.SortFunc(all, func(a, b sample) int { return cmp.Compare(a.wall, b.wall) })
		medians[i] = all[len(all)/2]
		for _, s := range all {
			medians[i].ran = max(medians[i].ran, s.ran)
		}
	}
	return medians
}

// compare prints a row, and fails if we did not run exactly the checks that had to run.
func (b *bench) compare(name string, t *tree, n, mustRun int, prepare func(), ours, peer tool) {
	m := b.medians(t, n, prepare, ours, peer)
	if m[0].ran != mustRun {
		harness.Failf("%s: %d checks ran, want %d", name, m[0].ran, mustRun)
	}
	row(name, milliseconds(m[0].wall), peer.name+" "+milliseconds(m[1].wall), float64(m[0].wall)/float64(m[1].wall))
}

func row(name, ours, peer string, ratio float64) {
	fmt.Printf("| %s | %s | %s | %.2fx |\n", name, ours, peer, ratio)
}

func milliseconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}

func (b *bench) memory(t *tree, args []string) float64 {
	return harness.PeakMemory(func(argv ...string) { b.exec(t.root, argv...) }, args...)
}

func (b *bench) compareMemory(name string, t *tree, prepare func(), peer tool) {
	if prepare != nil {
		prepare()
	}
	ours, theirs := b.memory(t, b.revalidate().args), b.memory(t, peer.args)
	row(name, fmt.Sprintf("%.0f MB", ours), fmt.Sprintf("%s %.0f MB", peer.name, theirs), ours/theirs)
}
