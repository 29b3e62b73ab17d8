package depgraph

import (
	"maps"
	"strings"
)

// In a source file that cannot be parsed, each symbol has the state of the whole
// text, and "#*" matches only "#:own". A newer parser may read the same file. An
// approval from before then stays valid for as long as that text is unchanged.

// WholeText returns, for some files that have symbols, the state that these would have if the
// file could not be parsed. It is called only if an approval does not match. It may be nil.
type WholeText func() map[string]string

func (whole WholeText) states() map[string]string {
	if whole == nil {
		return nil
	}
	return whole()
}

const ownSelector = "#:own"

// equivalents returns the subjects, with their states, under which a changed region may have been approved as whole text.
func (whole WholeText) equivalents(w Weakening) []Approval {
	state, known := whole.states()[w.File]
	if !known || w.Kind != OfFile || w.Name == w.File {
		return nil
	}
	return []Approval{{Subject: w.Subject, State: state}, {Subject: Subject{OfFile, w.File + ownSelector}, State: state}}
}

// asApproved returns the parts of a review, with those of each file that was approved as whole text put back into that form.
func (whole WholeText) asApproved(now, approved map[string]string) map[string]string {
	parts := maps.Clone(now)
	for file, state := range whole.states() {
		inFile := func(name, _ string) bool { return strings.HasPrefix(name, file+"#") }
		allSymbols := approved[file+ownSelector] == state
		if allSymbols {
			maps.DeleteFunc(parts, inFile)
		}
		for name, was := range approved {
			if was == state && inFile(name, was) && (allSymbols || now[name] != "") {
				parts[name] = state
			}
		}
	}
	return parts
}
