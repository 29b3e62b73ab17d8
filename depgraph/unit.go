package depgraph

import (
	"cmp"
	"path"
	"slices"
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
	// Group names the units that the plain runner would run in one process, where one
	// can affect the next. The gate runs a group whole. An empty name is no group.
	Group string
	// Hides is set on a unit that stands for a failure to list other units.
	// It holds the start of their names, followed by a *.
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

// Compare orders references by check and unit.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Check, other.Check), cmp.Compare(r.Unit, other.Unit))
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

// Selects reports whether a unit is among those of the reference. A unit without a name stands for its whole check.
func (r Ref) Selects(unit Ref) bool {
	return r.Check == unit.Check && (unit.Unit == "" || r.Matches(unit.Unit))
}

// AnySelects reports whether one of the references, as the config writes them, selects a unit.
func AnySelects(refs []string, check, unit string) bool {
	return slices.ContainsFunc(refs, func(ref string) bool { return ParseRef(ref).Selects(Ref{check, unit}) })
}

// MayMeanHidden reports whether the reference could match a unit that this one hides.
func (r Ref) MayMeanHidden(by Unit) bool {
	start, hides := strings.CutSuffix(by.Hides, "*")
	if i := strings.IndexAny(r.Unit, `*?[{\`); hides && i >= 0 && strings.HasPrefix(start, r.Unit[:i]) {
		return true
	}
	return hides && strings.HasPrefix(r.Unit, start)
}
