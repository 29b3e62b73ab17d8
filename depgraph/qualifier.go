package depgraph

import "strings"

// Qualifier says more about an input than its name does. Its type goes with the input's kind:
//
//	Glob, Output, Listing      Filter
//	Region                     InFile
//	Variables, OutsideListing  Filter
//	File                       Permissions
//	Stat                       Permissions, Presence, Written, SharedState
//	Outside                    Written, SharedState, LinkTarget, Above
//	Product                    Built
//	Tool                       DeclaredBy
//	Fact, Symbol, Facts        FactKey
//	Git                        Repository
//	Program                    LinkTarget, Location
//
// Most inputs have none. All these types are comparable, so an [Input] can be the key of a map.
type Qualifier interface{ encode() string }

// InFile marks a region that a program reads in its file. There it can see more
// than the region's content, such as the order of its keys.
type InFile struct{}

// ReadInFile returns a region, or a glob of regions, as a program sees it that reads the file. It returns any other input as it is.
func (in Input) ReadInFile() Input {
	switch {
	case in.Kind == Region:
		in.Qualifier = InFile{}
	case in.Kind == Glob && in.Selector != "":
		return in.With(MembersInFile, "")
	}
	return in
}

// IsReadInFile reports whether an input came from [Input.ReadInFile].
func (in Input) IsReadInFile() bool { return in.Qualifier == InFile{} || in.Has(MembersInFile) }

// Permissions marks a path whose permissions and owner count, as well as its content.
type Permissions struct{}

// Presence marks a path of which only the kind counts: whether it is a file, a folder, a link or absent.
type Presence struct{}

// SharedState marks a file that several checks update in turn. Only a change by anyone else alters its digest.
type SharedState struct{}

// Location stands for the folder of PATH in which a program is found, whatever the program holds.
type Location struct{}

// Above stands for a relative path in each of the folders above the workspace.
type Above struct{}

// Written marks a path that a check looked for, did not find, and then wrote.
// It counts as absent for as long as it is absent or has this content.
type Written struct{ Content Digest }

// Built says which check left a file behind, and with what content.
type Built struct {
	Check   string
	Content Digest
}

// DeclaredBy names the check that lists a tool's command.
type DeclaredBy struct{ Check string }

// FactKey names the check whose checker digests an input. Only that checker reads the Key.
type FactKey struct{ Check, Key string }

// Repository names the folder of a git repository that lies inside the workspace.
type Repository struct{ Dir string }

// LinkTarget stands for where a link points, whatever lies there.
type LinkTarget struct{}

// The encodings below are stored, and receipt ids are made from them, so they never change.

func (InFile) encode() string       { return "in file" }
func (q Written) encode() string    { return string(q.Content[:]) }
func (q Built) encode() string      { return q.Check + "\x00" + string(q.Content[:]) }
func (q DeclaredBy) encode() string { return q.Check }
func (q FactKey) encode() string    { return q.Check + "\x00" + q.Key }
func (q Repository) encode() string { return q.Dir }
func (LinkTarget) encode() string   { return "link" }
func (Permissions) encode() string  { return "mode" }
func (Presence) encode() string     { return "presence" }
func (SharedState) encode() string  { return "shared" }
func (Location) encode() string     { return "location" }
func (Above) encode() string        { return "above" }

// EncodeQualifier returns the stored form of a qualifier. That of none is empty.
func EncodeQualifier(q Qualifier) string {
	if q == nil {
		return ""
	}
	return q.encode()
}

// DecodeQualifier undoes [EncodeQualifier]. It reports false if an input of this kind cannot have such a qualifier.
func DecodeQualifier(kind Kind, stored string) (Qualifier, bool) {
	if stored == "" {
		return nil, true
	}
	check, rest, hasCheck := strings.Cut(stored, "\x00")
	switch {
	case (kind == File || kind == Stat) && stored == (Permissions{}).encode():
		return Permissions{}, true
	case (kind == Stat || kind == Outside) && stored == (SharedState{}).encode():
		return SharedState{}, true
	case kind == Stat && stored == (Presence{}).encode():
		return Presence{}, true
	case kind == Program && stored == (Location{}).encode():
		return Location{}, true
	case kind == Outside && stored == (Above{}).encode():
		return Above{}, true
	case kind == Glob, kind == Output, kind == Listing, kind == Variables, kind == OutsideListing:
		return Filter{stored}, true
	case (kind == Stat || kind == Outside) && len(stored) == len(Digest{}):
		return Written{Digest([]byte(stored))}, true
	case kind == Product && len(rest) == len(Digest{}):
		return Built{check, Digest([]byte(rest))}, true
	case kind == Region && stored == (InFile{}).encode():
		return InFile{}, true
	case kind == Tool:
		return DeclaredBy{stored}, true
	case kind.OfChecker() && hasCheck:
		return FactKey{check, rest}, true
	case kind == Git:
		return Repository{stored}, true
	case (kind == Program || kind == Outside) && stored == (LinkTarget{}).encode():
		return LinkTarget{}, true
	}
	return nil, false
}
