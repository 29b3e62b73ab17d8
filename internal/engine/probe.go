package engine

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// A probe is a command of "tools". Its answer is kept as a receipt like any
// other, under a name that no check can have, and rests on the whole
// environment and on all that it read, in the workspace or not.
const (
	probeCheck   = ":tools"
	probeTimeout = time.Minute
)

// probes holds the answers of this session.
type probes struct {
	mu      sync.Mutex
	answers map[string]*answer
}

type answer struct {
	mu      sync.Mutex
	receipt *depgraph.Receipt
	// unseen says that the probe's reads were not seen, so that the answer lasts only until a check has run.
	unseen bool
	digest depgraph.Digest
	err    error
}

func (p *probes) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, a := range p.answers {
		if a.mu.Lock(); a.unseen {
			delete(p.answers, name)
		}
		a.mu.Unlock()
	}
}

func (p *probes) answer(name string) *answer {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.answers == nil {
		p.answers = map[string]*answer{}
	}
	if p.answers[name] == nil {
		p.answers[name] = &answer{}
	}
	return p.answers[name]
}

// identify returns the digest of what a tool's command prints.
func (w *world) identify(command, dir string) (depgraph.Digest, error) {
	name := dir + "\x00" + command
	a := w.probes.answer(name)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unseen {
		return a.digest, a.err
	}
	if a.receipt == nil || !w.judge.Holds(a.receipt) {
		a.receipt = w.judge.Decide(w.store.Load(probeCheck, name).History(name), depgraph.Policy{}).Receipt
	}
	if a.receipt == nil {
		a.receipt, a.digest, a.err = w.probe(name, command, dir)
		a.unseen = a.receipt == nil
		return a.digest, a.err
	}
	return a.receipt.Log, nil
}

// probe runs a tool's command. It returns a receipt if it can vouch for what the command read.
func (w *world) probe(name, command, dir string) (*depgraph.Receipt, depgraph.Digest, error) {
	a := &attempt{world: w, start: w.startTime(0)}
	result, err := w.execute(w.ctx, probeTimeout, dir, trace.Command{Args: []string{"sh", "-c", command}, Watch: &trace.Watch{Root: w.Root()}})
	if err == nil && result.ExitCode != 0 {
		line, _, _ := bytes.Cut(bytes.TrimSpace(result.Output), []byte("\n"))
		err = fmt.Errorf("exit %d: %.200s", result.ExitCode, line)
	}
	if err != nil {
		return nil, depgraph.Digest{}, fmt.Errorf("the tool command `%s` failed: %w", command, err)
	}
	// The log is the output's digest, so that the output itself is not stored.
	log := fmt.Appendf(nil, "%x", sha256.Sum256(result.Output))
	r := &depgraph.Receipt{Check: probeCheck, Unit: name, Verdict: depgraph.Pass, Log: depgraph.Sum(log), Time: time.Now()}

	after := w.now()
	found := interpret(after.view, result.Accesses, func(string) bool { return false }, true)
	p := &process{blind: result.Incomplete}
	witness := &witness{attempt: a, after: after, traces: map[*process]*reads{p: found}}
	var t testimony
	witness.discovered(&t, workspace.Environment())
	for _, read := range slices.Concat(found.inputs, found.programs) {
		if read.Kind == depgraph.Listing {
			witness.listed(&t, found, read.Input, read.access)
		} else {
			witness.traced(&t, read.Input, read.access)
		}
	}
	if p.blind != "" || len(t.moved)+len(t.flaws) > 0 {
		return nil, r.Log, nil
	}
	r.Shared = []*depgraph.Manifest{depgraph.NewManifest(t.observations)}
	r.SetID()
	w.journal.add(func(b *cache.Batch) { b.Receipts, b.Logs = append(b.Receipts, r), append(b.Logs, log) })
	return r, r.Log, nil
}
