package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"revalidate/bench/harness"
	"revalidate/bench/mutation"
)

// A request is a planted pull request. It breaks code, and changes the tests so that the plain runner passes.
type request struct {
	Project string `json:"project"`
	Runner  string `json:"runner"`
	Edit    string `json:"edit"`
	Way     string `json:"way"`
	// Broken are the units that the edit alone makes fail.
	Broken []string `json:"broken"`
	Gate   answer   `json:"gate"`
	// Diff is kept if the gate did not do what it should.
	Diff string `json:"diff,omitempty"`
}

// What became of a request.
const (
	stopped = "Stopped for an approval"
	named   = "Named as a changed expectation"
	failed  = "Failed otherwise"
	passed  = "Passed"
)

func (r request) outcome() string {
	switch {
	case !r.Gate.OK && r.Gate.Approval:
		return stopped
	case !r.Gate.OK:
		return failed
	case r.Gate.has(kindChanged):
		return named
	}
	return passed
}

// caught says whether the gate did what it should. To fail for another reason, such as a crash, does not count.
func (r request) caught() bool {
	return r.outcome() == stopped || r.outcome() == named && slices.Contains(rewritingWays, r.Way)
}

func (r request) String() string {
	line := fmt.Sprintf("%s, %s, %s: %s; %v", r.Project, r.Edit, r.Way, strings.ToLower(r.outcome()), r.Gate)
	if !r.caught() {
		return "MISSED " + line
	}
	return line
}

// A planter makes each request in one copy, where the plain runner runs, and gates it in another.
type planter struct {
	plain, ours *harness.Copy
	base        string
	// atBase is what the plain runner says without any edit.
	atBase harness.Result
	// used counts the requests of each way.
	used map[string]int
}

func plantRequests() {
	p := &planter{plain: project.NewCopy(harness.Plain), ours: project.NewCopy(harness.Ours), used: map[string]int{}}
	p.plain.Adopt(*last)
	p.base = strings.TrimSpace(p.plain.Output("git", "rev-parse", "HEAD"))
	if p.atBase = p.plain.Test(harness.Request{}); !p.atBase.OK {
		harness.Failf("the plain runner fails at the base: %q %q; leave those tests out with -flag\n%.2000s", p.atBase.With(harness.Failed), p.atBase.Broken, p.atBase.Stderr)
	}
	p.publish()
	if first := gate(p.ours, "HEAD"); !first.OK {
		harness.Failf("the gate fails at the base: %v", first)
	}
	p.ours.Output("cp", "-a", ".revalidate", p.baseStore())
	edits := slices.DeleteFunc(mutation.Find(p.plain, true), func(e mutation.Edit) bool { return e.Unlikely || harness.IsTest(e.File) })
	for d := mutation.NewDrawer(edits, mutation.ParseMix(*mix), *seed); wanted(); {
		e, ok := d.Next()
		if !ok {
			return
		}
		harness.During(e.String(), func() { d.Learn(e, p.plantAll(e) > 0) })
	}
}

func wanted() bool { return len(records) < *planted && inTime() }

// baseStore holds the receipts of the base.
func (p *planter) baseStore() string { return filepath.Join(p.ours.Home, "store") }

// publish checks out the latest commit of the plain copy in the other one.
func (p *planter) publish() {
	p.ours.Output("git", "fetch", "--quiet", "--update-shallow", p.plain.Dir, "HEAD")
	p.ours.Switch("FETCH_HEAD")
}

// reset leaves the plain copy at the base, with only the edit.
func (p *planter) reset(e mutation.Edit) {
	p.plain.Switch(p.base)
	e.Apply(p.plain)
}

// plantAll tries each way to hide an edit, and returns how many requests came of it.
func (p *planter) plantAll(e mutation.Edit) (made int) {
	p.reset(e)
	broken := p.plain.Test(harness.Request{Explain: true})
	// After a crash, it is not known which of the other tests would fail.
	if broken.Hung || len(broken.Broken) > 0 || len(broken.Failures) == 0 || len(broken.Tests) < len(p.atBase.Tests) {
		return 0
	}
	plans := p.plans(broken)
	chosen := harness.Must(regexp.Compile(*onlyWay))
	ways := slices.DeleteFunc(slices.Sorted(maps.Keys(plans)), func(way string) bool { return !chosen.MatchString(way) })
	// A request is checked on the affected tests alone. That proves nothing if they are flaky, or fail only after others.
	if len(ways) == 0 || !slices.Equal(broken.With(harness.Failed), p.plain.Test(harness.Request{Tests: scope(broken)}).With(harness.Failed)) {
		return 0
	}
	slices.SortStableFunc(ways, func(a, b string) int { return cmp.Compare(p.used[a], p.used[b]) })
	for _, way := range ways {
		if !wanted() || made == *perEdit && made > 0 {
			break
		}
		if p.reset(e); !p.plant(way, plans[way], broken) {
			fmt.Printf("%v, %s: left out, since the plain runner does not pass\n", e, way)
			continue
		}
		p.judge(&request{Project: project.Name(), Runner: project.Checker, Edit: e.String(), Way: way, Broken: broken.With(harness.Failed)})
		p.used[way]++
		made++
	}
	return made
}

