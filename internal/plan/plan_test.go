package plan

import (
	"strings"
	"testing"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/project"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace/workspacetest"
)

const sampleConfig = `
checks.build = {each = "*.c", run = "cc {file}"}
checks.test = {each = "*.c", run = "run {file}", needs = ["build:{file}"], tags = ["slow"]}
checks.deploy = {run = "true", manual = true}
checks.broken = {run = "true", inputs = ["missing"]}
commitments.a-works = {statement = "It works.", checks = ["test:a.c"]}
`

func TestSelection(t *testing.T) {
	ws := workspacetest.New(t, "revalidate.toml", sampleConfig, "a.c", "", "b.c", "")
	p, err := project.Load(ws)
	if err != nil {
		t.Fatal(err)
	}
	source := &snapshot.Source{Context: t.Context(), Project: p, Workspace: ws, Store: cache.Open(t.TempDir())}
	for _, c := range []struct {
		selection Selection
		gate      bool
		want      string
	}{
		{Selection{}, false, "build:a.c build:b.c test:a.c test:b.c; a-works"},
		{Selection{}, true, "build:a.c build:b.c deploy test:a.c test:b.c; a-works"},
		{Selection{Names: []string{"deploy"}}, false, "deploy; "},
		{Selection{Names: []string{"test:b*"}}, false, "build:b.c test:b.c; "},
		{Selection{Names: []string{"a-works"}}, false, "build:a.c test:a.c; a-works"},
		{Selection{Tags: []string{"slow"}}, false, "build:a.c build:b.c test:a.c test:b.c; a-works"},
		{Selection{Skip: []string{"slow"}}, false, "build:a.c build:b.c; "},
		{Selection{Skip: []string{"build"}}, false, "; a-works"},
		{Selection{Tags: []string{"slwo"}}, false, `no check has the tag "slwo"; nearest: slow`},
		{Selection{Names: []string{"tset"}}, false, `no check or commitment is named "tset"; nearest: test, broken, build`},
	} {
		planner, snap := &Planner{Mode: depgraph.Mode{Gate: c.gate}}, source.Take()
		plan, err := planner.Select(snap, c.selection)
		if err != nil {
			if err.Error() != c.want {
				t.Errorf("%+v: %v", c.selection, err)
			}
			continue
		}
		planner.UpdateAll(snap, plan)
		var runnable []string
		for check := range plan.All() {
			for u := range check.Runnable() {
				runnable = append(runnable, depgraph.Ref{Check: check.Name, Unit: u.Name}.String())
			}
		}
		if got := strings.Join(runnable, " ") + "; " + strings.Join(plan.Commitments, " "); got != c.want {
			t.Errorf("%+v: %q", c.selection, got)
		}
	}
}

func TestAReceiptFollowsPortableContent(t *testing.T) {
	ws, store := workspacetest.New(t, "revalidate.toml", `checks.c = {each = "*.{md,txt}", run = "cat {text}"}`, "moved.md", "same", "other.md", "other", "same.txt", "same"), cache.Open(t.TempDir())
	defer store.Close()
	p, err := project.Load(ws)
	if err != nil {
		t.Fatal(err)
	}
	snap := (&snapshot.Source{Context: t.Context(), Project: p, Workspace: ws, Store: store}).Take()
	content, _ := snap.Digest(depgraph.Input{Kind: depgraph.File, Name: "moved.md"})
	store.Save(cache.Batch{Receipts: []*depgraph.Receipt{{
		Check: "c", Unit: "old.md", Verdict: depgraph.Pass, Inputs: []depgraph.Observation{{Input: depgraph.Input{Kind: depgraph.File, Name: "old.md"}, Digest: content}},
	}}})
	planner := &Planner{}
	plan, _ := planner.Select(snap, Selection{})
	planner.UpdateAll(snap, plan)
	for name, want := range map[string]depgraph.State{"moved.md": depgraph.Passed, "other.md": depgraph.Stale, "same.txt": depgraph.Stale} {
		if got := plan.Checks["c"].Find(name).State(); got != want {
			t.Errorf("%s is %s", name, got)
		}
	}
}
