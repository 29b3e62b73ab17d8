package depgraph

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Weakening is a change to a term after which less may be proven than before.
type Weakening struct {
	Subject
	// Change is Changed or Removed; for a file it may be Added, and for a test or a script [Silenced].
	Change ReasonKind `json:"change"`
	// Details has a phrase for each key that makes it a weakening.
	Details []string `json:"details,omitempty"`
	// State is the state of the subject now, which an approval has to name.
	State string `json:"state"`
	// File and Line say where the subject is written, or the file that it was in.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (w Weakening) String() string {
	s := fmt.Sprintf("%s %s was %s", w.Kind, w.Name, w.Change)
	switch w.Kind {
	case OfFile:
		s = fmt.Sprintf("protected %s was %s", w.Name, w.Change)
	case OfScript:
		s = fmt.Sprintf("check %s was %s", w.Name, w.Change)
	default:
	}
	if len(w.Details) > 0 {
		s += ": " + strings.Join(w.Details, "; ")
	}
	return s
}

// TermChanges are the differences between two sets of terms. Each list is sorted.
type TermChanges struct {
	// Unapproved are the weakenings that no new approval covers.
	Unapproved []Weakening
	// Approvals and Waivers are those that the earlier terms did not have.
	Approvals []Approval
	Waivers   []Waiver
}

// CompareTerms compares terms with earlier ones. The files of both must be those that the earlier ones protect.
//
// An approval covers a weakening only if it names the state that results and
// came with the change. One that was there before counts no more, or else a check
// whose removal was once approved could be removed again for ever after.
func CompareTerms(before, after *Terms) TermChanges {
	var a TermChanges
	type identity struct {
		Subject
		state, by string
		at        int64
	}
	identify := func(a Approval) identity { return identity{a.Subject, a.State, a.By, a.At.Unix()} }
	earlier := map[identity]bool{}
	for _, old := range before.Approvals {
		earlier[identify(old)] = true
	}
	for _, approval := range after.Approvals {
		if !earlier[identify(approval)] {
			a.Approvals = append(a.Approvals, approval)
		}
	}
	slices.SortStableFunc(a.Approvals, func(x, y Approval) int { return x.Compare(y.Subject) })
	fresh := map[identity]*Approval{}
	for i, approval := range a.Approvals {
		fresh[identity{Subject: approval.Subject, state: approval.State}] = &a.Approvals[i]
	}
	for _, w := range weakenings(before.Terms, after.Terms) {
		approval := fresh[identity{Subject: w.Subject, state: w.State}]
		if approval == nil && len(fresh) > 0 {
			for _, other := range after.WholeText.equivalents(w) {
				approval = cmp.Or(approval, fresh[identity{Subject: other.Subject, state: other.State}])
			}
		}
		switch {
		case approval == nil:
			a.Unapproved = append(a.Unapproved, w)
		case len(w.Details) == 0:
			approval.Covers = []string{string(w.Change)}
		default:
			approval.Covers = w.Details
		}
	}
	for _, w := range after.Waivers {
		if !slices.ContainsFunc(before.Waivers, func(old Waiver) bool { return old.String() == w.String() && slices.Equal(old.Excuses, w.Excuses) }) {
			a.Waivers = append(a.Waivers, w)
		}
	}
	slices.SortStableFunc(a.Waivers, func(x, y Waiver) int { return strings.Compare(x.Name, y.Name) })
	return a
}

func weakenings(before, after []Term) []Weakening {
	now := make(map[Subject]Term, len(after))
	for _, t := range after {
		now[t.Subject] = t
	}
	var found []Weakening
	for _, was := range before {
		is, exists := now[was.Subject]
		delete(now, was.Subject)
		switch {
		case !exists:
			found = append(found, Weakening{was.Subject, Removed, nil, Gone, was.File, 0})
		case was.Kind == OfFile:
			if state := is.State(); state != was.State() {
				found = append(found, Weakening{is.Subject, Changed, nil, state, is.File, is.Line})
			}
		default:
			if details := losses(was, is); len(details) > 0 {
				found = append(found, Weakening{is.Subject, Changed, details, is.State(), is.File, is.Line})
			}
		}
	}
	for _, is := range now {
		// A new file can switch off its neighbours, as a conftest.py or a TestMain does.
		if is.Kind == OfFile {
			found = append(found, Weakening{is.Subject, Added, nil, is.State(), is.File, is.Line})
		}
	}
	slices.SortFunc(found, func(a, b Weakening) int { return a.Compare(b.Subject) })
	return found
}

