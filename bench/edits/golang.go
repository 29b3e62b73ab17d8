package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/bench/harness"
)

// golang is one Go module.
type golang struct {
	packages []goPackage
}

type goPackage struct {
	ImportPath                         string
	Dir                                string // relative to the module, once listed
	GoFiles, TestGoFiles, XTestGoFiles []string
}

func (*golang) config(timeout time.Duration) string {
	return fmt.Sprintf("[checks.tests]\nuse = \"go-test\"\nflags = [\"-timeout=%s\"]\n", timeout)
}

// list returns the module's packages, which are the same on all sides.
func (g *golang) list(s harness.Side) []goPackage {
	if g.packages != nil {
		return g.packages
	}
	s.Dir = harness.Must(filepath.EvalSymlinks(s.Dir))
	out := s.Output("go", "list", "-json=ImportPath,Dir,GoFiles,TestGoFiles,XTestGoFiles", "./...")
	for decoder := json.NewDecoder(strings.NewReader(out)); decoder.More(); {
		var p goPackage
		harness.Check(decoder.Decode(&p))
		p.Dir = filepath.ToSlash(harness.Must(filepath.Rel(s.Dir, p.Dir)))
		g.packages = append(g.packages, p)
	}
	return g.packages
}

func (g *golang) test(s harness.Side, r request) plainRun {
	argv := []string{"go", "test", "-json", "-timeout=" + r.timeout.String()}
	if !r.cached {
		argv = append(argv, "-count=1")
	}
	events := &goEvents{dirs: map[string]string{}, last: map[string]string{}}
	for _, p := range g.list(s) {
		events.dirs[p.ImportPath] = p.Dir
	}
	run := plainRun{ok: true}
	for _, selection := range selectTests(r.tests) {
		o := s.Run(events, slices.Concat(argv, selection)...)
		run.cost.Add(o.Cost)
		run.ok = run.ok && o.Code == 0
	}
	run.tests, run.broken = events.verdicts(), events.broken
	return run
}

// selectTests returns the arguments for a go test of each package, since -run applies to all alike. No tests stand for all.
func selectTests(tests []string) (selections [][]string) {
	if len(tests) == 0 {
		return [][]string{{"./..."}}
	}
	names := map[string][]string{}
	for _, test := range tests {
		names[path.Dir(test)] = append(names[path.Dir(test)], path.Base(test))
	}
	for _, dir := range slices.Sorted(maps.Keys(names)) {
		selections = append(selections, []string{"-run=^(" + strings.Join(names[dir], "|") + ")$", "./" + dir})
	}
	return selections
}

// goEvents takes in the output of go test -json as it comes, since a broken loop can print without end.
type goEvents struct {
	dirs    map[string]string // by import path
	partial []byte
	last    map[string]string // each top-level test's latest action
	broken  bool
}

func (e *goEvents) Write(data []byte) (int, error) {
	e.partial = append(e.partial, data...)
	for {
		line, rest, ok := bytes.Cut(e.partial, []byte("\n"))
		if !ok {
			return len(data), nil
		}
		e.partial = rest
		var event struct{ Action, Package, Test, FailedBuild string }
		if bytes.Contains(line, []byte(`"Action":"output"`)) || json.Unmarshal(line, &event) != nil {
			continue
		}
		e.broken = e.broken || event.FailedBuild != "" || event.Action == "build-fail"
		if event.Test != "" && !strings.Contains(event.Test, "/") && !slices.Contains([]string{"attr", "artifacts"}, event.Action) {
			e.last[path.Join(e.dirs[event.Package], event.Test)] = event.Action
		}
	}
}

// verdicts counts a test as failed if it was the only one running when its program died, as on a
// timeout. Of several, none gets a verdict.
func (e *goEvents) verdicts() map[string]verdict {
	tests := map[string]verdict{}
	running := map[string][]string{}
	for test, action := range e.last {
		if v, ok := map[string]verdict{"pass": passed, "fail": failed, "skip": skipped}[action]; ok {
			tests[test] = v
		} else if action != "pause" {
			running[path.Dir(test)] = append(running[path.Dir(test)], test)
		}
	}
	for _, names := range running {
		if len(names) == 1 {
			tests[names[0]] = failed
		}
	}
	return tests
}

func (g *golang) edits(s harness.Side, cover bool) (edits []edit) {
	var covered map[string][]block
	if cover {
		// A test may fail when instrumented, and the profile is still a good guide.
		profile := s.Dir + ".cover"
		s.Run(io.Discard, "go", "test", "-coverpkg=./...", "-coverprofile="+profile, "./...")
		covered = coveredBlocks(string(harness.Must(os.ReadFile(profile))))
	}
	for _, p := range g.list(s) {
		for _, name := range slices.Concat(p.GoFiles, p.TestGoFiles, p.XTestGoFiles) {
			text := harness.Must(os.ReadFile(filepath.Join(s.Dir, p.Dir, name)))
			edits = append(edits, goEdits(path.Join(p.Dir, name), string(text), covered[path.Join(p.ImportPath, name)])...)
		}
		edits = append(edits, dataEdits(s.Dir, path.Join(p.Dir, "testdata"))...)
	}
	return edits
}

// A block is a stretch of a file, from a line and column up to another.
type block struct{ from, to [2]int }

// coveredBlocks returns the blocks of a coverage profile that were executed, by file.
func coveredBlocks(profile string) map[string][]block {
	covered := map[string][]block{}
	for line := range strings.Lines(profile) {
		file, rest, _ := strings.Cut(line, ":")
		var b block
		var statements, count int
		if _, err := fmt.Sscanf(rest, "%d.%d,%d.%d %d %d", &b.from[0], &b.from[1], &b.to[0], &b.to[1], &statements, &count); err == nil && count > 0 {
			covered[file] = append(covered[file], b)
		}
	}
	return covered
}
