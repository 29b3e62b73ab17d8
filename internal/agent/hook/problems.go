package hook

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/report"
	"revalidate/internal/result"
)

// problem is a unit that fails, or a commitment that lacks something of its own, in a way that it did not at the origin.
type problem struct {
	Name string
	// One of these is set. The unit has neither its receipt, for which Receipt stands, nor findings and output, which Symptoms have.
	Unit       *result.Unit       `json:",omitempty"`
	Commitment *result.Commitment `json:",omitempty"`
	Receipt    depgraph.ReceiptID
	Symptoms   []symptom
	// MayBeOld says that it is not yet known how the unit stood at the origin.
	MayBeOld bool
	// Log is the output, if no part of it was there at the origin.
	Log []byte `json:",omitempty"`
}

func (p *problem) check() string {
	if p.Unit == nil {
		return ""
	}
	return p.Unit.Check
}

// only returns the problem with the symptoms that some rule keeps, and reports whether it has any.
func (p *problem) only(keep func(owners []author) bool) (problem, bool) {
	part := *p
	if part.Symptoms = slices.DeleteFunc(slices.Clone(p.Symptoms), func(s symptom) bool { return !keep(s.Owners) }); len(part.Symptoms) < len(p.Symptoms) {
		part.Log = nil
	}
	return part, len(part.Symptoms) > 0
}

// asResult returns problems as reports take them.
func asResult(problems []problem) *result.Result {
	r := &result.Result{}
	for _, p := range problems {
		if p.Unit == nil {
			r.Commitments = append(r.Commitments, *p.Commitment)
			continue
		}
		u, failure := *p.Unit, *p.Unit.Failure
		if u.Failure, failure.Log = &failure, p.Log; u.State == depgraph.Failed {
			u.Receipt = &depgraph.Receipt{ID: p.Receipt, Verdict: depgraph.Fail}
		}
		for _, s := range p.Symptoms {
			if s.Finding != nil {
				failure.Findings = append(failure.Findings, *s.Finding)
			} else if p.Log == nil && s.Line != "" && !strings.HasSuffix(string(failure.Log), s.Line+"\n") {
				failure.Log = append(failure.Log, s.Line+"\n"...)
			}
		}
		r.Units = append(r.Units, u)
	}
	return r
}

// describe returns the entries of a result in about room bytes, and the command that shows the first unit's output.
func describe(r *result.Result, room int) string {
	// The report's hint is for those who gave a command.
	text := strings.Replace(report.Brief().Entries(r, room), "; --max-bytes 0 or --json shows all", ", which `revalidate status` shows", 1)
	if len(r.Units) > 0 {
		text += "Full output: revalidate log " + report.Clip(report.ShellWord(r.Units[0].Check), 100) + "\n"
	}
	return text
}

// hasOwnProblem reports whether a commitment lacks something other than passing units.
func hasOwnProblem(c *result.Commitment) bool {
	return c.State != depgraph.Verified && c.State != depgraph.Waived && !c.LeftOut && !c.Optional && len(c.OwnReasons()) > 0
}

// isProblem reports whether a unit failed or ended in an error, and counts.
func isProblem(u *result.Unit) bool { return u.Failure != nil && !u.Waived && !u.LeftOut }

func (c *conversation) isTest(check string) bool {
	_, is := c.engine.Project.Checks[check].Suite()
	return is
}

// editsAmong returns the reasons that are about edited files, or all if none is.
func (a *attribution) editsAmong(reasons []depgraph.Reason) []depgraph.Reason {
	if own := slices.DeleteFunc(slices.Clone(reasons), func(r depgraph.Reason) bool {
		return !slices.ContainsFunc(a.changes, func(c depgraph.Change) bool { return strings.HasPrefix(r.Input, c.Path) })
	}); len(own) > 0 {
		return own
	}
	return reasons
}

