package main

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"revalidate/bench/relay"
)

// payload is on every command's standard input, for the hook.
const payload = `{"session_id": "bench", "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}`

// uses measures the hook, `affected` and the shared cache by themselves.
func (b *bench) uses() {
	t := b.newTree(1000, false)
	defer t.remove()
	t.commit()
	t.warm(b.revalidate())
	t.compareHook("100,000 files, hook with nothing to do")
	t.compareAffected()
	if *server != "" {
		t.compareRemote()
	}
}

func (t *tree) compareHook(name string) {
	hook := tool{"revalidate", []string{t.binary, "hook", "claude"}}
	t.warm(hook)
	t.compare(name, t, 3**runs, 0, nil, hook, tool{"`run`", t.revalidate().args})
}

func (t *tree) compareAffected() {
	t.edit()
	affected := tool{"revalidate", []string{t.binary, "affected", "--base", "HEAD"}}
	t.warm(affected, gitStatus)
	if out, _ := t.exec(t.root, affected.args...); t.err == nil && !strings.Contains(out, "1 region, 1 unit") {
		t.check(fmt.Errorf("affected printed:\n%s", out))
	}
	t.compare("100,000 files, `affected` for one file", t, *runs, 0, nil, affected, gitStatus)
	t.warm(t.revalidate())
}

// compareRemote answers every check from the shared cache, beside a `status` that only hashes the inputs.
func (t *tree) compareRemote() {
	instance := "REVALIDATE_REMOTE_INSTANCE=" + rand.Text()
	t.exec(t.root, "env", instance, "REVALIDATE_REMOTE=grpc://"+*server, t.binary, "run", "--remote-write")
	for _, delay := range []time.Duration{0, 20 * time.Millisecond} {
		r, err := relay.Start(*server, delay)
		if t.check(err); err != nil {
			return
		}
		const fresh = `rm -rf .revalidate; "$@"`
		t.compare(fmt.Sprintf("100,000 files, empty store, shared cache, %s added", delay), t, slowRuns, 0, nil,
			tool{"revalidate", []string{"sh", "-c", fresh, "sh", "env", instance, "REVALIDATE_REMOTE=grpc://" + r.Address(), t.binary, "run"}},
			tool{"hashing", []string{"sh", "-c", fresh + "; test $? = 1", "sh", t.binary, "status"}})
		r.Close()
	}
}
