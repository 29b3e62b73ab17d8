package checkers

import (
	"strings"

	"revalidate/depgraph"
)

// Each returns a unit for each file, region or, after a final slash, folder that
// a check's `each` matches. A unit depends on its match. No match is an error.
func Each(w Workspace, glob string) ([]depgraph.Unit, error) {
	var units []depgraph.Unit
	var in depgraph.Input
	if pattern, folders := strings.CutSuffix(glob, "/"); folders && !strings.Contains(pattern, "#") {
		in = depgraph.Input{Kind: depgraph.Listing, Name: pattern}
		dirs, err := w.Files().Folders(pattern)
		if err != nil {
			return nil, err
		}
		for _, dir := range dirs {
			units = append(units, depgraph.Unit{
				Name:    dir,
				Subject: depgraph.Input{Kind: depgraph.Listing, Name: dir},
				Inputs:  []depgraph.Input{{Kind: depgraph.Glob, Name: depgraph.Escape(dir) + "/**"}},
			})
		}
	} else {
		in = w.Files().Resolve(glob)
		matches, err := w.Files().Matches(in)
		if err != nil {
			return nil, err
		}
		units = UnitsOf(matches)
	}
	if len(units) == 0 {
		return nil, &depgraph.MissingError{Input: glob, Message: w.Files().Missing(in)}
	}
	return units, nil
}

// UnitsOf returns a unit for each file or region, which depends on it.
func UnitsOf(subjects []depgraph.Input) []depgraph.Unit {
	units := make([]depgraph.Unit, len(subjects))
	for i, in := range subjects {
		units[i] = depgraph.Unit{Name: in.Address(), Subject: in, Inputs: subjects[i : i+1 : i+1]}
	}
	return units
}
