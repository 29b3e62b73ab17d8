package main

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"revalidate/bench/harness"
)

func TestCommitsAreChosen(t *testing.T) {
	project.Checker = "pytest"
	const log = "\x00e d\n\ntests/test_a.py\n\x00d c x\n\nsrc/a.py\nsrc/page.html\ntests/data.txt\n\x00c b\n\ndocs/conf.py\nREADME\n\x00b a\n\nsrc/a.py\n\x00a \n\nsrc/a.py\n"
	var ids []string
	for _, c := range harness.Latest(harness.ParseLog(log), 3, project.TouchesCode) {
		ids = append(ids, c.Parent+c.ID)
	}
	if !slices.Equal(ids, []string{"ab", "cd", "de"}) {
		t.Errorf("the commits that touch code are %q", ids)
	}
	if fix := harness.Latest(harness.ParseLog(log), 1, changesCodeAndTests)[0]; fix.ID != "d" || !slices.Equal(code(fix), []string{"src/a.py", "src/page.html"}) {
		t.Errorf("the fix is %+v, with the code %q", fix, code(fix))
	}
	if harness.Catch(func() { harness.Latest(harness.ParseLog(log), 4, project.TouchesCode) }) == nil {
		t.Error("a history that is too short gives no error")
	}
}

func TestGeneratedProjectHasItsTestsAndIsRepeatable(t *testing.T) {
	files, tests := generate(230), 0
	for _, f := range files {
		tests += strings.Count(string(f.Data), "def test_")
	}
	if tests != 230 || !reflect.DeepEqual(files, generate(230)) {
		t.Errorf("got %d tests, or other files the second time", tests)
	}
}

func TestTheGateMayLeaveOnlyOldFailuresAlone(t *testing.T) {
	if gateAgrees("unaffected", harness.Failed, harness.Passed) || !gateAgrees("unaffected", harness.Failed, harness.Failed) || gateAgrees("failed", harness.Passed, harness.Passed) {
		t.Error("a wrong state is accepted, or a right one refused")
	}
}

func TestARunIsSummedUpByCheck(t *testing.T) {
	const run = `{"units": [{"check": "lint", "ran": true, "duration_ms": 500}, {"check": "lint", "ran": true, "duration_ms": 700}, {"check": "tests", "state": "failed"}]}`
	if got := whatRan([]byte(run)); got != "lint 2 in 1.2 s; tests fails 1; " {
		t.Errorf("got %q", got)
	}
}
