package watch_test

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

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/watch"
	"revalidate/internal/workspace"
)

var rounds = flag.Int("daemon.rounds", 300, "how many times to write and then ask the daemon")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve runs a daemon in this process, since only a program of the same build is answered.
func serve(t *testing.T, root string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- watch.Serve(ctx, root, time.Hour) }()
	stop = sync.OnceFunc(func() {
		cancel()
		must(t, <-ended)
	})
	t.Cleanup(stop)
	for len(ended) == 0 {
		if s, _ := watch.DaemonStatus(root); s.Running {
			return stop
		}
		time.Sleep(time.Millisecond)
	}
	t.Fatal("the daemon ended")
	return nil
}

// edit changes what "src/**" matches, in one of the ways that programs do, and returns a file that it touched.
func edit(t *testing.T, dice *rand.Rand, root string, round int) (rel string) {
	rel = fmt.Sprintf("src/%d/%d/%d", dice.IntN(2), dice.IntN(2), dice.IntN(3))
	abs, text := filepath.Join(root, rel), fmt.Appendf(nil, "%08d", round)
	dir, spare := filepath.Dir(abs), filepath.Join(root, "spare")
	must(t, os.MkdirAll(dir, 0o777))
	info, err := os.Stat(abs)
	switch way := dice.IntN(40); {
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

// TestWriteThenAsk asks the moment that a write has returned, and compares with a fresh look at the disk.
func TestWriteThenAsk(t *testing.T) {
	t.Setenv("REVALIDATE_CACHE", "")
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, "revalidate.toml"), nil, 0o666))
	serve(t, root)
	dice := rand.New(rand.NewPCG(1, 0))
	for round, answered := 0, 0; answered < *rounds; round++ {
		if round > 2**rounds {
			t.Fatalf("the daemon answered in %d of %d rounds", answered, round)
		}
		client, err := engine.OpenStore(root)
		must(t, err)
		local, err := workspace.Open(root, client.Store().Dir(), func() string { return "" })
		must(t, err)
		told := client.Workspace().View()

		rel := edit(t, dice, root, round)
		dir, _ := workspace.Split(rel)
		inputs := []depgraph.Input{{Kind: depgraph.Glob, Name: "src/**"}, {Kind: depgraph.File, Name: rel}, {Kind: depgraph.Listing, Name: dir}}
		told.Prefetch(func(add func(depgraph.Observation)) {
			for _, in := range inputs {
				add(depgraph.Observation{Input: in})
			}
		})
		if told.HasDaemon() { // on a busy machine it may have been too slow
			answered++
		}
		for _, in := range inputs {
			got, gotErr := told.Digest(in)
			want, wantErr := local.View().Digest(in)
			if must(t, errors.Join(gotErr, wantErr)); got != want {
				t.Fatalf("round %d: after a change to %s, the daemon's digest of %s is stale", round, rel, in)
			}
		}
	}
	t.Logf("%d answers, none stale", *rounds)
}

// After a quick run, the rest is assessed again only if a check wrote where something was looked at.
func TestDaemonKnowsWhereItLooked(t *testing.T) {
	t.Setenv("REVALIDATE_CACHE", "")
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, "revalidate.toml"), nil, 0o666))
	must(t, os.Mkdir(filepath.Join(root, "src"), 0o777))
	stop := serve(t, root)
	var view *workspace.View
	for view == nil || !view.HasDaemon() { // on a busy machine it may have been too slow
		client, err := engine.OpenStore(root)
		must(t, err)
		view = client.Workspace().View()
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
		t.Error("a new daemon speaks for the one that answered")
	}
}
