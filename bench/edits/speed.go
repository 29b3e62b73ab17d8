package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"revalidate/bench/harness"
)

// speed times both sides. Each has a build cache of its own, and both start from the same one, which
// holds the dependencies and not the project. Edits are drawn from all code, covered or not.
func (b *bench) speed() {
	cache := func(name string) string { return filepath.Join(b.scratch, name+"-cache") }
	primed := harness.Must(filepath.Abs(cmp.Or(b.primed, cache("primer"))))
	primer := b.newSide("primer", primed)
	b.language.prime(primer)
	edits := b.language.edits(primer, false)
	harness.Check(errors.Join(os.MkdirAll(primed, 0o777), os.CopyFS(cache("plain"), os.DirFS(primed)), os.CopyFS(cache("ours"), os.DirFS(primed))))
	b.begin(cache("plain"), cache("ours"))
	b.noOp()
	peer, hasPeer := b.language.(peerRunner)
	if hasPeer = hasPeer && b.peer; hasPeer {
		peer.runAffected(b.plain, nil, b.timeout)
	}
	b.eachEdit(edits, func(r record) bool {
		plain, ours := b.runBoth(&r, true)
		if plain.broken {
			return false
		}
		r.Failed, r.Disagree = len(withVerdict(plain.tests, failed)), plain.ok != ours.OK
		if hasPeer {
			picked := peer.runAffected(b.plain, r.Edit, b.timeout)
			r.Peer, r.PeerRan = picked.cost, len(withVerdict(picked.tests, passed))+len(withVerdict(picked.tests, failed))
		}
		b.save(r)
		return true
	})
}

// noOp times a run after no edit, and has strace list the programs that another such run starts.
func (b *bench) noOp() {
	r := record{Step: stepNoOp}
	if _, err := exec.LookPath("strace"); err == nil {
		log := filepath.Join(b.scratch, "strace.log")
		b.ours.Output("strace", "-f", "-qq", "-e", "trace=execve,execveat", "-o", log, b.binary, "run")
		if r.Started = programs(string(harness.Must(os.ReadFile(log)))); len(r.Started) == 0 {
			harness.Failf("strace did not even see %s start", b.binary)
		}
	}
	b.runBoth(&r, true)
	b.save(r)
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
