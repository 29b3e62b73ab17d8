package runner

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
)

func TestUpwards(t *testing.T) {
	for dir, want := range map[string][]string{"": {"x"}, "a/b": {"a/b/x", "a/x", "x"}} {
		if got := Upwards(dir, "x"); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", dir, got, want)
		}
	}
}

func TestEqualInputsShareASet(t *testing.T) {
	var sets Sets
	first, second := sets.One(Inputs(depgraph.File, "a/1", "a/2")), sets.One(Inputs(depgraph.File, "a/2", "a/1"))
	if first != second || sets.One(Inputs(depgraph.File, "a/1")) == first || sets.One(Inputs(depgraph.Stat, "a/1", "a/2")) == first {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestScratchFolder(t *testing.T) {
	plugin := Plugin{Files: fstest.MapFS{"plugin/a.js": {Data: []byte("code")}}, Folder: "x/y"}
	scratch, remove, err := plugin.Unpack(map[string][]byte{"1.jsonl": []byte("1\n2\n{\n3\n"), "2.jsonl": []byte("4"), "other": []byte("5")})
	if code, _ := os.ReadFile(filepath.Join(scratch, "x/y/a.js")); err != nil || string(code) != "code" {
		t.Errorf("unpacked %q, %v", code, err)
	}
	if got := Records[int](scratch); !reflect.DeepEqual(got, [][]int{{1, 2}, {4}}) {
		t.Errorf("got the records %v", got)
	}
	remove()
	if _, err := os.Stat(scratch); err == nil {
		t.Error("the folder was not removed")
	}
}

func TestOutcome(t *testing.T) {
	for word, want := range map[string]depgraph.Verdict{"passed": depgraph.Pass, "failed": depgraph.Fail, "skipped": depgraph.Skip, "unfinished": 0, "": 0} {
		if r := (Outcome{Verdict: word, Seconds: 1.5}).Result(depgraph.Unit{}); r.Verdict != want || r.Duration != 1500*time.Millisecond {
			t.Errorf("%q: got %+v", word, r)
		}
	}
}

func TestFailure(t *testing.T) {
	for want, p := range map[string]*checkers.Process{
		"jest was ended by SIGKILL":              {Signal: "SIGKILL"},
		"jest exited with 1: Traceback: | Error": {ExitCode: 1, Output: []byte("Traceback:\n  File \"a.py\", line 1\n    import b\nError\n")},
		"jest exited with 2: 2 | 3 | 4 | 5 | 6":  {ExitCode: 2, Output: []byte("1\n2\n\n3\n    at f (a.js:1)\n4\n5\n6\n")},
	} {
		if got := Failure("jest", p).Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
