package main

import (
	"errors"
	"go/parser"
	"go/token"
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

	"revalidate/bench/harness"
)

const sample = `package p

const Limit = 3

const (
	A = iota
	B
)

var names = []string{"a"}

type T struct {
	N int ` + "`json:\"n\"`" + `
	M int
}

func (t *T) Add(n int) int {
	if n > Limit {
		return 0
	}
	t.N += n
	return t.N
}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEditsParseDifferAndUndo(t *testing.T) {
	edits := goEdits("p.go", sample, coveredBlocks("mode: set\np/p.go:17.28,18.15 1 1\np/p.go:18.15,20.3 1 0\n")["p/p.go"])
	dir := t.TempDir()
	file := filepath.Join(dir, "p.go")
	must(t, os.WriteFile(file, []byte(sample), 0o666))
	seen, kinds := map[string]bool{sample: true}, map[string]bool{}
	for _, e := range edits {
		undo := e.apply(dir)
		text, err := os.ReadFile(file)
		must(t, err)
		if _, err := parser.ParseFile(token.NewFileSet(), file, text, 0); err != nil || seen[string(text)] {
			t.Errorf("%v: seen before: %v, error: %v", e, seen[string(text)], err)
		}
		if e.Class == classBody && e.Covered != (e.Line <= 18) {
			t.Errorf("%v: covered is %v", e, e.Covered)
		}
		seen[string(text)], kinds[e.Kind] = true, true
		undo()
	}
	want := "added field,added function,added method,comment,condition,constant,dropped statement,harmless statement," +
		"initialiser,literal,operator,renamed method,return value,struct tag,swapped constants,swapped fields"
	if got := strings.Join(slices.Sorted(maps.Keys(kinds)), ","); got != want {
		t.Errorf("kinds are %s", got)
	}

	mix := parseMix(safetyMix)
	if first := order(edits, mix, 1); len(first) != len(edits) || !slices.Equal(first, order(edits, mix, 1)) || slices.Equal(first, order(edits, mix, 2)) {
		t.Errorf("the seed does not decide an order of all %d edits: %v", len(edits), first)
	}
}

// The real go test is the oracle here, and revalidate's part is played by reports that are wrong on purpose.
func TestWrongVerdictsAreDetected(t *testing.T) {
	s := harness.Side{Dir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(s.Dir, "go.mod"), []byte("module p\n"), 0o666))
	must(t, os.WriteFile(filepath.Join(s.Dir, "p_test.go"), []byte(`package p

import ("os"; "testing"; "time")

func TestGood(t *testing.T)   {}
func TestFlaky(t *testing.T)  { if os.Mkdir("once", 0o777) == nil { t.Fail() } }
func TestBad(t *testing.T)    { t.Run("sub", func(t *testing.T) { t.Fail() }) }
func TestPanic(t *testing.T)  { panic("boom") }
func TestHidden(t *testing.T) { t.Fail() }
func TestFine(t *testing.T)   {}
func TestHang(t *testing.T)   { time.Sleep(time.Hour) }
`), 0o666))
	g := &golang{}
	ours := ourRun{Units: []harness.Unit{
		{Unit: "TestGood", State: "failed", Ran: true}, {Unit: "TestFlaky", State: "passed", Ran: false}, {Unit: "TestBad", State: "passed", Ran: false}, {Unit: "TestPanic", State: "failed", Ran: true},
		{Unit: "TestHidden", State: "passed", Ran: true}, {Unit: "TestFine", State: "passed", Ran: false}, {Unit: "TestHang", State: "stale", Ran: false},
	}}
	j := comparer{
		plain: func(tests ...string) plainRun {
			return g.test(s, request{timeout: 2 * time.Second, tests: tests})
		},
		retry: func() ourRun { return ours },
	}
	for _, u := range ours.Units {
		j.tests = append(j.tests, u.Unit)
	}
	got := j.compare(j.plain(), ours)
	want := comparison{
		Failed: 3, Hidden: 3, Unfinished: 1, Alarms: []string{"TestGood"}, Flaky: []string{"TestFlaky"},
		Misses: []miss{{"TestBad", true, true}, {"TestHidden", false, true}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if err := summarize(io.Discard, []record{{Edit: &edit{}, comparison: got}}); !errors.Is(err, harness.ErrWrongVerdict) {
		t.Errorf("the summary gives %v", err)
	}
	if hang := j.plain("TestHang"); hang.tests["TestHang"] != failed {
		t.Errorf("a hang gives %+v", hang)
	}
}

func TestSpeedUps(t *testing.T) {
	if got, want := speedUps([]float64{10, 4, 1}, []float64{1, 2, 2}), "2.00x | 3.00x | 0.50x"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPrograms(t *testing.T) {
	log := "1 execve(\"/bin/revalidate\", [\"x\"], 0x1) = 0\n1 --- SIGURG {} ---\n2 execve(\"/go/bin/go\", [\"go\"] <unfinished ...>\n2 <... execve resumed>) = 0\n"
	if got := programs(log); !slices.Equal(got, []string{"revalidate", "go"}) {
		t.Errorf("got %q", got)
	}
}

func TestPytestVerdicts(t *testing.T) {
	output := "a.py::test_x[1 2] PASSED [ 25%]\na.py::test_y PASSED [ 50%]\na.py::test_y ERROR [ 50%]\ngolden.txt:: FAILED [100%]\n"
	want := map[string]verdict{"a.py::test_x[1 2]": passed, "a.py::test_y": failed, "golden.txt::": failed}
	if got := pytestVerdicts(output); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCopyProject(t *testing.T) {
	from, to := t.TempDir(), filepath.Join(t.TempDir(), "copy")
	must(t, os.CopyFS(from, fstest.MapFS{"a/file": {}, "a/.git": {}, ".revalidate/db": {}, configName: {}}))
	must(t, os.Symlink("a/file", filepath.Join(from, "link")))
	copyProject(to, from)
	names, err := fs.Glob(os.DirFS(to), "*")
	must(t, err)
	target, err := os.Readlink(filepath.Join(to, "link"))
	must(t, err)
	info, err := os.Stat(filepath.Join(to, "a/file"))
	must(t, err)
	if !slices.Equal(names, []string{"a", "link"}) || exists(to, "a/.git") || target != "a/file" || time.Since(info.ModTime()) < time.Hour {
		t.Errorf("the copy has %q, a link to %s, and a file of %v", names, target, info.ModTime())
	}
}
