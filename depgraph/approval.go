package depgraph

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Waived is the state of a commitment that does not hold, and by a person's decision need not for now.
const Waived State = "waived"

// Why people's decisions do not let a commitment hold.
const (
	Unapproved ReasonKind = "unapproved" // it lacks the review that it asks for
	Expired    ReasonKind = "expired"    // its waiver has ended
)

// Approval says that a person accepted one state of a subject.
type Approval struct {
	Subject
	// State is the [Term.State] that was accepted, or [Gone].
	State string    `json:"state"`
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	// Parts has, for a review, the state of the statement and of each region.
	// They only explain a change: State alone decides.
	Parts map[string]string `json:"-"`
	// Covers says what it lets through. Only [Amended] sets it.
	Covers []string `json:"covers,omitempty"`
}

func (a Approval) String() string {
	s := fmt.Sprintf("%s %s, by %s on %s", a.Kind, a.Name, a.By, a.At.UTC().Format(time.DateOnly))
	if len(a.Covers) > 0 {
		s += ": " + strings.Join(a.Covers, "; ")
	}
	return s
}

// Waiver lets a commitment, a check or some of its units fall short until a day.
type Waiver struct {
	// Name is a commitment, or a reference to units.
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// Until is the last day, in UTC, as in "2027-01-31".
	Until string    `json:"until"`
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	// Excuses names the units of a commitment that may fail meanwhile. They are
	// fixed when it is waived, so that a later failure of another still counts.
	Excuses []string `json:"excuses,omitempty"`
}

func (w Waiver) String() string {
	return fmt.Sprintf("%s until %s, by %s: %s", w.Name, w.Until, w.By, w.Reason)
}

// InForce reports whether the waiver's last day is not over at the given time.
func (w Waiver) InForce(now time.Time) bool {
	last, err := time.Parse(time.DateOnly, w.Until)
	return err == nil && now.Before(last.AddDate(0, 0, 1))
}

// Excuse reports whether the waiver lets a unit fail.
func (w Waiver) Excuse(check, unit string) bool {
	ref := ParseRef(w.Name)
	return ref.Check == check && ref.Matches(unit) || slices.Contains(w.Excuses, Ref{check, unit}.String())
}

// Review returns what a commitment with review = true lacks, or nothing if one
// of the approvals is of its statement and regions as they are now.
func Review(now Approval, approvals []Approval) []Reason {
	var last *Approval
	for i, a := range approvals {
		switch {
		case a.Subject != now.Subject:
		case a.State == now.State:
			return nil
		case last == nil || a.At.After(last.At):
			last = &approvals[i]
		}
	}
	if last == nil {
		return []Reason{{Kind: Unapproved, Message: "nobody has approved it"}}
	}
	var changes []Reason
	for _, name := range union(last.Parts, now.Parts) {
		if was, is := last.Parts[name], now.Parts[name]; was != is {
			changes = append(changes, Reason{Kind: changeOf(was != "", is != ""), Input: name})
		}
	}
	message := fmt.Sprintf("it is not as %s approved it on %s", last.By, last.At.UTC().Format(time.DateOnly))
	return append([]Reason{{Kind: Unapproved, Message: message}}, changes...)
}

func changeOf(was, is bool) ReasonKind {
	switch {
	case !was:
		return Added
	case !is:
		return Removed
	}
	return Changed
}

// union returns the keys of both maps, sorted.
func union[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