// news returns the symptoms of a unit that were not among some at the origin.
func (a *attribution) news(symptoms []symptom, before []string) []symptom {
	return beyond(slices.DeleteFunc(symptoms, func(s symptom) bool { return s.isAside && !a.isInEdits(s) }), before)
}

// assessment sorts what fails in a state by whether the turn's edits caused it.
type assessment struct {
	problems []problem
	// untouched names what fails without being reached by the edits, and asBefore what they reach but did not make worse.
	untouched, asBefore []string
	// unsure has, by check, the touched units that failed, and that had no verdict at the origin.
	unsure map[string][]*result.Unit
}

// assess compares the failures in a state with those at the origin. edits are those of all agents since then.
// With guess, a quick unit whose earlier failure is not known yet has only those symptoms for news that name an edited file.
func (c *conversation) assess(a *attribution, edits []edit, guess bool) *assessment {
	s, found := a.state, &assessment{unsure: map[string][]*result.Unit{}}
	known, owners := load[baseline](c.records, baselineRecord), newAuthorship(a, edits, author{Conversation: c.id})
	for i := range s.Units {
		u := &s.Units[i]
		if !isProblem(u) {
			continue
		}
		heldBefore := !a.origin.Lacking[u.Name()] || c.passedInTurn(s, u)
		if !a.mayAffectUnit(u, heldBefore) {
			found.untouched = append(found.untouched, fmt.Sprintf("%s (%s)", report.Plain(u.Name()), u.State))
			continue
		}
		before, isKnown := known[a.oldNames.Replace(u.Name())]
		news := a.news(symptomsOf(u, c.isTest(u.Check), a.oldNames), before)
		unsure := !isKnown && !heldBefore && !c.failsOnNewLines(a, u)
		if unsure {
			if found.unsure[u.Check] = append(found.unsure[u.Check], u); guess && u.Duration < quickTrial {
				news = slices.DeleteFunc(news, func(s symptom) bool { return !a.isInEdits(s) })
			}
		}
		switch {
		case len(news) > 0:
		case unsure:
			continue
		case a.reaches(u):
			found.asBefore = append(found.asBefore, report.Plain(u.Name()))
			continue
		default:
			found.untouched = append(found.untouched, fmt.Sprintf("%s (%s)", report.Plain(u.Name()), u.State))
			continue
		}
		owners.assignUnit(u, c.isTest(u.Check), news)
		p := problem{Name: u.Name(), Unit: new(*u), Symptoms: news, MayBeOld: unsure && guess}
		if p.Unit.Receipt, p.Unit.Failure = nil, (&result.Failure{SincePass: a.editsAmong(u.SincePass), Breaks: u.Breaks}); u.Receipt != nil {
			p.Receipt, p.Unit.Ran = u.Receipt.ID, u.Receipt.Time.After(c.turn.Began)
		}
		if len(before) == 0 && len(u.Findings) == 0 {
			p.Log = u.Log
		}
		found.problems = append(found.problems, p)
	}
	for i := range s.Commitments {
		commitment := &s.Commitments[i]
		if !hasOwnProblem(commitment) || commitment.AwaitsApproval {
			continue
		}
		news := beyond(symptomsOfCommitment(commitment), known[commitment.Name])
		if len(news) == 0 || !a.mayAffectCommitment(commitment) {
			found.untouched = append(found.untouched, fmt.Sprintf("commitment %s (%s)", report.Plain(commitment.Name), commitment.State))
			continue
		}
		suspects := owners.touching(func(m *depgraph.Impact) depgraph.Touch { return m.Commitment(commitment.Name) })
		for n := range news {
			news[n].Owners = suspects
		}
		found.problems = append(found.problems, problem{Name: commitment.Name, Commitment: commitment, Symptoms: news})
	}
	return found
}

// fails reports whether a state has anything to assess.
func fails(s *engine.State) bool {
	return slices.ContainsFunc(s.Units, func(u result.Unit) bool { return isProblem(&u) }) ||
		slices.ContainsFunc(s.Commitments, func(c result.Commitment) bool { return hasOwnProblem(&c) })
}
