package depgraph

import (
	"fmt"
	"slices"
	"time"
)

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

// Excused reports whether one of the waivers lets a unit fail.
func Excused(waivers []Waiver, check, unit string) bool {
	return slices.ContainsFunc(waivers, func(w Waiver) bool {
		ref := ParseRef(w.Name)
		return ref.Check == check && ref.Matches(unit) || slices.Contains(w.Excuses, Ref{check, unit}.String())
	})
}

// Waivers are those of a workspace at one time.
type Waivers struct{ InForce, Expired []Waiver }

// WaiversAt sorts waivers by whether they are in force at the given time.
func WaiversAt(all []Waiver, now time.Time) (w Waivers) {
	for _, waiver := range all {
		if waiver.InForce(now) {
			w.InForce = append(w.InForce, waiver)
		} else {
			w.Expired = append(w.Expired, waiver)
		}
	}
	return w
}

// Unit reports whether a unit that counts against the result is waived.
func (w Waivers) Unit(c *CheckPlan, u *UnitPlan) bool {
	return !u.State().Holds() && !c.LeftOut(u) && Excused(w.InForce, c.Name, u.Name)
}

// Commitment returns the status of a commitment once its waiver, if it has one, is taken into account.
func (w Waivers) Commitment(name string, s Status) Status {
	named := func(waiver Waiver) bool { return waiver.Name == name }
	switch expired := slices.IndexFunc(w.Expired, named); {
	case s.State.Holds() || s.LeftOut:
	case slices.ContainsFunc(w.InForce, named):
		s.State, s.AwaitsApproval = Waived, false
	case expired >= 0:
		s.Reasons = append(slices.Clip(s.Reasons), Reason{Kind: Expired, Message: "its waiver ended on " + w.Expired[expired].Until})
	}
	return s
}
