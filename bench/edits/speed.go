package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// speed times both sides. Each has a build cache of its own, and both start from the same one, which
// holds the dependencies and not the project. Edits are drawn from all code, covered or not.
func (b *bench) speed(ctx context.Context) error {
	cache := func(name string) string { return filepath.Join(b.scratch, name+"-cache") }
	primed, err := filepath.Abs(cmp.Or(b.primed, cache("primer")))
	if err != nil {
		return err
	}
	primer, err := b.newSide("primer", primed)
	if err != nil {
		return err
	}
	if err := b.language.prime(ctx, primer); err != nil {
		return err
	}
	edits, err := b.language.edits(ctx, primer, false)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(primed, 0o777), os.CopyFS(cache("plain"), os.DirFS(primed)), os.CopyFS(cache("ours"), os.DirFS(primed))); err != nil {
		return err
	}
	if err := b.begin(ctx, cache("plain"), cache("ours")); err != nil {
		return err
	}
	if err := b.noOp(ctx); err != nil {
		return err
	}
	peer, hasPeer := b.language.(peerRunner)
	if hasPeer = hasPeer && b.peer; hasPeer {
		if _, err := peer.runAffected(ctx, b.plain, nil, b.timeout); err != nil {
			return err
		}
	}
	return b.eachEdit(ctx, edits, func(r record) (bool, error) {
		plain, ours, err := b.runBoth(ctx, &r, true)
		if err != nil || plain.broken {
			return false, err
		}
		r.Failed, r.Disagree = len(withVerdict(plain.tests, failed)), plain.ok != ours.OK
		if hasPeer {
			picked, err := peer.runAffected(ctx, b.plain, r.Edit, b.timeout)
			if err != nil {
				return false, err
			}
			r.Peer, r.PeerRan = picked.cost, len(withVerdict(picked.tests, passed))+len(withVerdict(picked.tests, failed))
		}
		return true, b.save(r)
	})
}

// noOp times a run after no edit, and has strace list the programs that another such run starts.
func (b *bench) noOp(ctx context.Context) error {
	r := record{Step: stepNoOp}
	if _, err := exec.LookPath("strace"); err == nil {
		log := filepath.Join(b.scratch, "strace.log")
		if _, err := b.ours.output(ctx, "strace", "-f", "-qq", "-e", "trace=execve,execveat", "-o", log, b.binary, "run"); err != nil {
			return err
		}
		text, err := os.ReadFile(log)
		if err != nil {
			return err
		}
		if r.Started = programs(string(text)); len(r.Started) == 0 {
			return fmt.Errorf("strace did not even see %s start", b.binary)
		}
	}
	if _, _, err := b.runBoth(ctx, &r, true); err != nil {
		return err
	}
	return b.save(r)
}

// programs returns the names of the programs in a log of strace.
func programs(log string) (names []string) {
	for line := range strings.Lines(log) {
		if call, rest, ok := strings.Cut(line, `"`); ok && strings.Contains(call, "execve") {
			file, _, _ := strings.Cut(rest, `"`)
			names = append(names, filepath.Base(file))
		}
	}
	return names
}