// losses describes each key of a term that changed for what may be the worse.
func losses(was, is Term) []string {
	var details []string
	for _, key := range union(was.Keys, is.Keys) {
		before, after := was.Keys[key], is.Keys[key]
		if !slices.Equal(before, after) && !harmless(was.Kind, key, before, after) {
			details = append(details, key+": "+difference(before, after))
		}
	}
	return details
}

// harmless lists the changes that can only ask for more. Any other counts, so a
// key that nobody has thought about here is guarded.
func harmless(kind SubjectKind, key string, before, after []string) bool {
	lost, gained := without(before, after), without(after, before)
	switch string(kind) + " " + key {
	case "check manual":
		return len(after) == 0
	case "check cache", "commitment review":
		return len(before) == 0
	case "check retries":
		return number(after) < number(before)
	case "commitment about":
		return allWidened(lost, after, "#")
	case "commitment checks":
		return allWidened(lost, after, ":")
	case "setting protect", "commitment from":
		excludes := func(entry string) bool { return strings.HasPrefix(entry, "!") }
		return !slices.ContainsFunc(gained, excludes) && len(slices.DeleteFunc(lost, excludes)) == 0
	case "setting skip", "setting ignore_env", "check ignore_env", "check ignore_untraced":
		return len(gained) == 0
	case "setting on":
		return len(lost) == 0
	}
	return false
}

// allWidened reports whether each lost entry, a region or some units, gave way to its whole file or check.
func allWidened(lost, after []string, separator string) bool {
	return !slices.ContainsFunc(lost, func(entry string) bool {
		whole, part, _ := strings.Cut(entry, separator)
		// In "C#/main.cs" and "a#b.txt", the mark may be part of a name; no file is then called "C" or "a".
		return part == "" || !slices.Contains(after, whole) || separator == "#" && !strings.Contains(whole[strings.LastIndexByte(whole, '/')+1:], ".")
	})
}

func number(values []string) int {
	n, _ := strconv.Atoi(strings.Join(values, "")) // none is 0
	return n
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return slices.Contains(others, s) })
}

// difference puts the change of one key's values into words.
func difference(before, after []string) string {
	lost, gained := without(before, after), without(after, before)
	switch {
	case len(before) == 0:
		return "set to " + quoted(after)
	case len(before) == 1 && len(after) == 1:
		was, is := aroundDifference(before[0], after[0])
		return fmt.Sprintf("%q is now %q", was, is)
	case len(lost) == 0 && len(gained) == 0:
		return "its entries are in another order"
	case len(gained) == 0:
		return "lost " + quoted(lost)
	case len(lost) == 0:
		return "gained " + quoted(gained)
	}
	return "lost " + quoted(lost) + ", gained " + quoted(gained)
}

func quoted(values []string) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = strconv.Quote(value)
	}
	return strings.Join(words, ", ")
}

// aroundDifference drops most of what two long texts begin and end with alike,
// so that a report which clips its lines still shows where they differ.
func aroundDifference(a, b string) (string, string) {
	const context, long = 24, 100
	if max(len(a), len(b)) <= long {
		return a, b
	}
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	cut := func(s string) string {
		from, to := max(0, start-context), min(len(s), len(s)-end+context)
		for from > 0 && !utf8.RuneStart(s[from]) {
			from--
		}
		for to < len(s) && !utf8.RuneStart(s[to]) {
			to++
		}
		text := s[from:to]
		if from > 0 {
			text = "..." + text
		}
		if to < len(s) {
			text += "..."
		}
		return text
	}
	return cut(a), cut(b)
}
