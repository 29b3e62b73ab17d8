package engine

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
	"revalidate/internal/parallel"
	"revalidate/internal/workspace"
)

// Terms returns what the workspace holds itself to now. It runs nothing.
func (e *Engine) Terms() (*depgraph.Terms, error) { return e.terms(e.config.Protect) }

// Amendments returns what became of earlier terms. With the commit that they are from, it also finds the files that are newly ignored.
func (e *Engine) Amendments(before *depgraph.Terms, base *Base) (depgraph.Amendments, error) {
	if before.Version != depgraph.TermsVersion {
		return depgraph.Amendments{}, fmt.Errorf("the earlier terms are of version %d, and this revalidate reads version %d", before.Version, depgraph.TermsVersion)
	}
	after, err := e.terms(protectIn(before))
	if err != nil {
		return depgraph.Amendments{}, err
	}
	if base != nil {
		after.Terms = append(after.Terms, e.newlyHidden(base)...)
	}
	return depgraph.Amended(before, after), nil
}

// AmendmentsSince returns what became of the terms at a base. How hooks run is no evidence, and is left out.
func (e *Engine) AmendmentsSince(base *Base) (depgraph.Amendments, error) {
	before, err := base.Terms()
	if err != nil {
		return depgraph.Amendments{}, fmt.Errorf("at the base: %w", err)
	}
	before.Terms = slices.DeleteFunc(before.Terms, func(t depgraph.Term) bool { return t.Kind == depgraph.OfSetting && t.Name == "hooks" })
	if base.MovedFrom() != "" { // the checks cannot be compared, so the config as a whole needs an approval
		before.Terms = append(slices.DeleteFunc(before.Terms, func(t depgraph.Term) bool { return t.Name == "protect" }), (&config.Config{Protect: []string{config.FileName}}).Settings()[0])
		a, err := e.Amendments(before, base)
		a.Unapproved = slices.DeleteFunc(a.Unapproved, func(w depgraph.Weakening) bool { return w.Kind == depgraph.OfSetting })
		return a, err
	}
	return e.Amendments(before, base)
}

func hiddenTerm(rel string) depgraph.Term {
	return depgraph.Term{Subject: depgraph.Subject{Kind: depgraph.OfIgnored, Name: storable(rel)}, File: rel}
}

// newlyHidden returns a term for each committed file that a glob of the base's config would have, were it not ignored now.
func (e *Engine) newlyHidden(base *Base) (terms []depgraph.Term) {
	view := e.ws.View()
	for _, rel := range base.at.TrackedButIgnored() {
		if was, _ := base.View.Digest(depgraph.Input{Kind: depgraph.File, Name: rel}); !was.Absent() && base.View.Ignored(rel, false) {
			continue
		}
		globs := slices.Clone(base.Config.Protect)
		for _, c := range base.Config.Checks {
			addresses, _ := (&check{Check: c}).addresses()
			globs = append(globs, addresses...)
		}
		if slices.ContainsFunc(globs, func(address string) bool {
			in := view.Resolve(anyUnit(address))
			return in.Kind == depgraph.Glob && workspace.Covers(in.Name)(rel) && !view.Reaches(in.Name, rel)
		}) {
			terms = append(terms, hiddenTerm(rel))
		}
	}
	return terms
}

func protectIn(terms *depgraph.Terms) []string {
	for _, t := range terms.Terms {
		if t.Kind == depgraph.OfSetting && t.Name == "protect" {
			return t.Keys["protect"]
		}
	}
	return nil
}

func (e *Engine) terms(protect []string) (*depgraph.Terms, error) {
	decisions, err := e.decisions()
	if err != nil {
		return nil, err
	}
	return termsOf(e.ws.View(), e.config, protect, decisions)
}

func (e *Engine) decisions() (*approvals.File, error) {
	f, err := approvals.Load(e.ws.Root())
	if wrong, ok := errors.AsType[*approvals.Error](err); ok {
		return nil, &workspace.FileError{File: approvals.FileName, Line: wrong.Line, Message: wrong.Message + "\n" + wrong.Hint}
	}
	return f, err
}

