package hook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/failtext"
	"revalidate/internal/result"
)

// symptom is one way in which a unit or a commitment fails. Two failures are compared by their symptoms.
type symptom struct {
	// Key stays the same when lines move.
	Key string
	// It is a Finding or a Line of the output, or else has neither.
	Finding *depgraph.Finding `json:",omitempty"`
	Line    string            `json:",omitempty"`
	// Owners are the agents whose edits may have caused it. It has none if no agent's are known to.
	Owners []author `json:",omitempty"`
}

var (
	// varying matches what differs between two runs that fail alike: times, addresses, temporary names, positions and totals.
	varying = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[\d.]+ ?[mµn]?s\b|\d\d:\d\d:\d\d\S*|0x[0-9a-f]+|\d{6,}|/tmp/\S+` +
			`|\.\w+(?::\d+)+|\(\d+,\d+\)|(?i:\b(?:line|col|column) \d+)|^\s*\d+(?::\d*|\s*\|)|^@@.*` +
			`|\d+%|\b\d+ (?:passed|failed|skipped|(?:source )?files?|errors?|warnings?|problems?|issues?|tests?|items?)\b`)
	})
	// success matches a line that says that something went well.
	success = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\W*(?:ok|PASS|PASSED|RUN|Compiling|Checking)\b|[✓✔]|(?:\.\.\. ?ok|PASSED)\b`)
	})
)

func symptomKey(file, text string) string {
	return depgraph.SumFields(file, strings.Join(strings.Fields(varying().ReplaceAllString(text, "")), " ")).String()
}

// symptomsOf returns at least one symptom of a unit that failed or ended in an error. isTest says that its findings tell the whole of it.
func symptomsOf(u *result.Unit, isTest bool) (found []symptom) {
	if u.State == depgraph.Errored {
		return []symptom{{Key: symptomKey("", fmt.Sprint(u.Reasons))}}
	}
	for i, f := range u.Findings {
		found = append(found, symptom{Key: symptomKey(f.File, f.Message), Finding: &u.Findings[i]})
	}
	for _, c := range u.Receipt.Cases {
		if c.Verdict == depgraph.Fail && len(u.Findings) == 0 {
			found = append(found, symptom{Key: symptomKey(c.Name, "")})
		}
	}
	if isTest && len(found) > 0 {
		return found
	}
	for line := range strings.Lines(string(u.Log)) {
		// Beside findings, most other lines only quote the source around them.
		line = strings.TrimRight(line, " \t\r\n")
		if len(u.Findings) == 0 && line != "" && !success().MatchString(line) ||
			failtext.Matches(line) && !slices.ContainsFunc(u.Findings, func(f depgraph.Finding) bool { return strings.Contains(line, f.Message) }) {
			found = append(found, symptom{Key: symptomKey("", line), Line: line})
		}
	}
	if len(found) == 0 {
		found = []symptom{{Key: "silent"}}
	}
	return found
}

func symptomsOfCommitment(c *result.Commitment) (found []symptom) {
	for _, r := range c.OwnReasons() {
		found = append(found, symptom{Key: symptomKey(r.Input, fmt.Sprint(r.Kind, r.Message))})
	}
	return found
}

func keysOf(symptoms []symptom) []string {
	keys := make([]string, len(symptoms))
	for i, s := range symptoms {
		keys[i] = s.Key
	}
	return keys
}

// beyond returns the symptoms that occur more often than among some known keys. If findings are among them, it returns only those.
func beyond(symptoms []symptom, known []string) []symptom {
	excess := map[string]int{}
	for _, s := range symptoms {
		excess[s.Key]++
	}
	for _, key := range known {
		excess[key]--
	}
	news := slices.DeleteFunc(slices.Clone(symptoms), func(s symptom) bool { return excess[s.Key] <= 0 })
	if slices.ContainsFunc(news, func(s symptom) bool { return s.Finding != nil }) {
		return slices.DeleteFunc(news, func(s symptom) bool { return s.Finding == nil })
	}
	return news
}
