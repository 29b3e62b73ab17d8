package snapshot

import (
	"errors"
	"testing"
	"time"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/project"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/workspacetest"
)

// nextCommand returns the source of a new command on the same workspace and store.
func nextCommand(t *testing.T, ws *workspace.Workspace, store *cache.Store) *Source {
	p, err := project.Load(ws)
	if err != nil {
		t.Fatal(err)
	}
	return &Source{Context: t.Context(), Project: p, Workspace: ws, Store: store, Journal: cache.NewJournal(store), Now: time.Now}
}

func TestCachedValues(t *testing.T) {
	ws, store := workspacetest.New(t, "revalidate.toml", "", "go.mod", "1"), cache.Open(t.TempDir())
	defer store.Close()
	for _, step := range []struct {
		what, content, meanwhile string
		fails, computes          bool
	}{
		{what: "at first", content: "1", computes: true},
		{what: "again", content: "1"},
		{what: "with an error", content: "2", fails: true, computes: true},
		{what: "with an edit meanwhile", content: "2", meanwhile: "2", computes: true},
		{what: "after those", content: "2", computes: true},
		{what: "with the edit undone", content: "1"},
	} {
		workspacetest.Write(t, ws, "go.mod", step.content)
		source, computed := nextCommand(t, ws, store), false
		value, err := source.Take().Memos().Cached("name", []depgraph.Input{{Kind: depgraph.File, Name: "go.mod"}}, func() ([]byte, error) {
			if computed = true; step.meanwhile != "" {
				workspacetest.Write(t, ws, "go.mod", step.meanwhile)
			}
			return []byte(step.content), map[bool]error{true: errors.New("failed")}[step.fails]
		})
		if source.Journal.Flush(); computed != step.computes || string(value) != step.content || (err != nil) != step.fails {
			t.Errorf("%s: %q, %v, computed %v", step.what, value, err, computed)
		}
	}
	if summary, err := store.Inspect(); summary.Receipts != 0 || err != nil {
		t.Errorf("memos count as %d receipts: %v", summary.Receipts, err)
	}
}

func TestSavedValues(t *testing.T) {
	ws, store := workspacetest.New(t, "revalidate.toml", ""), cache.Open(t.TempDir())
	defer store.Close()
	source := nextCommand(t, ws, store)
	source.Take().Memos().Save("tests", []byte("old"))
	source.Take().Memos().Save("tests", []byte("new"))
	if !source.TakeRelist() || source.TakeRelist() {
		t.Error("saving must ask once for the units to be listed again")
	}
	source.Journal.Flush()
	if memos := nextCommand(t, ws, store).Take().Memos(); string(memos.Load("tests")) != "new" || memos.Load("other") != nil {
		t.Errorf("loaded %q", memos.Load("tests"))
	}
}

func TestOnlyTodaysToolsAreRun(t *testing.T) {
	source := nextCommand(t, workspacetest.New(t, "revalidate.toml", "checks.c = {run = 'true', tools = ['cc -v']}"), cache.Open(t.TempDir()))
	runs := map[string]int{}
	source.Tool = func(_ *Snapshot, command, _ string) (depgraph.Digest, error) {
		runs[command]++
		return depgraph.SumFields(command), nil
	}
	s := source.Take()
	for _, c := range []struct {
		command, check string
		absent         bool
	}{{"cc -v", "c", false}, {"cc -v", "c", false}, {"rm x", "c", true}, {"cc -v", "gone", true}} {
		if d, err := s.Digest(depgraph.Input{Kind: depgraph.Tool, Name: c.command, Qualifier: depgraph.DeclaredBy{Check: c.check}}); d.Absent() != c.absent || err != nil {
			t.Errorf("%s of %s: %v, %v", c.command, c.check, d, err)
		}
	}
	if len(runs) != 1 || runs["cc -v"] != 1 {
		t.Errorf("ran %v", runs)
	}
}
