package daemon_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/daemon"
	"revalidate/internal/workspace"
)

var rounds = flag.Int("daemon.rounds", 300, "how many times to write and then ask the daemon")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns the daemon of the workspace at root, whose views ask that daemon if it runs.
func open(t *testing.T, root string) daemon.Daemon {
	store := cache.Open(filepath.Join(root, workspace.StoreName))
	ws, err := workspace.Open(root, store.Dir(), os.Environ(), func() string { return "" })
	must(t, err)
	ws.UseDaemon(store.DaemonDir(ws.Root()))
	return daemon.Daemon{Workspace: ws, Store: store}
}

// serve runs a daemon in this process, since only a program of the same build is answered.
func serve(t *testing.T, root string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	d := open(t, root)
	go func() { ended <- d.Serve(ctx, time.Hour) }()
	stop = sync.OnceFunc(func() {
		cancel()
		must(t, <-ended)
	})
	t.Cleanup(stop)
	for len(ended) == 0 {
		if s, _ := d.Status(); s.Running {
			return stop
		}
		time.Sleep(time.Millisecond)
	}
	t.Fatal("the daemon ended")
	return nil
}

// edit changes what "src/**" matches, in one of the ways that programs do, and returns a file that it touched.
func edit(t *testing.T, rng *rand.Rand, root string, round int) (rel string) {
	rel = fmt.Sprintf("src/%d/%d/%d", rng.IntN(2), rng.IntN(2), rng.IntN(3))
	abs, text := filepath.Join(root, rel), fmt.Appendf(nil, "%08d", round)
	dir, spare := filepath.Dir(abs), filepath.Join(root, "spare")
	must(t, os.MkdirAll(dir, 0o777))
	info, err := os.Stat(abs)
	switch way := rng.IntN(40); {
	case way == 0:
		must(t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o777), os.WriteFile(abs, text, 0o666)))
	case way == 1:
		must(t, errors.Join(os.MkdirAll(spare, 0o777), os.Rename(dir, spare+"2"), os.Rename(spare, dir), os.Rename(spare+"2", spare), os.WriteFile(abs, text, 0o666)))
	case way < 10:
		must(t, errors.Join(os.WriteFile(abs+"~", text, 0o666), os.Rename(abs+"~", abs)))
	case way < 15 && err == nil:
		must(t, os.Remove(abs))
	case way < 25 && err == nil:
		must(t, errors.Join(os.WriteFile(abs, text, 0o666), os.Chtimes(abs, info.ModTime(), info.ModTime())))
	default:
		must(t, os.WriteFile(abs, text, 0o666))
	}
	return rel
}

// TestWriteThenQuery queries the daemon as soon as a write has returned, and compares its answer with the disk.
func TestWriteThenQuery(t *testing.T) {
	root := t.TempDir()
	serve(t, root)
	rng := rand.New(rand.NewPCG(1, 0))
	for round, answered := 0, 0; answered < *rounds; round++ {
		if round > 2**rounds {
			t.Fatalf("the daemon answered in %d of %d rounds", answered, round)
		}
		client := open(t, root)
		local, err := workspace.Open(root, client.Store.Dir(), os.Environ(), func() string { return "" })
		must(t, err)
		remote := client.Workspace.View()

		rel := edit(t, rng, root, round)
		dir, _ := workspace.Split(rel)
		inputs := []depgraph.Input{{Kind: depgraph.Glob, Name: "src/**"}, {Kind: depgraph.File, Name: rel}, {Kind: depgraph.Listing, Name: dir}}
		remote.Prefetch(func(add func(depgraph.Observation)) {
			for _, in := range inputs {
				add(depgraph.Observation{Input: in})
			}
		})
		if remote.HasDaemon() { // on a busy machine it may have been too slow
			answered++
		}
		for _, in := range inputs {
			got, gotErr := remote.Digest(in)
			want, wantErr := local.View().Digest(in)
			if must(t, errors.Join(gotErr, wantErr)); got != want {
				t.Fatalf("round %d: after a change to %s, the daemon's digest of %s is stale", round, rel, in)
			}
		}
	}
	t.Logf("%d answers, none stale", *rounds)
}

// After a quick run, the rest is assessed again only if a check wrote where something was looked at.
func TestDaemonKnowsWhichFoldersItListed(t *testing.T) {
	root := t.TempDir()
	must(t, os.Mkdir(filepath.Join(root, "src"), 0o777))
	stop := serve(t, root)
	var view *workspace.View
	for view == nil || !view.HasDaemon() { // on a busy machine it may have been too slow
		client := open(t, root)
		view = client.Workspace.View()
		view.Prefetch(func(add func(depgraph.Observation)) {
			add(depgraph.Observation{Input: depgraph.Input{Kind: depgraph.Glob, Name: "src/*"}})
		})
	}
	if _, looked := view.After([]string{"logs/run"}); looked {
		t.Error("a write to a folder that nothing looked at counts")
	}
	if _, looked := view.After([]string{"logs/run", "src/new"}); !looked {
		t.Error("a write within a glob that the daemon answered for does not count")
	}
	stop()
	serve(t, root)
	if _, looked := view.After([]string{"src/new"}); !looked {
		t.Error("a new daemon was trusted about the folders that the earlier one listed")
	}
}
