package engine_test

import (
	"context"
	"flag"
	"testing"
	"time"

	"revalidate/internal/daemon"
	"revalidate/internal/engine"
)

var daemonEdits = flag.Int("oracle.daemon-edits", 2*editsPerWorkspace, "how many edits the oracle makes with a daemon")

// TestOracleWithDaemon is TestOracle with a daemon behind the incremental runs, and none behind
// those from an empty store. It runs in this process, since only a program of the same build is answered.
func TestOracleWithDaemon(t *testing.T) {
	requireTracing(t)
	queries := 0
	o := oracle{onWorkspace: func(t *testing.T, root string) {
		ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
		ended := make(chan error, 1)
		e := must(engine.OpenStore(requestIn(root)))
		d := daemon.Daemon{Workspace: e.Workspace, Store: e.Store}
		go func() { ended <- d.Serve(ctx, time.Hour) }()
		t.Cleanup(func() {
			s, err := d.Status()
			if queries += s.Queries; s.Queries == 0 {
				t.Errorf("the daemon was not asked: %+v, %v", s, err)
			}
			stop()
			check(<-ended)
		})
		for len(ended) == 0 && !must(d.Status()).Running {
			time.Sleep(time.Millisecond)
		}
	}}
	if err := o.run(t, *oracleSeed, *daemonEdits); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d edits from seed %d, %d queries: %v", *daemonEdits, *oracleSeed, queries, o.tally)
}
