package harness

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

type goTest struct{}

func (goTest) command() []string { return []string{"go", "test"} }

var cachedPackage = regexp.MustCompile(`(?m)^ok\s+(\S+)\s+\(cached\)`)

func (g goTest) test(c *Copy, r Request) Result {
	events := &goEvents{module: modfile.ModulePath(c.Read("go.mod")), last: map[string]string{}}
	if r.Explain {
		events.output = map[string]string{}
	}
	result, flags, cached := Result{OK: true}, []string{"-json", "-count=1"}, map[string]bool{}
	if r.Cached {
		// -json makes tests verbose and so slower. The run that is timed goes without it, and a second one gives the verdicts.
		var out strings.Builder
		result.Cost, flags = c.Run(&out, slices.Concat(g.command(), []string{"./..."}, c.goFlags())...).Cost, flags[:1]
		for _, m := range cachedPackage.FindAllStringSubmatch(out.String(), -1) {
			cached[events.unit(m[1], ".")] = true
		}
	}
	for _, selection := range selectTests(r.Tests) {
		o := c.Run(events, slices.Concat(g.command(), flags, selection, c.goFlags(), r.Flags)...)
		if !r.Cached {
			result.Add(o.Cost)
		}
		result.OK, result.Stderr = result.OK && o.Code == 0, o.Stderr
	}
	result.Tests, result.Broken = events.verdicts(), events.broken
	for test := range result.Tests {
		if !cached[path.Dir(test)] {
			result.Ran++
		}
	}
	for _, test := range result.With(Failed) {
		if r.Explain {
			result.Failures = append(result.Failures, Failure{Unit: test, Message: events.output[test]})
		}
	}
	return result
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
	module  string
	partial []byte
	last    map[string]string // each top-level test's latest action
	broken  []string
	output  map[string]string // the start of what each top-level test printed, unless this is nil
}

func (e *goEvents) unit(importPath, name string) string {
	return path.Join("."+strings.TrimPrefix(importPath, e.module), name)
}

func (e *goEvents) Write(data []byte) (int, error) {
	e.partial = append(e.partial, data...)
	for {
		line, rest, ok := bytes.Cut(e.partial, []byte("\n"))
		if !ok {
			return len(data), nil
		}
		e.partial = rest
		var event struct{ Action, Package, Test, FailedBuild, Output string }
		if e.output == nil && bytes.Contains(line, []byte(`"Action":"output"`)) || json.Unmarshal(line, &event) != nil {
			continue
		}
		if event.Action == "output" {
			top, _, _ := strings.Cut(event.Test, "/")
			if test := e.unit(event.Package, top); len(e.output[test]) < 1<<15 {
				e.output[test] += event.Output
			}
			continue
		}
		if event.FailedBuild != "" {
			e.broken = append(e.broken, e.unit(event.Package, "(build)"))
		}
		if event.Test != "" && !strings.Contains(event.Test, "/") && !slices.Contains([]string{"attr", "artifacts"}, event.Action) {
			e.last[e.unit(event.Package, event.Test)] = event.Action
		}
	}
}

// verdicts counts a test as failed if it was the only one running when its program died, as on a
// timeout. Of several, none gets a verdict.
func (e *goEvents) verdicts() map[string]Verdict {
	tests := map[string]Verdict{}
	running := map[string][]string{}
	for test, action := range e.last {
		if v, ok := map[string]Verdict{"pass": Passed, "fail": Failed, "skip": Skipped}[action]; ok {
			tests[test] = v
		} else if action != "pause" {
			running[path.Dir(test)] = append(running[path.Dir(test)], test)
		}
	}
	for _, names := range running {
		if len(names) == 1 {
			tests[names[0]] = Failed
		}
	}
	return tests
}
