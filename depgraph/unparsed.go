package depgraph

import (
	"maps"
	"strings"
)

// In a source file that cannot be parsed, each symbol has the state of the whole
// text, and "#*" matches only "#:own". A newer parser may read the same file. An
// approval from before then stays valid for as long as that text is unchanged.

// WholeText returns the state that a symbol would have if its file could not be
// parsed. It returns "" for the address of anything else. A nil one knows no symbol.
type WholeText func(address string) string

const ownSelector = "#:own"

// equivalents returns the subjects, with their states, under which a changed symbol may have been approved as whole text.
func (whole WholeText) equivalents(w Weakening) []Approval {
	if whole == nil || w.Kind != OfFile || whole(w.Name) == "" {
		return nil
	}
	return []Approval{{Subject: w.Subject, State: whole(w.Name)}, {Subject: Subject{OfFile, w.File + ownSelector}, State: whole(w.Name)}}
}

// asApproved returns the parts of a review, with the symbols that were approved as whole text put back into that form.
func (whole WholeText) asApproved(now, approved map[string]string) map[string]string {
	parts, restored := maps.Clone(now), map[string]string{}
	for name, state := range approved {
		if whole == nil || state == now[name] || state != whole(name) {
			continue
		}
		file, allSymbols := strings.CutSuffix(name, ownSelector)
		if allSymbols {
			maps.DeleteFunc(parts, func(part, _ string) bool { return strings.HasPrefix(part, file+"#") && whole(part) != "" })
		}
		if allSymbols || now[name] != "" {
			restored[name] = state
		}
	}
	maps.Copy(parts, restored)
	return parts
}
