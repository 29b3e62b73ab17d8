package engine

import (
	"iter"
	"slices"

	"revalidate/depgraph"
)

// Dossier is a result with the evidence behind it.
type Dossier struct {
	*Result
	// Groups are lists of addresses. Each unit of the result rests on some, as RestsOn says by position.
	Groups  [][]string
	RestsOn [][]int
	// Logs has the end of each unit's output, as far as there was room.
	Logs [][]byte
	// About has each commitment's addresses, and Evidence the positions of its units.
	About    [][]string
	Evidence [][]int
}

// A dossier holds this much of a pass's log, and of all logs together.
const (
	dossierLog  = 2 << 10
	dossierLogs = 8 << 20
)

// Dossier gathers the evidence behind the snapshot.
func (s *Snapshot) Dossier() *Dossier {
	d, w := &Dossier{Result: s.Result}, s.world
	groups, room := map[any]int{}, dossierLogs
	group := func(key any, inputs iter.Seq[depgraph.Input]) int {
		if _, known := groups[key]; !known {
			groups[key], d.Groups = len(d.Groups), append(d.Groups, w.addresses(inputs))
		}
		return groups[key]
	}
	for i := range s.Units {
		r := &s.Units[i]
		t := w.byName[r.Check]
		own, _ := t.declareUnit(w.view, t.find(r.Unit).Unit) // the rest of its entries still count
		rests := []int{group(t, func(yield func(depgraph.Input) bool) { t.declareCheck(w.view).all(yield) }), group(r, own.all)}
		var log []byte
		if last := w.receiptOf(*r); last != nil {
			rests = append(rests, group(last, inputsOf(last.Inputs)))
			for _, m := range last.Shared {
				rests = append(rests, group(m.Digest, inputsOf(m.Observations)))
			}
		}
		if r.Trouble != nil {
			log = r.Log
		} else if r.Receipt != nil && room > 0 {
			log, _ = w.outputOf(r.Receipt) // the verdict stands without it
			log = slices.Clone(log[max(0, len(log)-dossierLog):])
		}
		d.RestsOn, d.Logs, room = append(d.RestsOn, slices.DeleteFunc(rests, func(g int) bool { return len(d.Groups[g]) == 0 })), append(d.Logs, log), room-len(log)
	}
	for _, r := range s.Commitments {
		c := w.config.Commitment(r.Name)
		var evidence []int
		for i, u := range s.Units {
			if backs(c.Checks, u.Check, u.Unit) {
				evidence = append(evidence, i)
			}
		}
		d.About, d.Evidence = append(d.About, w.addresses(slices.Values(w.subjects(c)))), append(d.Evidence, evidence)
	}
	return d
}

// addresses returns the files and regions that exist among some inputs and their members.
func (w *world) addresses(inputs iter.Seq[depgraph.Input]) (all []string) {
	for in := range inputs {
		switch in.Kind {
		case depgraph.Glob, depgraph.Facts:
			all = append(all, w.addresses(inputsOf(w.Members(in)))...)
		case depgraph.File, depgraph.Region, depgraph.Symbol:
			if digest, err := w.Digest(in); (err != nil || !digest.Absent()) && !w.view.Ignored(in.Name, false) {
				all = append(all, in.Address())
			}
		default:
		}
	}
	return all
}
