package inputs

import (
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/workspace"
)

// Addresses returns the addresses and globs that a check declares as the config writes them, and those that it excludes.
func Addresses(c *config.Check) (addresses, exclusions []string) {
	for _, address := range slices.Concat(c.Inputs, c.OptionalInputs, []string{c.Each}) {
		if glob, excluded := strings.CutPrefix(address, "!"); excluded {
			exclusions = append(exclusions, glob)
		} else if address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses, exclusions
}

// MayRead reports whether a check declares an input that a glob of another's outputs may match.
func MayRead(view *workspace.View, c *config.Check, output string) bool {
	addresses, exclusions := Addresses(c)
	return slices.ContainsFunc(addresses, func(address string) bool {
		glob, _, _ := strings.Cut(depgraph.ForAnyUnit(address), "#")
		if strings.HasSuffix(glob, "/") {
			glob += "**"
		}
		if !workspace.Overlap(glob, output) {
			return false
		}
		if !strings.ContainsAny(glob, "*?") {
			return true
		}
		sample := strings.ReplaceAll(output, "*", "x")
		excluded := slices.ContainsFunc(exclusions, func(glob string) bool { return workspace.Covers(depgraph.ForAnyUnit(glob))(sample) })
		return !excluded && view.GlobCanFind(glob, sample)
	})
}

// OwnOutputs returns a test of whether a match of a check's `each` is among the
// outputs of the check, and so is no unit. listed are all the matches.
func OwnOutputs(c *config.Check, listed []depgraph.Unit) func(rel string) bool {
	if c.Each == "" || len(c.Outputs) == 0 {
		return func(string) bool { return false }
	}
	files := map[string]bool{}
	var globs []func(string) bool
	for _, output := range c.Outputs {
		if !depgraph.IsTemplate(output) {
			globs = append(globs, workspace.Covers(output))
			continue
		}
		for _, u := range listed {
			if name := strings.TrimPrefix(u.Fill(output), "./"); name != u.Subject.Name {
				files[name] = true
			}
		}
	}
	return func(rel string) bool {
		return files[rel] || slices.ContainsFunc(globs, func(covers func(string) bool) bool { return covers(rel) })
	}
}
