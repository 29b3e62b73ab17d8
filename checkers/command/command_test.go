package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"revalidate/checkers"
	"revalidate/depgraph"
)

func unitsOf(files ...string) (units []depgraph.Unit) {
	for _, file := range files {
		units = append(units, depgraph.Unit{Name: file, Subject: depgraph.Input{Kind: depgraph.File, Name: file}})
	}
	return units
}

func describe(batches [][]depgraph.Unit) string {
	var text strings.Builder
	for _, batch := range batches {
		for _, u := range batch {
			text.WriteString(u.Name)
		}
		text.WriteString(";")
	}
	return text.String()
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		process checkers.Process
		want    depgraph.Verdict
		err     string
	}{
		{checkers.Process{}, depgraph.Pass, "<nil>"},
		{checkers.Process{ExitCode: 2}, depgraph.Fail, "<nil>"},
		{checkers.Process{ExitCode: 127}, 0, "exit 127: a command was not found"},
		{checkers.Process{ExitCode: 137}, 0, "exit 137: a command was ended by signal 9"},
		{checkers.Process{Signal: "SIGKILL"}, 0, "ended by SIGKILL"},
	} {
		if got, err := verdict(&c.process); got != c.want || fmt.Sprint(err) != c.err {
			t.Errorf("%+v: got %v, %v", c.process, got, err)
		}
	}
}

func TestOnlyFilesMakesBatches(t *testing.T) {
	for run, want := range map[string]string{"lint {file}": "a;b;c;", "lint {files}": "abc;"} {
		c, err := New(checkers.Spec{Run: run})
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(c.Batches(unitsOf("a", "b", "c"))); got != want {
			t.Errorf("%s: got %s, want %s", run, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	for named, want := range map[string]string{"": "a;bbc;", "b": "bb;ac;", "a c": "a;c;bb;", "z": "a;bbc;"} {
		batch := checkers.Result{Units: unitsOf("a", "b", "b", "c")}
		for file := range strings.FieldsSeq(named) {
			batch.Findings = append(batch.Findings, depgraph.Finding{File: file})
		}
		if got := describe(split(batch)); got != want {
			t.Errorf("findings in %q: got %s, want %s", named, got, want)
		}
	}
}

func TestNamesAreRelativeAndNeverOptions(t *testing.T) {
	values, files := names("web", unitsOf("web/-a.js", "web/-a.js", "lib/b.js"))
	if want := map[string]string{"file": "./-a.js", "dir": ".", "address": "web/-a.js"}; !maps.Equal(values, want) {
		t.Errorf("got %v, want %v", values, want)
	}
	if want := []string{"./-a.js", "../lib/b.js"}; !slices.Equal(files, want) {
		t.Errorf("got %v, want %v", files, want)
	}
}

func TestFindingInAnExcerpt(t *testing.T) {
	for _, c := range []struct {
		firstLine     int
		printed, file string
		line          int
	}{{10, "/t/text.txt", "a.md", 12}, {10, "<stdin>", "a.md", 12}, {0, "-", "a.md", 0}, {10, "b.md", "b.md", 3}} {
		e := excerpts{folder: "/t", text: "/t/text.txt", subject: depgraph.Input{Name: "a.md"}, firstLine: c.firstLine}
		if got, ok := e.place(depgraph.Finding{File: c.printed, Line: 3}); got.File != c.file || got.Line != c.line || ok != (c.file == "a.md") {
			t.Errorf("%+v: got %+v, %v", c, got, ok)
		}
	}
}