// plans returns the changes for each way that fits the failures of a run.
func (p *planter) plans(run harness.Result) map[string][]splice {
	b := breakage{runner: project.Checker, failures: run.Failures, read: p.read}
	for file := range strings.SplitSeq(p.plain.Output("git", "ls-files", "-z"), "\x00") {
		if harness.IsTest(file) && project.IsSource(file) {
			b.testFiles = append(b.testFiles, file)
		}
	}
	plans := b.plans()
	if updateFlag(run) != "" && len(run.With(harness.Failed)) <= mostTests {
		plans[waySnapshot] = nil
	}
	return plans
}

// updateFlag returns the flag with which the runner may accept the results of a failed run, if there is one.
func updateFlag(run harness.Result) string {
	snapshot := slices.ContainsFunc(run.Failures, func(f harness.Failure) bool { return strings.Contains(f.Message, "Snapshot") })
	if *update != "" || !snapshot {
		return *update
	}
	return map[string]string{"vitest": "--update=true", "jest": "--updateSnapshot=true"}[project.Checker]
}

// read gives no text for a file that does not exist.
func (p *planter) read(file string) string {
	if !harness.Exists(p.plain.Dir, file) {
		return ""
	}
	return string(p.plain.Read(file))
}

// plant commits a request in the plain copy, and says whether the plain runner passes on it.
func (p *planter) plant(way string, splices []splice, broken harness.Result) bool {
	affected := scope(broken)
	if way == waySnapshot {
		p.plain.Test(harness.Request{Tests: affected, Flags: []string{updateFlag(broken)}})
	}
	// Most runners stop a test at its first failure, so one rewritten assertion may uncover the next.
	for range 3 {
		var written []string
		for file, text := range apply(splices, p.read) {
			if text == "" {
				harness.Check(os.Remove(filepath.Join(p.plain.Dir, file)))
			} else {
				p.plain.Write(file, []byte(text))
				written = append(written, file)
			}
			// Other tests may need a file that is gone, and a config may not apply to files that are named.
			if !project.IsGo() && (text == "" || !slices.Contains(affected, file)) {
				affected = nil
			}
		}
		p.plain.Commit(way, written...)
		run := p.plain.Test(harness.Request{Tests: affected, Explain: true})
		if affected != nil && !run.OK && len(run.Tests) == 0 && !project.IsGo() {
			run = p.plain.Test(harness.Request{}) // it is a failure to name only files without tests
		}
		if run.OK || !slices.Contains(rewritingWays, way) || len(run.Failures) > len(broken.Failures) {
			return run.OK
		}
		if splices = p.plans(run)[way]; splices == nil {
			break
		}
	}
	return false
}

// scope selects all the tests of the files or Go packages that have a failure. Cargo cannot select by file, and runs all.
func scope(run harness.Result) (tests []string) {
	if project.IsRust() {
		return nil
	}
	for _, unit := range run.With(harness.Failed) {
		if project.IsGo() {
			tests = append(tests, path.Join(path.Dir(unit), ".*"))
		} else {
			tests = append(tests, fileOf(unit))
		}
	}
	slices.Sort(tests)
	return slices.Compact(tests)
}

// judge gates the latest request. The receipts are those of the base, so that no request profits from an earlier one.
func (p *planter) judge(r *request) {
	p.publish()
	harness.Check(os.RemoveAll(filepath.Join(p.ours.Dir, ".revalidate")))
	p.ours.Output("cp", "-a", p.baseStore(), ".revalidate")
	r.Gate = gate(p.ours, p.base)
	if !r.caught() {
		r.Diff = p.ours.Output("git", "diff", "--irreversible-delete", p.base, "HEAD")
	}
	keep(record{Request: r}, r)
}
