package engine

import (
	"revalidate/depgraph"
)

// Inventory is the digest of each file of a workspace at one moment.
type Inventory map[string]depgraph.Digest

// Fingerprint returns a digest of the whole workspace. One that cannot be read has the absent digest.
func (e *Engine) Fingerprint() depgraph.Digest {
	digest, err := e.ws.View().Digest(depgraph.WholeWorkspace())
	if err != nil {
		return depgraph.Digest{}
	}
	return digest
}

// Inventory lists the whole workspace.
func (e *Engine) Inventory() (Inventory, error) {
	survey, err := e.ws.View().Survey(depgraph.WholeWorkspace())
	files := make(Inventory, len(survey.Readings))
	for _, r := range survey.Readings {
		files[r.Input.Name] = r.Digest
	}
	return files, err
}

// Since lists the files that are not as they were, in no order.
func (now Inventory) Since(before Inventory) []Change {
	var changes []Change
	for rel, digest := range now {
		if was, existed := before[rel]; !existed {
			changes = append(changes, Change{Path: rel, Kind: depgraph.Added})
		} else if was != digest {
			changes = append(changes, Change{Path: rel, Kind: depgraph.Changed})
		}
	}
	for rel := range before {
		if _, exists := now[rel]; !exists {
			changes = append(changes, Change{Path: rel, Kind: depgraph.Removed})
		}
	}
	return changes
}
