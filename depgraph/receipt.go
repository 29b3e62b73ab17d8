package depgraph

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Verdict is what a check concluded. Receipts store these numbers.
type Verdict uint8

// The verdicts. The zero value is none, so nothing passes by default.
const (
	Pass Verdict = 1
	Fail Verdict = 2
	// Skip is a test that chose not to run. It does not fail, and it is no evidence.
	Skip Verdict = 3
)

// ReceiptID names one verdict and all that it depends on.
type ReceiptID uint64

func (id ReceiptID) String() string { return fmt.Sprintf("rv:%012x", uint64(id)) }

// ParseReceiptID reads "rv:" and 12 hex digits. The prefix may be left out.
func ParseReceiptID(s string) (ReceiptID, error) {
	digits := strings.TrimPrefix(s, "rv:")
	id, err := strconv.ParseUint(digits, 16, 64)
	if err != nil || len(digits) != 12 {
		return 0, fmt.Errorf("%q is not a receipt id, which is rv: and 12 hex digits", s)
	}
	return ReceiptID(id), nil
}

// Finding is a message that a check tied to a place.
type Finding struct {
	File         string
	Line, Column int
	Message      string
	// Region is the selector of the innermost region that holds the line, and
	// Offset the distance from its first line. They place the finding again
	// after the region has moved.
	Region string
	Offset int
	// Unsaid is text that may be a secret, so that Region must not repeat it. It is not stored.
	Unsaid string
}

// Coupling is a set of ways in which a test's verdict is tied to other tests. Receipts store these bits.
type Coupling uint8

// The kinds of coupling.
const (
	NeedsNeighbours Coupling = 1 << iota // its verdict differs, or may differ, when it runs alone
	SharedProcess                        // it ran in one process with a few others, to save starting one
	SharedMemory                         // it can reach what an earlier test left in memory
	LeftSomeOut                          // it ran without some of the tests before it
)

// Has reports whether the set includes a kind.
func (c Coupling) Has(kind Coupling) bool { return c&kind != 0 }

// Receipt says that a unit ran, looked at these inputs, saw these digests and
// gave this verdict. It holds for as long as every input has that digest.
type Receipt struct {
	ID          ReceiptID
	Check, Unit string
	Verdict     Verdict
	// Flaky is set when the same inputs also gave the other verdict.
	Flaky bool
	// Apart is set when the unit ran without others that its plain runner would run in the same process.
	Apart    bool
	Coupling Coupling
	// Inputs are the observations of this unit alone, Shared those that it may
	// have in common with others.
	Inputs   []Observation
	Shared   []*Manifest
	Findings []Finding
	Cases    []Case
	// Widened says, for people, why the inputs are broader or less certain than usual.
	Widened []string
	// Origin says where it came from, if that is not this machine.
	Origin string
	// Log is the digest of the output. It is absent if there was none.
	Log      Digest
	Time     time.Time
	Duration time.Duration
}

// History yields the receipts of one unit, newest first.
type History = iter.Seq[*Receipt]

// Newest returns the first receipt of a history, or nil.
func Newest(history History) *Receipt {
	for r := range history {
		return r
	}
	return nil
}

// SetID sets the ID. It leaves out time and output, so the same verdict on the
// same inputs has the same ID in every checkout.
func (r *Receipt) SetID() {
	buf := append(appendField(appendField(nil, r.Check), r.Unit), byte(r.Verdict))
	for _, m := range r.Shared {
		buf = append(buf, m.Digest[:]...)
	}
	sum := Sum(appendObservations(buf, r.Inputs))
	r.ID = ReceiptID(binary.BigEndian.Uint64(sum[:]) >> 16)
}

// Observations yields all that the receipt depends on.
func (r *Receipt) Observations() iter.Seq[Observation] {
	return func(yield func(Observation) bool) {
		for _, m := range r.Shared {
			for _, o := range m.Observations {
				if !yield(o) {
					return
				}
			}
		}
		for _, o := range r.Inputs {
			if !yield(o) {
				return
			}
		}
	}
}

// MovedTo returns the receipt of a portable unit as it reads for another unit
// with the same content. Such a receipt's first input is its subject.
func (r *Receipt) MovedTo(u Unit) *Receipt {
	if r.Unit == u.Name {
		return r
	}
	moved, from := *r, r.Inputs[0].Input
	moved.Inputs, moved.Findings = slices.Clone(r.Inputs), slices.Clone(r.Findings)
	moved.Inputs[0].Input = u.Subject
	for i, f := range moved.Findings {
		if f.File == from.Name {
			moved.Findings[i].File = u.Subject.Name
			if u.Subject.Selector != "" {
				moved.Findings[i].Region = strings.TrimSuffix(u.Subject.Selector, ":own")
			}
		}
	}
	return &moved
}

// VisitOnce returns a function that calls visit for the observations of a receipt,
// which may be nil. It skips the shared manifests that an earlier call has visited.
func VisitOnce(visit func(Observation)) func(*Receipt) {
	visited := map[Digest]bool{}
	visitAll := func(observations []Observation) {
		for _, o := range observations {
			visit(o)
		}
	}
	return func(r *Receipt) {
		if r == nil {
			return
		}
		visitAll(r.Inputs)
		for _, m := range r.Shared {
			if !visited[m.Digest] {
				visited[m.Digest] = true
				visitAll(m.Observations)
			}
		}
	}
}
