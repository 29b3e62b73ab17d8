package workspace

import (
	"revalidate/depgraph"
	"revalidate/internal/stamp"
)

// Matches returns the files or regions that an input names and that exist. Links to folders are not among them.
func (v *View) Matches(in depgraph.Input) ([]depgraph.Input, error) {
	if matches, ok := v.askMatches(in); ok {
		return matches, nil
	}
	if in.Kind != depgraph.Glob || in.Selector != "" {
		s, err := v.Survey(in)
		matches := make([]depgraph.Input, 0, len(s.Readings))
		for _, r := range s.Readings {
			if !r.Digest.Absent() {
				matches = append(matches, r.Input)
			}
		}
		return matches, err
	}
	found, err := v.glob(in)
	matches := make([]depgraph.Input, 0, countMatches(found))
	for _, m := range found {
		for _, e := range m.entries {
			if rel := Join(m.dir, e.name); e.kind != stamp.Link || !v.leadsToFolder(rel) {
				matches = append(matches, depgraph.Input{Kind: depgraph.File, Name: rel})
			}
		}
	}
	return matches, err
}
