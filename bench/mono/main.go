// Command mono measures revalidate beside Ninja and other peers on generated
// monorepos, and prints the tables of docs/performance.md. It writes only in a temporary folder.
//
//	go run ./bench/mono [-peers] [-million]
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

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
