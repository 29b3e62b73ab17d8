package hook

import (
	"revalidate/depgraph"
	"revalidate/internal/workspace"
)

// inventory is the digest of each file of a workspace at one moment.
type inventory map[string]depgraph.Digest

// takeInventory lists the whole workspace, as far as it can be read.
func takeInventory(ws *workspace.Workspace) inventory {
	expansion, _ := ws.View().Expand(depgraph.WholeWorkspace()) // what is left out counts as added or removed
	files := make(inventory, len(expansion.Parts))
	for _, r := range expansion.Parts {
		files[r.Input.Name] = r.Digest
	}
	return files
}

// fingerprint returns a digest of the whole workspace. One that cannot be read has the absent digest.
func fingerprint(ws *workspace.Workspace) depgraph.Digest {
	digest, err := ws.View().Digest(depgraph.WholeWorkspace())
	if err != nil {
		return depgraph.Digest{}
	}
	return digest
}

// since lists the files that are not as they were, in no order.
func (now inventory) since(before inventory) (changes []depgraph.Change) {
	for rel, digest := range now {
		if was, existed := before[rel]; !existed {
			changes = append(changes, depgraph.Change{Path: rel, Kind: depgraph.Added})
		} else if was != digest {
			changes = append(changes, depgraph.Change{Path: rel, Kind: depgraph.Changed})
		}
	}
	for rel := range before {
		if _, exists := now[rel]; !exists {
			changes = append(changes, depgraph.Change{Path: rel, Kind: depgraph.Removed})
		}
	}
	return changes
}
