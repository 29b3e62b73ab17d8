package engine

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// counter passes its one unit and counts how often it was asked to.
type counter struct{ revision, runs int }

func (c *counter) open(checkers.Spec) (checkers.Checker, error) { return c, nil }

func (c *counter) Revision() int { return c.revision }

func (*counter) Units(context.Context, checkers.Workspace) ([]depgraph.Unit, error) {
	return []depgraph.Unit{{}}, nil
}

func (*counter) Batches(units []depgraph.Unit) [][]depgraph.Unit { return [][]depgraph.Unit{units} }

func (c *counter) Run(_ context.Context, _ checkers.Host, units []depgraph.Unit) []checkers.Result {
	c.runs++
	return []checkers.Result{{Units: units, Verdict: depgraph.Pass}}
}

func TestANewRevisionRunsAgain(t *testing.T) {
	c, root := &counter{}, t.TempDir()
	builtins["counter"] = c.open
	defer delete(builtins, "counter")
	t.Setenv("REVALIDATE_CACHE", t.TempDir())
	if err := os.WriteFile(filepath.Join(root, "revalidate.toml"), []byte("[checks.count]\nuse = 'counter'\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range []counter{{revision: 1, runs: 1}, {revision: 1, runs: 1}, {revision: 2, runs: 2}, {revision: 2, runs: 2}} {
		c.revision = want.revision
		e, err := Open(root)
		if err != nil {
			t.Fatal(err)
		}
		_, err = e.Run(t.Context(), Options{})
		if notices := e.Close(); err != nil || len(notices) > 0 || *c != want {
			t.Fatalf("got %+v, want %+v; error %v, notices %q", *c, want, err, notices)
		}
	}
}
