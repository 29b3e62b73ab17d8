package mutation

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

// A survey is what is known about the whole project when one file's edits are made.
type survey struct {
	// sources has the text of the code and the tests, by path.
	sources map[string]string
	// code has the paths of those that are not tests, sorted.
	code []string
	// mentions counts how often each word occurs in them.
	mentions map[string]int
	// variables are those of the environment that they read by name.
	variables []string
}

var (
	word         = regexp.MustCompile(`\w+`)
	variableRead = regexp.MustCompile(`(?:[gG]etenv\(|LookupEnv\(|environ\.get\(|environ\[)["'](\w+)["']|process\.env\.(\w+)`)
)

func newSurvey(sources map[string]string) *survey {
	s, variables := &survey{sources: sources, mentions: map[string]int{}}, map[string]bool{}
	for _, text := range sources {
		for _, w := range word.FindAllString(text, -1) {
			s.mentions[w]++
		}
		for _, m := range variableRead.FindAllStringSubmatch(text, -1) {
			variables[m[1]+m[2]] = true
		}
	}
	// With another value for one of these, tests would write outside their copy.
	s.variables = slices.DeleteFunc(slices.Sorted(maps.Keys(variables)), func(name string) bool { return name == "HOME" || name == "TMPDIR" })
	s.code = slices.DeleteFunc(s.files(), harness.IsTest)
	return s
}

// files returns the paths of the sources, sorted.
func (s *survey) files() []string { return slices.Sorted(maps.Keys(s.sources)) }

// used says whether a name occurs anywhere but in its own definition.
func (s *survey) used(name string) bool { return s.mentions[name] > 1 }

// one picks an item by a position in a file, so that different places get different items.
func one[T any](items []T, position int) T { return items[position%len(items)] }

// Find lists and numbers every edit that could be made. Some may not compile. If cover is set, it
// runs the tests once in the copy, to mark the edits in code that they do not execute.
func Find(c *harness.Copy, cover bool) (edits []Edit) {
	sources := map[string]string{}
	for _, file := range c.Files() {
		if c.IsSource(file) {
			sources[file] = string(c.Read(file))
		} else if strings.Contains(file, "/") && !harness.IsAside(file) {
			edits = append(edits, dataEdits(file, string(c.Read(file)))...)
		}
	}
	find := scriptEdits
	if c.IsGo() {
		find = goEdits
	} else if c.IsRust() {
		find = rustEdits
	}
	edits = append(edits, find(newSurvey(sources), c, cover)...)
	for i := range edits {
		edits[i].Number = i + 1
	}
	return edits
}

// dataEdits changes one letter in the middle of a text file.
func dataEdits(file, text string) []Edit {
	middle := len(text) / 2
	i := strings.IndexFunc(text[middle:], func(r rune) bool { return 'a' <= r && r < 'z' })
	if i < 0 || strings.Contains(text, "\x00") {
		return nil
	}
	at := middle + i
	prose := slices.Contains([]string{"", ".md", ".rst", ".po", ".pot", ".bazel", ".pyi"}, path.Ext(file))
	return []Edit{{
		Class: classData, Kind: "letter", File: file, line: 1 + strings.Count(text[:at], "\n"), offset: at,
		before: string(text[at]), after: string(text[at] + 1), subject: path.Dir(file), Unlikely: prose && !harness.IsTest(file),
	}}
}
