package record

import (
	"errors"

	"revalidate/depgraph"
	"revalidate/internal/inputs"
	"revalidate/internal/snapshot"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// baseline is declared inputs as they stood before a run.
type baseline struct {
	inputs.Declared
	expansions []workspace.Expansion // one for each input
	flaws      []depgraph.Reason
	// newest is the latest change time among them.
	newest stamp.Time
	// files holds those that are declared, whole or by a region.
	files map[string]*workspace.Stamped
}

func newBaseline(snap *snapshot.Snapshot, declared inputs.Declared) *baseline {
	b := &baseline{Declared: declared, files: map[string]*workspace.Stamped{}}
	for _, in := range declared.Inputs {
		s, err := snap.Expand(in.Input)
		if reason, flawed := in.Flaw(snap.Files(), s.Digest, err); errors.Is(err, workspace.ErrChangedDuringRead) {
			b.flaws = append(b.flaws, depgraph.Reason{Kind: depgraph.Moved, Input: in.String()})
		} else if flawed {
			b.flaws = append(b.flaws, reason)
		}
		b.expansions = append(b.expansions, s)
		for i, r := range s.Parts {
			b.newest = max(b.newest, r.Changed)
			if r.Input.Kind == depgraph.File || r.Input.Kind == depgraph.Region {
				b.files[r.Input.Name] = &s.Parts[i]
			}
		}
	}
	return b
}
