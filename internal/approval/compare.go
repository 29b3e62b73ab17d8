package approval

import (
	"fmt"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/inputs"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
)

// Compare returns how the terms have changed since earlier ones. Given the commit that
// those are from, it also finds the files that are newly ignored.
func Compare(ws *workspace.Workspace, c *config.Config, before *depgraph.Terms, base *snapshot.Base) (depgraph.TermChanges, error) {
	// The files to compare are those that were protected before.
	var protect []string
	if i := slices.IndexFunc(before.Terms, isSetting("protect")); i >= 0 {
		protect = before.Terms[i].Keys["protect"]
	}
	after, err := termsProtecting(ws, c, protect)
	if err != nil {
		return depgraph.TermChanges{}, err
	}
	if base != nil {
		after.Terms = append(after.Terms, newlyIgnored(ws.View(), base)...)
	}
	return depgraph.CompareTerms(before, after), nil
}

// CompareWithBase returns how the terms have changed since a base. How hooks run is no evidence, and is left out.
func CompareWithBase(ws *workspace.Workspace, c *config.Config, base *snapshot.Base) (depgraph.TermChanges, error) {
	before, err := TermsAt(base)
	if err != nil {
		return depgraph.TermChanges{}, fmt.Errorf("at the base: %w", err)
	}
	before.Terms = slices.DeleteFunc(before.Terms, isSetting("hooks"))
	if base.MovedFrom() == "" {
		return Compare(ws, c, before, base)
	}
	// The checks cannot be compared, so the config as a whole needs an approval.
	protectingConfig := (&config.Config{Protect: []string{config.FileName}}).Settings()[0]
	before.Terms = append(slices.DeleteFunc(before.Terms, isSetting("protect")), protectingConfig)
	changes, err := Compare(ws, c, before, base)
	changes.Unapproved = slices.DeleteFunc(changes.Unapproved, func(w depgraph.Weakening) bool { return w.Kind == depgraph.OfSetting })
	return changes, err
}

func isSetting(name string) func(depgraph.Term) bool {
	return func(t depgraph.Term) bool { return t.Kind == depgraph.OfSetting && t.Name == name }
}

func ignoredTerm(rel string) depgraph.Term {
	return depgraph.Term{Subject: depgraph.Subject{Kind: depgraph.OfIgnored, Name: validUTF8(rel)}, File: rel}
}

// newlyIgnored returns a term for each committed file that a glob of the base's config would match, were it not ignored now.
func newlyIgnored(view *workspace.View, base *snapshot.Base) (terms []depgraph.Term) {
	globs, then := slices.Clone(base.Config.Protect), base.Commit.View
	for _, c := range base.Config.Checks {
		addresses, _ := inputs.Addresses(c)
		globs = append(globs, addresses...)
	}
	for _, rel := range base.Commit.TrackedButIgnored() {
		if was, _ := then.Digest(depgraph.Input{Kind: depgraph.File, Name: rel}); !was.Absent() && then.Ignored(rel, false) {
			continue
		}
		if slices.ContainsFunc(globs, func(address string) bool {
			in := view.Resolve(depgraph.ForAnyUnit(address))
			return in.Kind == depgraph.Glob && workspace.Covers(in.Name)(rel) && !view.GlobCanFind(in.Name, rel)
		}) {
			terms = append(terms, ignoredTerm(rel))
		}
	}
	return terms
}
