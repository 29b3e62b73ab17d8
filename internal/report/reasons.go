package report

import (
	"strings"

	"revalidate/depgraph"
)

// Reasons puts reasons into words, one phrase for each kind that lists inputs and one for each message.
func (p *Printer) Reasons(reasons []depgraph.Reason) []string {
	var phrases []string
	var kinds []depgraph.ReasonKind
	inputs := map[depgraph.ReasonKind][]string{}
	messages := 0
	for _, r := range reasons {
		if _, lists := listPhrase(r.Kind); lists {
			if inputs[r.Kind] == nil {
				kinds = append(kinds, r.Kind)
			}
			item := r.Input
			if r.Message != "" {
				item += " (" + r.Message + ")"
			}
			inputs[r.Kind] = append(inputs[r.Kind], p.line(item))
		} else if messages++; p.few() == 0 || messages <= p.few() {
			phrases = append(phrases, p.line(sentence(r)))
		} else if messages == p.few()+1 {
			phrases = append(phrases, "... and more")
		}
	}
	for _, kind := range kinds {
		phrase, _ := listPhrase(kind)
		phrases = append(phrases, strings.Replace(phrase, "%", Some(inputs[kind], p.few()), 1))
	}
	return phrases
}

// listPhrase returns the words for a kind of reason whose inputs are listed in place of the %.
func listPhrase(kind depgraph.ReasonKind) (string, bool) {
	switch kind {
	case depgraph.Changed, depgraph.Added, depgraph.Removed, depgraph.Needs:
		return string(kind) + ": %", true
	case depgraph.Moved:
		return "inputs changed while it ran: %; if the check writes them, list them in its outputs or in .gitignore", true
	case depgraph.NotPassing:
		return "not passing: %", true
	case depgraph.NotCovered:
		return "its checks pass without looking at %; add a check that reads it", true
	default:
		return "", false
	}
}

func sentence(r depgraph.Reason) string {
	switch r.Kind {
	case depgraph.NeverRan:
		return "no receipt yet"
	case depgraph.Forced:
		return "--force is set"
	case depgraph.Retried:
		return "it failed, and --retry is set"
	case depgraph.Unapproved:
		return r.Message + "; a reviewer accepts it with `revalidate approve`"
	case depgraph.Uncached:
		return "it has cache = false"
	case depgraph.CutShort:
		return "no verdict: " + r.Message
	default:
		return r.Message
	}
}
