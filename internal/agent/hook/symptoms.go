package hook

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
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
	// isAside marks a line beside findings that does not read like a failure. Most such lines only quote source.
	isAside bool
	// Owners are the agents whose edits may have caused it. It has none if no agent's are known to.
	Owners []author `json:",omitempty"`
}

var (
	// varying matches what differs between two runs that fail alike: times, addresses, temporary names, positions and totals.
	varying = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[\d.]+ ?[mµn]?s\b|\d\d:\d\d:\d\d\S*|0x[0-9a-f]+|\d{6,}|/tmp/\S+` +
			`|\.\w+(?::\d+)+|\(\d+,\d+\)|(?i:\b(?:line|col|column) \d+)|^\s*\d+(?::\d*|\s*\|)|^@@.*` +
			`|\s[.Fsx]+\s+\[ *\d+%\]|\d+%|\b\d+ (?:passed|failed|skipped|(?:source )?files?|errors?|warnings?|problems?|issues?|tests?|items?)\b`)
	})
	failureCount = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(\d{1,3}) (?:tests? )?(fail|error|problem|issue)`) })
	// success matches a line that says that something went well.
	success = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\W*(?:ok|PASS|PASSED|RUN|Compiling)\b|[✓✔]|(?:\.\.\. ?ok|PASSED)\b`)
	})
)

func isSuccess(line string) bool {
	lower := strings.ToLower(line)
	return success().MatchString(line) && !strings.Contains(lower, "fail") && !strings.Contains(lower, "error")
}

func symptomKey(file, text string) string {
	return depgraph.SumFields(file, strings.Join(strings.Fields(varying().ReplaceAllString(text, "")), " ")).String()
}

// names reports whether a symptom is about a file.
func (s symptom) names(file string) bool {
	return s.Finding != nil && s.Finding.File == file || strings.Contains(s.Line, path.Base(file))
}

// symptomsOf returns at least one symptom of a unit that failed or ended in an error.
// isTest says that its findings tell the whole of it. The keys have files by their oldNames.
func symptomsOf(u *result.Unit, isTest bool, oldNames *strings.Replacer) (found []symptom) {
	if u.State == depgraph.Errored {
		return []symptom{{Key: symptomKey("", fmt.Sprint(u.Reasons))}}
	}
	for i, f := range u.Findings {
		found = append(found, symptom{Key: symptomKey(oldNames.Replace(f.File), oldNames.Replace(f.Message)), Finding: &u.Findings[i]})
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
		line = strings.TrimRight(line, " \t\r\n")
		found = append(found, counted(line)...)
		if line != "" && !isSuccess(line) && !slices.ContainsFunc(u.Findings, func(f depgraph.Finding) bool { return strings.Contains(line, f.Message) }) {
			found = append(found, symptom{Key: symptomKey("", oldNames.Replace(line)), Line: line, isAside: len(u.Findings) > 0 && !failtext.Matches(line)})
		}
	}
	if len(found) == 0 {
		found = []symptom{{Key: "silent"}}
	}
	return found
}

// counted returns a symptom for each failure that a line such as "2 failed" counts, so that a higher number is news and a lower one is not.
func counted(line string) (found []symptom) {
	for _, m := range failureCount().FindAllStringSubmatch(line, -1) {
		n, _ := strconv.Atoi(m[1]) // the pattern allows only digits
		found = append(found, slices.Repeat([]symptom{{Key: "count of " + m[2]}}, n)...)
	}
	if len(found) > 0 {
		found[0].Line = line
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
