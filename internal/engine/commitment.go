package engine

import (
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
)

// weigh resolves a commitment against the session's units and decides its state.
func (w *world) weigh(c *config.Commitment) CommitmentResult {
	var claim depgraph.Claim
	statement, err := w.statement(c)
	if err != nil {
		claim.Flaws = append(claim.Flaws, errorReason(err))
	}
	r := CommitmentResult{Statement: statement, Line: c.Line("")}
	about, errs := w.about(c)
	claim.About = about
	for _, err := range errs {
		claim.Flaws = append(claim.Flaws, errorReason(err))
	}
	waitsOnIdle, waitsOnOthers := false, false
	taken := map[*unit]bool{}
	for _, backing := range c.Checks {
		ref := depgraph.ParseRef(backing)
		t := w.byName[ref.Check]
		units := t.matching(ref)
		if !slices.ContainsFunc(units, func(u *unit) bool { return u.Hides == "" || !u.state().Holds() }) {
			claim.Flaws = append(claim.Flaws, depgraph.Reason{Kind: depgraph.Missing, Input: backing, Message: backing + " matches no unit"})
		}
		for _, u := range units {
			for _, name := range u.Needs {
				units = append(units, t.find(name))
			}
		}
		for _, u := range units {
			if taken[u] {
				continue
			}
			d := u.decision
			taken[u], d.State = true, u.state()
			claim.Evidence = append(claim.Evidence, depgraph.Evidence{Name: fullName(t.Name, u.Name), Decision: d, History: t.history(u), Auxiliary: u.Auxiliary})
			waitsOnIdle = waitsOnIdle || w.leftOut(t, u)
			waitsOnOthers = waitsOnOthers || !d.State.Holds() && !w.leftOut(t, u)
		}
	}
	r.Standing = w.judge.Weigh(claim)
	r.LeftOut = waitsOnIdle && !waitsOnOthers && len(claim.Flaws) == 0 && !slices.Contains(w.Names, c.Name)
	return r
}

// about returns the files and regions that a commitment is about, and an error for each address that names none.
func (w *world) about(c *config.Commitment) (about []depgraph.Input, errs []error) {
	for _, address := range c.About {
		in := w.view.Resolve(address)
		matches, err := w.view.Matches(in)
		if err == nil && len(matches) == 0 {
			err = &missingError{in.String(), w.view.Missing(in)}
		}
		if about = append(about, matches...); err != nil {
			errs = append(errs, err)
		}
	}
	return about, errs
}

// subjects returns what a commitment is about and its source, whether or not they exist.
func (w *world) subjects(c *config.Commitment) (inputs []depgraph.Input) {
	for _, address := range append(slices.Clip(c.About), c.Source) {
		if address != "" {
			inputs = append(inputs, w.view.Resolve(address))
		}
	}
	return inputs
}

func (w *world) statement(c *config.Commitment) (Statement, error) {
	if c.Source == "" {
		return Statement{c.Name, c.Statement}, nil
	}
	text, err := w.excerptOf(c.Source)
	return Statement{c.Name, strings.TrimSpace(string(text))}, err
}

// backedBy returns the commitments that a unit backs, selected or not.
func (w *world) backedBy(t *checkRun, u *unit) []Statement {
	var backed []Statement
	for _, c := range w.config.Commitments {
		hides := func(backing string) bool {
			ref := depgraph.ParseRef(backing)
			return ref.Check == t.Name && ref.MayMeanHidden(u.Unit)
		}
		if backs(c.Checks, t.Name, u.Name) || slices.ContainsFunc(c.Checks, hides) {
			statement, _ := w.statement(c) // its name still says which
			backed = append(backed, statement)
		}
	}
	return backed
}

// backs reports whether a unit is among those that the references name.
func backs(refs []string, check, unit string) bool {
	return slices.ContainsFunc(refs, func(text string) bool {
		ref := depgraph.ParseRef(text)
		return ref.Check == check && (unit == "" || ref.Matches(unit))
	})
}

// excerptOf returns the text of all that an address names.
func (w *world) excerptOf(address string) ([]byte, error) {
	in := w.view.Resolve(address)
	if digest, err := w.view.Digest(in); err != nil {
		return nil, err
	} else if digest.Absent() {
		return nil, &missingError{in.String(), w.view.Missing(in)}
	}
	matches, err := w.view.Matches(in)
	var text []byte
	for _, m := range matches {
		more, err := w.Text(m)
		if err != nil {
			return nil, err
		}
		text = append(text, more...)
	}
	return text, err
}