func termsOf(view *workspace.View, c *config.Config, protect []string, decisions *approvals.File) (*depgraph.Terms, error) {
	w := &world{view: view}
	files, err := w.protected(protect)
	if err != nil {
		return nil, err
	}
	terms := slices.Concat(files, c.Settings())
	for _, check := range c.Checks {
		terms = append(terms, check.Term())
	}
	for _, commitment := range c.Commitments {
		statement, _ := w.statement(commitment) // a source that cannot be read says nothing, which is a rewording too
		terms = append(terms, commitment.Term(storable(statement.Text)))
	}
	return &depgraph.Terms{Version: depgraph.TermsVersion, Terms: terms, Approvals: decisions.Approvals, Waivers: decisions.Waivers}, nil
}

// storable keeps apart texts that JSON, which holds only Unicode, would run together.
func storable(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strconv.Quote(text)
}

// protected returns a term for each file and region that the entries match.
func (w *world) protected(entries []string) ([]depgraph.Term, error) {
	var matches []depgraph.Input
	for _, entry := range entries {
		if strings.HasPrefix(entry, "!") {
			continue
		}
		found, err := w.protectedBy(w.view.Resolve(entry))
		if err != nil {
			return nil, fmt.Errorf("cannot read what protect names as %s: %w", entry, err)
		}
		matches = append(matches, found...)
	}
	unprotected := excludedBy(entries)
	matches = slices.DeleteFunc(matches, func(in depgraph.Input) bool { return unprotected(in.Name) })
	slices.SortFunc(matches, func(a, b depgraph.Input) int { return cmp.Compare(a.Address(), b.Address()) })
	return w.fileTerms(slices.Compact(matches))
}

// excludedBy returns a test of whether protect's exclusions take a file out. The
// record of approvals is always out, as no line in it could approve its own arrival.
func excludedBy(entries []string) func(rel string) bool {
	var exclusions []func(string) bool
	for _, entry := range entries {
		if glob, excluded := strings.CutPrefix(entry, "!"); excluded {
			exclusions = append(exclusions, workspace.Covers(glob))
		}
	}
	return func(rel string) bool {
		return rel == approvals.FileName || slices.ContainsFunc(exclusions, func(covers func(string) bool) bool { return covers(rel) })
	}
}

// protectedBy returns the matches of one entry. A file whose regions cannot be made out is protected whole.
func (w *world) protectedBy(in depgraph.Input) ([]depgraph.Input, error) {
	whole := depgraph.Input{Kind: depgraph.File, Name: in.Name}
	if in.Kind == depgraph.Glob {
		whole.Kind = depgraph.Glob
	}
	files, err := w.view.Survey(whole) // unlike Matches, this has links to folders
	if err != nil {
		return nil, err
	}
	var matches []depgraph.Input
	for _, file := range files.Readings {
		if file.Digest.Absent() {
			continue
		}
		found := []depgraph.Input{file.Input}
		if in.Selector != "" {
			if regions, err := w.view.Matches(depgraph.Input{Kind: depgraph.Glob, Name: workspace.Escape(file.Input.Name), Selector: in.Selector}); err == nil {
				found = regions
			}
		}
		matches = append(matches, found...)
	}
	return matches, nil
}

func (w *world) fileTerms(inputs []depgraph.Input) ([]depgraph.Term, error) {
	terms, errs := make([]depgraph.Term, len(inputs)), make([]error, len(inputs))
	parallel.Each(len(inputs), 16, func(i int) { terms[i], errs[i] = w.fileTerm(inputs[i]) })
	return terms, cmp.Or(errs...)
}

// fileTerm describes a file or region by its digest, which has all that can
// change about it, and by a SHA-256 of its content, which cannot be made to collide.
func (w *world) fileTerm(in depgraph.Input) (depgraph.Term, error) {
	t := depgraph.Term{Subject: depgraph.Subject{Kind: depgraph.OfFile, Name: storable(in.Address())}, File: in.Name}
	digest, err := w.view.Digest(in)
	if err != nil {
		return t, err
	}
	h := sha256.New()
	if in.Selector == "" {
		err = w.view.Stream(in.Name, h)
	} else {
		t.Line, err = w.identifyRegion(h, in)
	}
	t.Keys = map[string][]string{"digest": {digest.String()}, "content": {fmt.Sprintf("%x", h.Sum(nil))}}
	return t, err
}
