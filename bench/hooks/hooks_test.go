package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"revalidate/bench/harness"
	"revalidate/internal/scripttest"
)

func TestMain(m *testing.M) { scripttest.Main(m) }

// repository has three commits after its first: one that adds code and deletes a file, one without code,
// and a fix in two hunks with a new test.
func repository(t *testing.T) string {
	c := harness.Copy{Side: harness.Side{Dir: t.TempDir()}}
	c.Output("git", "init", "--quiet")
	commit := func(edits ...edit) {
		for _, e := range edits {
			e.apply(c.Dir)
		}
		commitEdits(&c, "change", edits)
	}
	file := func(name, content string) edit { return edit{file: name, mode: regular, content: content} }
	code := func(one, two int) edit {
		return file("p.go", fmt.Sprintf("package p\n\nfunc One() int { return %d }\n\n%sfunc Two() int { return %d }\n", one, strings.Repeat("// Far apart.\n", 8), two))
	}
	test := func(name string, want int) edit {
		return file(name+"_test.go", fmt.Sprintf("package p\n\nimport \"testing\"\n\nfunc Test%s(t *testing.T) {\n\tif %[1]s() != %d {\n\t\tt.Fatal(\"wrong %[1]s\")\n\t}\n}\n", name, want))
	}
	commit(file("go.mod", "module p\n\ngo 1.24\n"), code(1, 0), test("One", 1), file("TODO", "Two\n"))
	commit(edit{file: "TODO", mode: absent}, file("doc.go", "// Package p counts.\npackage p\n"))
	commit(file("README", "It counts.\n"))
	fix := code(1, 2)
	fix.content = "// Numbers.\n\n" + fix.content
	commit(fix, test("Two", 2))
	return c.Dir
}

func TestCommitsAndABugArePlayed(t *testing.T) {
	scripttest.Requires(t, "git", "sh")
	*pause, *eachTurns, project.Binary = 0, 1, scripttest.Binary
	project.Open(t.TempDir(), repository(t))
	commits := harness.Latest(project.History("HEAD"), 2, project.TouchesCode)
	p := newPlayer(chosenSides(), commits[0].Parent)
	p.play(commits)

	var got []string
	for _, turn := range p.turns[1:] {
		got = append(got, fmt.Sprintf("%s %s: %d edits, %d runs after them, blocked %t", turn.Kind, turn.Verdict, len(turn.editWalls()), len(turn.AfterEach), turn.Blocked))
	}
	want := []string{
		"commit passed: 2 edits, 2 runs after them, blocked false",
		"commit passed: 3 edits, 0 runs after them, blocked false",
		"bug failed: 2 edits, 0 runs after them, blocked true",
		"repair passed: 1 edits, 0 runs after them, blocked false",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
	if calls := p.turns[3].Calls; !strings.Contains(calls[len(calls)-1].Feedback, "TestTwo") {
		t.Errorf("the block does not name the failing test: %+v", calls)
	}
	if differing := p.agent.Output("git", "diff", "--name-only", commits[1].ID); differing != "revalidate.toml\n" {
		t.Errorf("the agent's copy differs from the last commit in %q", differing)
	}
}

func TestSummaryHasTheGoalsAndFindsAMissedBug(t *testing.T) {
	played := func(kind, commit string, verdict harness.Verdict, plain float64, calls ...call) *turn {
		result := &turn{Project: "p", Kind: kind, Commit: commit, Verdict: verdict, Plain: plain, Pause: 3}
		for _, c := range calls {
			result.add(c)
		}
		return result
	}
	quick, slow := call{Event: editEvent, Wall: 0.1, Notice: "for the user"}, call{Event: editEvent, Wall: 4.1, Feedback: strings.Repeat("x", 1200)}
	var out strings.Builder
	err := summarize(&out, []*turn{
		played(commitKind, "a", harness.Passed, 1, call{Event: stopEvent, Blocks: true}), // played again below
		played(commitKind, "a", harness.Passed, 3.8, slices.Repeat([]call{quick}, 19)...),
		played(commitKind, "b", harness.Passed, 1, slow),
		played(bugKind, "b", harness.Failed, 0, call{Event: stopEvent}),
	})
	if !errors.Is(err, harness.ErrWrongVerdict) {
		t.Errorf("a bug that was not blocked gives %v", err)
	}
	for _, want := range []string{
		"95% within 0.10 s, median 0.10 s, most 4.10 s, of 20", "sum 1.25x (6.0 s to 4.8 s), median 2.30x, 1 of 2 under 1x",
		"median 600 B, most 1200 B, 1 of 2 over 1 KB", "(goal: none) | 0 of 2", "(goal: all) | 0 of 1", "paused for 3 s",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("want %q in\n%s", want, &out)
		}
	}
}
