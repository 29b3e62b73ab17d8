package main

import (
	"bytes"
	"context"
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

func (*golang) environment(cache string) []string {
	// With -trimpath, the copies of a package would be one entry in the build cache.
	env := []string{"GOFLAGS=-trimpath=false"}
	if cache != "" {
		env = append(env, "GOCACHE="+cache)
	}
	return env
}

func (*golang) prime(ctx context.Context, s side) error {
	_, err := s.output(ctx, "go", "test", "-run=^$", "./...")
	return err
}

func (g *golang) list(ctx context.Context, s side) error {
	if g.packages != nil {
		return nil
	}
	root, err := filepath.EvalSymlinks(s.dir)
	if err != nil {
		return err
	}
	out, err := side{root, s.env}.output(ctx, "go", "list", "-json=ImportPath,Dir,GoFiles,TestGoFiles,XTestGoFiles", "./...")
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var p goPackage
		if err = decoder.Decode(&p); err == nil {
			p.Dir, err = filepath.Rel(root, p.Dir)
			p.Dir = filepath.ToSlash(p.Dir)
			g.packages = append(g.packages, p)
		}
	}
	return err
}

func (g *golang) test(ctx context.Context, s side, r request) (plainRun, error) {
	if err := g.list(ctx, s); err != nil {
		return plainRun{}, err
	}
	argv := []string{"go", "test", "-json", "-timeout=" + r.timeout.String()}
	if !r.cached {
		argv = append(argv, "-count=1")
	}
	selections := [][]string{{"./..."}}
	if len(r.tests) > 0 {
		selections = selectTests(r.tests)
	}
	events := newGoEvents(g.packages)
	run := plainRun{ok: true}
	for _, selection := range selections {
		o, err := s.run(ctx, events, slices.Concat(argv, selection)...)
		if err != nil {
			return run, err
		}
		run.Wall, run.CPU, run.ok = run.Wall+o.Wall, run.CPU+o.CPU, run.ok && o.code == 0
	}
	run.tests, run.broken = events.verdicts(), events.broken
	return run, nil
}

// selectTests returns the arguments for a go test of each package, since -run applies to all alike.
func selectTests(tests []string) (selections [][]string) {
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

func newGoEvents(packages []goPackage) *goEvents {
	e := &goEvents{dirs: map[string]string{}, last: map[string]string{}}
	for _, p := range packages {
		e.dirs[p.ImportPath] = p.Dir
	}
	return e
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

func (g *golang) edits(ctx context.Context, s side, cover bool) ([]edit, error) {
	if err := g.list(ctx, s); err != nil {
		return nil, err
	}
	var covered map[string][]block
	if cover {
		profile := s.dir + ".cover"
		if _, err := s.run(ctx, io.Discard, "go", "test", "-coverpkg=./...", "-coverprofile="+profile, "./..."); err != nil {
			return nil, err
		}
		// A test may fail when instrumented, and the profile is still a good guide.
		text, err := os.ReadFile(profile)
		if err != nil {
			return nil, fmt.Errorf("go test wrote no coverage profile: %w", err)
		}
		covered = coveredBlocks(string(text))
	}
	var edits []edit
	for _, p := range g.packages {
		for _, name := range slices.Concat(p.GoFiles, p.TestGoFiles, p.XTestGoFiles) {
			text, err := os.ReadFile(filepath.Join(s.dir, p.Dir, name))
			if err != nil {
				return nil, err
			}
			found, err := goEdits(path.Join(p.Dir, name), string(text), covered[path.Join(p.ImportPath, name)])
			if err != nil {
				return nil, err
			}
			edits = append(edits, found...)
		}
		data, err := dataEdits(s.dir, path.Join(p.Dir, "testdata"))
		if err != nil {
			return nil, err
		}
		edits = append(edits, data...)
	}
	return edits, nil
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
