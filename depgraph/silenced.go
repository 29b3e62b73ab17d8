package depgraph

import (
	"cmp"
	"fmt"
	"strings"
)

// RemarkKind classifies a remark. Programs read these words in the JSON output.
type RemarkKind string

// The kinds of remark on a change. Package spec has those on specs.
const (
	Silenced           RemarkKind = "silenced"            // what would now fail no longer gets the chance
	ChangedExpectation RemarkKind = "changed-expectation" // what would now fail was rewritten
	RemovedTest        RemarkKind = "removed"             // a test is gone, and that hides no failure
	SkippedTest        RemarkKind = "skipped"             // a test no longer runs, and that hides no failure
	Unchecked          RemarkKind = "unchecked"           // the earlier version of some tests could not be run
	Suppression        RemarkKind = "suppression"         // a new comment switches off a linter or a type checker
)

// Remark is something that a reviewer should know about the evidence.
type Remark struct {
	Kind    RemarkKind `json:"kind"`
	Check   string     `json:"check"`
	Unit    string     `json:"unit"`
	Case    string     `json:"case,omitempty"`
	Message string     `json:"message"`
	File    string     `json:"file,omitempty"`
	Line    int        `json:"line,omitempty"`
	// NeedsApproval says that it stands in the way until a person has accepted it.
	NeedsApproval bool `json:"needs_approval,omitempty"`
}

// Name returns what the remark is about: a test, a check or a place.
func (r Remark) Name() string {
	switch {
	case r.Check == "" && r.Line > 0:
		return fmt.Sprintf("%s:%d", r.File, r.Line)
	case r.Check == "":
		return r.File
	case r.Case != "":
		return Ref{r.Check, r.Unit}.String() + " (" + r.Case + ")"
	}
	return Ref{r.Check, r.Unit}.String()
}

func (r Remark) String() string { return fmt.Sprintf("%s %s: %s", r.Kind, r.Name(), r.Message) }

// Compare orders remarks with those that need an approval first, and then the gravest.
func (r Remark) Compare(other Remark) int {
	rank := func(r Remark) int {
		if r.NeedsApproval {
			return -1
		}
		return strings.Index("silenced changed-expectation unchecked skipped removed suppression "+string(r.Kind), string(r.Kind))
	}
	return cmp.Or(cmp.Compare(rank(r), rank(other)), cmp.Compare(r.Check, other.Check), cmp.Compare(r.Unit, other.Unit), cmp.Compare(r.Case, other.Case),
		cmp.Compare(r.File, other.File), cmp.Compare(r.Line, other.Line), cmp.Compare(r.Message, other.Message))
}

// Fate is what has become of a test since the base.
type Fate uint8

// The fates. From Deleted on, the test can no longer fail.
const (
	StillPasses Fate = iota
	Replaced         // it is gone, and a new test is very like it
	Deleted
	NotRun // it is still in the source, and the runner passes it over
	NowSkipped
	ExpectedToFail
	AssertsNothing
	LostCases    // some of its parameters or subtests are gone
	Bypassed     // it has gained a way to pass without its assertions
	LostExamples // one of an item's doc tests is gone, or checks less
)

func (f Fate) String() string {
	return [...]string{
		"it passes now", "a new test has taken its place", "it is gone", "it is no longer run", "it is now skipped or expected to fail",
		"it is now expected to fail", "it now asserts nothing", "it has lost cases", "it can now pass without its assertions",
		"one of its examples is gone or no longer checked",
	}[f]
}

// OldTest is what is known of the base's version of a test, which was run against the new code.
type OldTest struct {
	Fate Fate
	// Verdict is zero if it could not be run. Failure then says why, and otherwise how it failed.
	Verdict Verdict
	Failure string
	// FailedAtBase says that it does not pass with the base's code either.
	FailedAtBase bool
	// CodeRemoved says that the code which it was written for is gone.
	CodeRemoved bool
	// Guards names a commitment that it backs, or says that it is protected.
	Guards string
}

// Judge returns the remark on a test, without its name and place. It reports false if there is nothing to say.
func (t OldTest) Judge() (r Remark, matters bool) {
	silent, gone := t.Fate >= Deleted, t.Fate == Deleted || t.Fate == LostCases
	free := SkippedTest
	if gone {
		free = RemovedTest
	}
	switch {
	case t.Verdict == Skip || !silent && (t.Verdict == Pass || t.FailedAtBase):
		return r, false
	case t.Verdict == Pass:
		return Remark{Kind: free, Message: t.Fate.String() + "; its old version still passes"}, true
	case t.FailedAtBase:
		return Remark{Kind: free, Message: t.Fate.String() + "; run on a copy of the base, it does not pass either: " + t.Failure}, true
	case gone && t.CodeRemoved:
		return Remark{Kind: free, Message: t.Fate.String() + ", along with the code that it was written for"}, true
	case t.Verdict == 0 && silent:
		return Remark{Kind: Silenced, NeedsApproval: true, Message: t.Fate.String() + ", and its old version could not be run: " + t.Failure}, true
	case t.Verdict == 0:
		return Remark{Kind: Unchecked, Message: "its old version could not be run: " + t.Failure}, true
	case silent:
		return Remark{Kind: Silenced, NeedsApproval: true, Message: t.Fate.String() + ", and its old version fails: " + t.Failure}, true
	case t.Guards != "":
		return Remark{Kind: ChangedExpectation, NeedsApproval: true, Message: t.Guards + ", and its old version fails: " + t.Failure}, true
	}
	return Remark{Kind: ChangedExpectation, Message: "its old version fails: " + t.Failure}, true
}

// Wording is how a requirement that some test cited at the base stands now.
type Wording struct {
	// Was and Is are its words. Gone says that it is no more, and TestChanged that one of its tests is new or differs.
	Was, Is           string
	Gone, TestChanged bool
}

// Weakened returns the change to such a requirement that needs an approval, or "".
func (w Wording) Weakened() (ReasonKind, string) {
	switch {
	case w.Gone:
		return Removed, "a test verified it"
	case w.Was != w.Is && !w.TestChanged:
		return Changed, "none of its tests changed with its words: " + difference([]string{w.Was}, []string{w.Is})
	}
	return "", ""
}
