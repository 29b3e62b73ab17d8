package harness

import (
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type cargoTest struct{}

func (cargoTest) command() []string { return []string{"cargo", "test"} }

// cargoLine matches the start of a program or of doc tests, a verdict, or what a failing test printed up to the end of its panic.
var cargoLine = regexp.MustCompile(`(?m)^ +Running .*\((.*)\)$|^ +Doc-tests (\S+)$|^test (.*?)(?: - should panic| - compile| - compile fail)? \.\.\. (ok|FAILED|ignored|)|^---- (.*) stdout ----\n((?:.+\n|\n(?:stderr:\n\n?)?thread .*\n)*)`)

func (t cargoTest) test(c *Copy, r Request) Result {
	var filters []string
	for _, test := range r.Tests {
		filters = append(filters, strings.TrimPrefix(strings.TrimSuffix(test[strings.LastIndexByte(test, ':')+1:], ")"), "doc("))
	}
	// Tests are named after a crash. If they ran side by side, the one that ends the process would hide the others again.
	if len(filters) > 0 {
		filters = append(filters, "--test-threads=1")
	}
	// Only the order of the two streams shows which program a test is in.
	var out strings.Builder
	s := Side{Dir: c.Dir, Env: c.Env, Limit: c.Timeout}
	o := s.Run(&out, slices.Concat([]string{"sh", "-c", `exec "$@" 2>&1`, "sh"}, t.command(), []string{"--no-fail-fast"}, c.flags, r.Flags, []string{"--"}, filters)...)
	result := Result{Cost: o.Cost, OK: o.Code == 0, Hung: o.TimedOut, Stderr: out.String(), Tests: map[string]Verdict{}}
	if o.TimedOut {
		return result
	} else if !strings.Contains(out.String(), "    Finished ") {
		result.Broken = []string{cargoBuild}
		return result
	}
	roots, root, isDoc := t.roots(c), "", false
	for _, m := range cargoLine.FindAllStringSubmatch(out.String(), -1) {
		switch {
		case m[5] != "":
			f := Failure{Unit: cargoUnit(c.Dir, root, m[5], isDoc), Message: m[6]}
			if isDoc {
				f.Line = Must(strconv.Atoi(strings.TrimSuffix(m[5][strings.LastIndexByte(m[5], ' ')+1:], ")")))
			}
			result.Failures = append(result.Failures, f)
			continue
		case m[3] == "":
			root, isDoc = roots[path.Base(m[1]+m[2])], m[2] != ""
			continue
		case m[4] == "" && len(filters) == 0:
			continue
		}
		// Of the doc tests of one item, the worst gives the verdict. A test that has none has ended the process.
		unit, verdict := cargoUnit(c.Dir, root, m[3], isDoc), map[string]Verdict{"ok": Passed, "FAILED": Failed, "": Failed, "ignored": Skipped}[m[4]]
		if was := result.Tests[unit]; was != Failed && (was == "" || verdict != Skipped) {
			result.Tests[unit] = verdict
		}
	}
	result.Ran = len(result.Tests)
	return result
}

const cargoBuild = "(build)"

// roots returns the root file of each test program and library, by its name.
func (t cargoTest) roots(c *Copy) map[string]string {
	var out strings.Builder
	c.Run(&out, slices.Concat(t.command(), []string{"--no-run", "--message-format=json"}, c.flags)...)
	roots := map[string]string{}
	for line := range strings.Lines(out.String()) {
		var m struct {
			Reason, Executable string
			Target             struct {
				Name    string
				Doctest bool
				Source  string `json:"src_path"`
			}
		}
		if json.Unmarshal([]byte(line), &m) == nil && m.Reason == "compiler-artifact" {
			file := Must(filepath.Rel(c.Dir, m.Target.Source))
			if roots[path.Base(m.Executable)] = file; m.Target.Doctest {
				roots[strings.ReplaceAll(m.Target.Name, "-", "_")] = file
			}
		}
	}
	return roots
}

// cargoUnit returns revalidate's name for a test, which begins with the file of its module.
func cargoUnit(dir, root, name string, isDoc bool) string {
	if isDoc {
		_, name, _ = strings.Cut(name[:strings.LastIndex(name, "(line ")], " - ")
	}
	file, parts := root, strings.Split(strings.TrimSpace(name), "::")
	for folder := path.Dir(root); len(parts) > 1 || isDoc && len(parts) > 0; parts = parts[1:] {
		folder = path.Join(folder, parts[0])
		if i := slices.IndexFunc([]string{".rs", "/mod.rs"}, func(end string) bool { return Exists(dir, folder+end) && folder+end != root }); i >= 0 {
			file = folder + []string{".rs", "/mod.rs"}[i]
		} else {
			break
		}
	}
	if isDoc {
		return file + "::doc(" + strings.Join(parts, "::") + ")"
	}
	return file + "::" + strings.Join(parts, "::")
}
