package harness

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"revalidate/internal/scripttest"
)

func copyOf(t *testing.T, checker string, files fstest.MapFS) *Copy {
	t.Helper()
	p := &Project{Checkout: t.TempDir(), Checker: checker, scratch: t.TempDir(), Timeout: 2 * time.Second}
	Check(os.CopyFS(p.Checkout, files))
	return p.NewCopy("side")
}

// report takes names and states in turn.
func report(ok bool, units ...string) Report {
	r := Report{OK: ok, Units: map[string]Unit{}}
	for pair := range slices.Chunk(units, 2) {
		r.Units[pair[0]] = Unit{Unit: pair[0], State: pair[1]}
	}
	return r
}

// The real go test is the oracle here, and revalidate's part is played by a report that is wrong on purpose.
func TestWrongVerdictsAreDetected(t *testing.T) {
	c := copyOf(t, "go-test", fstest.MapFS{"go.mod": {Data: []byte("module p\n")}, "p_test.go": {Data: []byte(`package p

import ("os"; "testing"; "time")

func TestGood(t *testing.T)   {}
func TestFlaky(t *testing.T)  { if os.Mkdir("once", 0o777) == nil { t.Fail() } }
func TestBad(t *testing.T)    { t.Run("sub", func(t *testing.T) { t.Fail() }) }
func TestPanic(t *testing.T)  { panic("boom") }
func TestHidden(t *testing.T) { t.Fail() }
func TestFine(t *testing.T)   {}
func TestHang(t *testing.T)   { time.Sleep(time.Hour) }
`)}})
	ours := report(false, "TestGood", "failed", "TestFlaky", "passed", "TestBad", "passed", "TestPanic", "failed", "TestHidden", "passed", "TestFine", "passed", "TestHang", "stale")
	j := NewJudge(c, nil)
	j.Ours, j.Passing = func(...string) Report { return ours }, slices.Sorted(maps.Keys(ours.Units))
	got := j.Compare(j.Plain())
	want := Comparison{Failed: 4, Tests: 7, Unfinished: 1, Missed: []string{"TestBad", "TestHidden"}, Reused: 2, Alarms: []string{"TestGood"}, Flaky: []string{"TestFlaky"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if err := SummarizeTrials(io.Discard, []Trial{{Comparison: got}}); !errors.Is(err, ErrWrongVerdict) {
		t.Errorf("the summary gives %v", err)
	}
	if hang := j.Plain("TestHang"); hang.Tests["TestHang"] != Failed {
		t.Errorf("a hang gives %+v", hang)
	}
}

func TestVerdictsOfUnittest(t *testing.T) {
	scripttest.Requires(t, "python3")
	c := copyOf(t, "unittest", fstest.MapFS{"test_broken.py": {Data: []byte("1 / 0\n")}, "test_a.py": {Data: []byte(`import unittest
class A(unittest.TestCase):
    def test_good(self): pass
    def test_bad(self):
        for n in (0, 1):
            with self.subTest(n): self.assertTrue(n)
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise KeyError
    def test_hidden(self): pass
`)}})
	c.Timeout = time.Minute
	got := c.Test(Request{})
	want := map[string]Verdict{"test_a.py::A::test_good": Passed, "test_a.py::A::test_bad": Failed, "test_a.py::B::test_hidden": Failed}
	if !maps.Equal(got.Tests, want) || !slices.Equal(got.Broken, []string{"test_broken.py"}) {
		t.Errorf("got %+v", got)
	}
}

func TestDifferences(t *testing.T) {
	type tests = map[string]Verdict
	for _, c := range []struct {
		name           string
		plain          Result
		ours           Report
		missed, alarms string
	}{
		{"a collection error fails the file's tests", Result{Broken: []string{"a.py"}}, report(false, "a.py::x", "passed", "ab.py::x", "passed"), "a.py::x", ""},
		{"a build error fails one package's tests", Result{Broken: []string{"a/(build)"}}, report(false, "a/TestX", "passed", "a/b/TestX", "passed"), "a/TestX", ""},
		{"a failing file stands for its tests", Result{Tests: tests{"a.py::x": Failed, "b.py::x": Failed}}, report(false, "a.py", "failed"), "b.py::x", ""},
		{"a passing test must be passed", Result{OK: true, Tests: tests{"x": Passed, "y": Skipped, "z": Passed}}, report(false, "x", "error", "y", "passed"), "", "x z"},
		{"a failure without a test", Result{Tests: tests{"x": Passed}}, report(true, "x", "passed"), wholeRun, ""},
		{"a failure of ours without a test", Result{OK: true, Tests: tests{"x": Passed}}, report(false, "x", "passed", "(build)", "failed"), "", wholeRun},
	} {
		if missed, alarms := Differences(c.plain, c.ours); strings.Join(missed, " ") != c.missed || strings.Join(alarms, " ") != c.alarms {
			t.Errorf("%s: missed %q, alarms %q", c.name, missed, alarms)
		}
	}
}

func TestOnlyNewFailuresAreBreaking(t *testing.T) {
	j := Judge{Passing: []string{"a.py::x"}, Failing: []string{"old"}}
	with := func(test string) Result { return Result{Tests: map[string]Verdict{"a.py::x": Passed, test: Failed}} }
	if j.Breaks(with("old")) || !j.Breaks(with("added")) || !j.Breaks(Result{Broken: []string{"a.py"}}) || j.Breaks(Result{OK: true}) {
		t.Error("an old failure or a removed test counts, or a new failure or a collection error does not")
	}
}

func TestReadingReports(t *testing.T) {
	r := Result{Tests: map[string]Verdict{}}
	r.readPython("passed a.py::x[1 2]\nfailed a.py::y\npassed a.py::y\nbroken b.py\n")
	r.readJest("/p", []byte(`{"testResults": [{"name": "/p/a.ts", "status": "failed"}, {"name": "/p/a.ts", "status": "passed"},
		{"name": "/p/b.ts", "status": "passed", "assertionResults": [{"status": "passed"}]}, {"name": "/p/c.ts", "status": "passed"}]}`))
	r.readMocha("/p", []byte(`{"failures": [{"file": "/p/d.js"}, {}], "passes": [{"file": "/p/d.js"}, {"file": "/p/e.js"}], "pending": [{"file": "/p/e.js"}]}`))
	want := map[string]Verdict{"d.js": Failed, "e.js": Passed, "a.py::x[1 2]": Passed, "a.py::y": Failed, "a.ts": Failed, "b.ts": Passed, "c.ts": Skipped}
	if !maps.Equal(r.Tests, want) || !slices.Equal(r.Broken, []string{"b.py"}) {
		t.Errorf("got %+v", r)
	}
}

func TestStepsAreSummed(t *testing.T) {
	step := func(name string, plain, ours float64) Step {
		return Step{Name: name, Since: "before", Reused: []string{Plain}, Sides: map[string]Result{Plain: {Cost: Cost{plain, plain}}, Ours: {Cost: Cost{ours, ours}}}}
	}
	var out strings.Builder
	err := SummarizeSteps(&out, []Step{step("a", 1, 99), step("a", 10, 1), step("b", 4, 2), step("c", 1, 2)})
	if want := "| ours to plain (earlier run) | 0.33x | 0.50x | 2.00x (c) |"; err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

func TestCopiesLeaveOutCachesAndAreDatedBack(t *testing.T) {
	c := copyOf(t, "pytest", fstest.MapFS{"a/file": {}, "a/__pycache__/x": {}, ".revalidate/db": {}, configName: {}, "link": {Data: []byte("a/file"), Mode: fs.ModeSymlink}})
	date := func() time.Time { return Must(os.Stat(filepath.Join(c.Dir, "link"))).ModTime() }
	copied := date()
	c.Write("a/file", nil)
	if files := c.Files(); !slices.Equal(files, []string{"a/file"}) || time.Since(date()) < time.Hour || date().Sub(copied) < time.Second {
		t.Errorf("the copy has %q, dated %v and after a write %v", files, copied, date())
	}
}

func TestParseStat(t *testing.T) {
	if got := parseStat("7 (a) b) S 3 0 0 0 0 0 0 0 0 0 100 50 25 25 20 0"); got != (process{7, 3, 2}) {
		t.Errorf("got %+v", got)
	}
}
