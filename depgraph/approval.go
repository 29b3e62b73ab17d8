package depgraph

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Approval says that a person accepted one state of a subject.
type Approval struct {
	Subject
	// State is the [Term.State] that was accepted, or [Gone].
	State string    `json:"state"`
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	// Parts has, for a review, the state of the statement and of each region.
	// They explain a change, and State is their digest.
	Parts map[string]string `json:"-"`
	// Covers says what it lets through. Only [CompareTerms] sets it.
	Covers []string `json:"covers,omitempty"`
}

func (a Approval) String() string {
	s := fmt.Sprintf("%s %s, by %s on %s", a.Kind, a.Name, a.By, a.At.UTC().Format(time.DateOnly))
	if len(a.Covers) > 0 {
		s += ": " + strings.Join(a.Covers, "; ")
	}
	return s
}

// StatementPart stands for the statement among the addresses of a review.
const StatementPart = "(statement)"

// Review is what a person has to read for a commitment with review = true.
type Review struct {
	Subject
	// Parts has the state of the statement and of each region.
	Parts     map[string]string
	WholeText WholeText
}

// Approval returns the approval of the review, as yet by nobody.
func (r Review) Approval() Approval {
	return Approval{Subject: r.Subject, State: reviewState(r.Parts), Parts: r.Parts}
}

func reviewState(parts map[string]string) string {
	all := Term{Keys: map[string][]string{}}
	for name, state := range parts {
		if name == StatementPart {
			name = ""
		}
		all.Keys[name] = []string{state}
	}
	return all.State()
}

// Reviewed returns the status of a commitment with review = true. It holds only
// if one of the approvals is of its statement and regions as they are now.
// Without checks, that approval is all the evidence that it needs.
func Reviewed(s Status, hasChecks bool, now Review, approvals []Approval) Status {
	if !hasChecks {
		s = Status{State: Verified}
	}
	lacks := missingReview(now, approvals)
	if len(lacks) > 0 && (s.State.Holds() || s.LeftOut) {
		s.State, s.LeftOut, s.AwaitsApproval = Unverified, false, true
		if slices.ContainsFunc(approvals, func(a Approval) bool { return a.Subject == now.Subject }) {
			s.State = Stale
		}
	}
	s.Reasons = append(slices.Clip(s.Reasons), lacks...)
	return s
}

// NotReviewable returns the status of a commitment with review = true whose statement or regions cannot be read.
func NotReviewable(s Status, err error) Status {
	if s.State.Holds() || s.LeftOut { // otherwise its reasons say so already
		s.State, s.LeftOut, s.Reasons = Unverified, false, append(slices.Clip(s.Reasons), ErrorReason(err))
	}
	return s
}

// missingReview says how a commitment differs from its last approval. It returns nothing if one matches.
func missingReview(now Review, approvals []Approval) []Reason {
	var last *Approval
	for i, a := range approvals {
		switch {
		case a.Subject != now.Subject:
		case a.State == reviewState(now.Parts) || a.State == reviewState(now.WholeText.asApproved(now.Parts, a.Parts)):
			return nil
		case last == nil || a.At.After(last.At):
			last = &approvals[i]
		}
	}
	if last == nil {
		return []Reason{{Kind: Unapproved, Input: now.Name, Message: "nobody has approved it"}}
	}
	var changes []Reason
	for _, name := range union(last.Parts, now.Parts) {
		if was, is := last.Parts[name], now.Parts[name]; was != is {
			changes = append(changes, Reason{Kind: ChangeOf(was != "", is != ""), Input: name})
		}
	}
	message := fmt.Sprintf("it is not as %s approved it on %s", last.By, last.At.UTC().Format(time.DateOnly))
	return append([]Reason{{Kind: Unapproved, Input: now.Name, Message: message}}, changes...)
}

// ChangeOf returns what has happened to something, given whether it was there and whether it is.
func ChangeOf(was, is bool) ReasonKind {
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
