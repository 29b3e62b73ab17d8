package depgraph

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Unit is the smallest part of a check that has its own receipt.
type Unit struct {
	// Name is empty when the unit is the whole check.
	Name string
	// Subject is the File, the Region or, as a Listing, the folder that the unit is about, if any.
	Subject Input
	// Inputs are what the unit is known to depend on before it runs, beyond
	// what the whole check declares.
	Inputs []Input
	// Portable says that the verdict depends on the content of the subject but
	// not on its address, so a receipt can follow the content when it moves.
	Portable bool
	// Auxiliary marks a step that other units of the check need, such as
	// compiling them. It covers nothing, and is reported only if it is not passing.
	Auxiliary bool
	// Purpose tells a reader who finds an auxiliary unit stale what running it does.
	Purpose string
	// Needs names the auxiliary units without which this one's verdict does not stand.
	Needs []string
	// Hides marks a failure to list other units. It has how their names would start, and then a *.
	Hides string
}

// Folder returns the subject if that is a folder, and else the folder that holds it.
func (u Unit) Folder() string {
	if u.Subject.Kind == Listing {
		return u.Subject.Name
	}
	return path.Dir(u.Subject.Name)
}

// Ref names units: "check" stands for all of a check's, "check:glob" for some.
type Ref struct{ Check, Unit string }

// ParseRef splits a reference at its first colon, which no check name holds.
func ParseRef(s string) Ref {
	check, unit, _ := strings.Cut(s, ":")
	return Ref{check, unit}
}

func (r Ref) String() string {
	if r.Unit == "" {
		return r.Check
	}
	return r.Check + ":" + r.Unit
}

// Matches reports whether the reference selects the unit of its check that has
// this name. A unit's name is no path, so * also matches slashes. A reference
// that matches a file selects the units for its regions.
func (r Ref) Matches(unit string) bool {
	if r.Unit == "" || r.Unit == unit || r.Unit == unit+"/" || strings.HasPrefix(unit, r.Unit+"#") {
		return true
	}
	if !strings.ContainsAny(r.Unit, `*?[{\`) {
		return false
	}
	flat := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	pattern, name := flat(strings.ReplaceAll(r.Unit, "**/", "*")), flat(unit)
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"#*", name)
}

// MayMeanHidden reports whether the reference could match a unit that this one hides.
func (r Ref) MayMeanHidden(by Unit) bool {
	start, hides := strings.CutSuffix(by.Hides, "*")
	if i := strings.IndexAny(r.Unit, `*?[{\`); hides && i >= 0 && strings.HasPrefix(start, r.Unit[:i]) {
		return true
	}
	return hides && strings.HasPrefix(r.Unit, start)
}
