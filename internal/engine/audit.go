package engine

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"revalidate/depgraph"
)

// Audit is what came of running units again whose receipts held.
type Audit struct {
	// Holding counts the units that could have been picked.
	Holding     int
	Units       []AuditedUnit
	Interrupted bool
}

// AuditedUnit compares a unit's new run with its receipt.
type AuditedUnit struct {
	UnitResult
	Was *depgraph.Receipt
	// Undeclared are the files that it read beyond its declared inputs.
	// Unrecorded are those among them that its receipt did not rest on either.
	Undeclared, Unrecorded []string
}

// Differs reports whether the new run failed to give the receipt's verdict.
func (u *AuditedUnit) Differs() bool { return u.Receipt == nil || u.Receipt.Verdict != u.Was.Verdict }

// OK reports whether every receipt proved right.
func (a *Audit) OK() bool {
	return !a.Interrupted && !slices.ContainsFunc(a.Units, func(u AuditedUnit) bool { return u.Differs() || len(u.Unrecorded) > 0 })
}

// auditLog collects the undeclared reads of units. A nil one collects nothing.
type auditLog struct {
	mu    sync.Mutex
	reads map[string][]string
}

func (l *auditLog) add(t *checkRun, unit string, files []string) {
	if l != nil && t.declaresInputs() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.reads[fullName(t.Name, unit)] = files
	}
}

// Audit reruns the selected units whose receipts hold, or a random sample of
// them. The new verdicts are recorded, so a wrong pass does not outlive its audit.
func (e *Engine) Audit(ctx context.Context, o Options, sample int) (*Audit, error) {
	began := time.Now()
	s, w, err := e.begin(ctx, o)
	if err != nil {
		return nil, err
	}
	defer s.end()
	type pick struct {
		check *checkRun
		name  string
		was   *depgraph.Receipt
	}
	var picks []pick
	for _, t := range s.chosen {
		for i := range t.units {
			if u := &t.units[i]; !t.idle && !u.Auxiliary && t.selected.has(u.Name) && (u.state() == depgraph.Passed || u.state() == depgraph.Failed) {
				picks = append(picks, pick{t, u.Name, u.decision.Receipt})
			}
		}
		t.selected, t.confined = wanted{exact: map[string]bool{}}, true
	}
	audit := &Audit{Holding: len(picks)}
	if sample > 0 && sample < len(picks) {
		rand.Shuffle(len(picks), func(i, j int) { picks[i], picks[j] = picks[j], picks[i] })
		picks = picks[:sample]
	}
	for _, p := range picks {
		p.check.selected.exact[p.name] = true
	}
	s.Force, s.audit = true, &auditLog{reads: map[string][]string{}}
	s.assessAll(w)
	w = s.settle(w, began)

	for _, p := range picks {
		u := AuditedUnit{UnitResult: UnitResult{Check: p.check.Name, Unit: p.name, State: depgraph.Stale}, Was: p.was}
		if now := p.check.find(p.name); now != nil {
			u.UnitResult = w.unitResult(p.check, now)
		}
		if !u.Ran && u.State == depgraph.Blocked {
			continue // what it needs has proved wrong, and is reported
		}
		u.Undeclared = s.audit.reads[u.Name()]
		u.Unrecorded = slices.Clone(u.Undeclared)
		for o := range p.was.Observations() {
			u.Unrecorded = slices.DeleteFunc(u.Unrecorded, func(name string) bool { return name == o.Input.String() })
		}
		// A traced unit reads its own caches on a warm run only, and its new receipt has them.
		if p.check.Trace && len(p.was.Widened) == 0 {
			u.Unrecorded = nil
		}
		audit.Units = append(audit.Units, u)
	}
	slices.SortFunc(audit.Units, func(a, b AuditedUnit) int { return cmp.Or(cmp.Compare(a.Check, b.Check), cmp.Compare(a.Unit, b.Unit)) })
	audit.Interrupted = s.interrupted()
	return audit, nil
}
