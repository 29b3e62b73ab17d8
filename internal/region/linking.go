package region

import "strings"

// Linking says what the fragment of a link into a file stands for. Zero means nothing that can be looked up.
type Linking int

// The sorts of fragment.
const (
	// ToAnchors names one of [Document.Anchors], or else lines.
	ToAnchors Linking = iota + 1
	// ToRegions is a selector.
	ToRegions
	// toPointers is a selector if it starts with a slash.
	toPointers
)

// LinkingOf returns what a fragment stands for in a link to a file of this name.
func LinkingOf(name, fragment string) Linking {
	switch links := formatOf(name).links; {
	case links == ToAnchors:
		return ToAnchors
	case links == ToRegions || IsLines(fragment) || links == toPointers && strings.HasPrefix(fragment, "/"):
		return ToRegions
	}
	return 0
}

// IsLines reports whether a selector is like "L10" or "L10-L20".
func IsLines(selector string) bool {
	_, _, ok := parseLineRange(selector)
	return ok
}
