package depgraph

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// TermsVersion is the version of the stored form of [Terms].
const TermsVersion = 1

// Terms are all that a change may not weaken without an approval: the checks, the commitments,
// the settings and the protected files of a workspace at one moment, with its approvals and waivers.
// They are plain data, fit for encoding/json.
type Terms struct {
	Version   int        `json:"version"`
	Terms     []Term     `json:"terms"`
	Approvals []Approval `json:"approvals,omitempty"`
	Waivers   []Waiver   `json:"waivers,omitempty"`
	WholeText WholeText  `json:"-"`
}

// SubjectKind says what sort of thing a term or an approval is about.
type SubjectKind string

// The kinds of subject, each with what its Name holds.
const (
	OfCheck      SubjectKind = "check"      // its name
	OfCommitment SubjectKind = "commitment" // its name
	OfFile       SubjectKind = "file"       // the address of a protected file or region
	OfSetting    SubjectKind = "setting"    // a top-level key of the config
	OfIgnored    SubjectKind = "ignored"    // a file; stored approvals may have this kind, and nothing needs one
	OfReview     SubjectKind = "review"     // a commitment that a person has read against its regions
	OfTest       SubjectKind = "test"       // a reference to the units of some tests
	OfScript     SubjectKind = "script"     // a check, for the scripts that its command runs
)

// Subject is what a term or an approval is about.
type Subject struct {
	Kind SubjectKind `json:"kind"`
	Name string      `json:"name"`
}

// Compare orders subjects by kind and name.
func (s Subject) Compare(other Subject) int {
	return cmp.Or(cmp.Compare(s.Kind, other.Kind), cmp.Compare(s.Name, other.Name))
}

// Term is one check, commitment, setting or protected file.
type Term struct {
	Subject
	// Keys holds its values. One that has its default is left out, so that a key
	// which a later version adds voids no approval.
	Keys map[string][]string `json:"keys,omitempty"`
	// File and Line say where it is written.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Gone is the state of a subject that does not exist.
const Gone = "absent"

// State identifies what the term says. It is a SHA-256 because it is committed,
// and whoever writes a change could make two versions with the same [Digest].
func (t Term) State() string {
	h := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(t.Keys)) {
		for _, value := range t.Keys[key] {
			fmt.Fprintf(h, "%d:%s %d:%s\n", len(key), key, len(value), value)
		}
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}
