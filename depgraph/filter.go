package depgraph

import (
	"iter"
	"slices"
	"strings"
)

// Filter is a list of rules that change which members a composite input or a listing counts.
type Filter struct {
	// rules is a string, and not a slice, so that a Filter is comparable. Each
	// rule is its Rule, its argument and a NUL.
	rules string
}

func (f Filter) encode() string { return f.rules }

// Rule says what a filter does with an argument. Receipts store these values.
type Rule byte

// The rules of a filter.
const (
	ExcludeGlob        Rule = '!' // leave out what a glob matches, with all under it
	ExcludePath        Rule = '=' // leave out a path, with all under it
	IncludeDotEnv      Rule = '+' // count .env* files although git ignores them; the argument is empty
	IncludeIgnored     Rule = '*' // in a listing, count what git ignores; the argument is empty
	OnlyIgnored        Rule = 'i' // in a glob, count just what git ignores; the argument is empty
	ExcludeCaches      Rule = 'c' // leave out the ignored folders that are marked as caches; the argument is empty
	ExcludeFolders     Rule = '/' // in a listing outside the workspace, leave out folders; the argument is empty
	IncludeTimes       Rule = 't' // in a listing outside the workspace, count each file's size and time; the argument is empty
	IncludePermissions Rule = 'p' // count the permissions and owner of a glob's files, or of a listing's folder; the argument is empty
	IncludeVariable    Rule = '$' // count a variable although it describes the session
	MembersInFile      Rule = '#' // give the regions that it matches the qualifier InFile; the argument is empty
)

// With returns the input with a filter that also has the rule, once for each argument.
func (in Input) With(rule Rule, arguments ...string) Input {
	if len(arguments) == 0 {
		return in
	}
	var rules strings.Builder
	rules.WriteString(EncodeQualifier(in.Qualifier))
	for _, argument := range slices.Compact(slices.Sorted(slices.Values(arguments))) {
		rules.WriteByte(byte(rule))
		rules.WriteString(argument)
		rules.WriteByte(0)
	}
	in.Qualifier = Filter{rules.String()}
	return in
}

// Rules yields the rules of an input's filter, each with its argument.
func (in Input) Rules() iter.Seq2[Rule, string] {
	return func(yield func(Rule, string) bool) {
		filter, _ := in.Qualifier.(Filter)
		for rule := range strings.SplitSeq(filter.rules, "\x00") {
			if rule != "" && !yield(Rule(rule[0]), rule[1:]) {
				return
			}
		}
	}
}

// Has reports whether an input's filter has a rule.
func (in Input) Has(rule Rule) bool {
	for other := range in.Rules() {
		if other == rule {
			return true
		}
	}
	return false
}

// WholeWorkspace returns the input that stands for every file of the workspace.
func WholeWorkspace() Input { return Input{Kind: Glob, Name: "**"}.With(IncludeDotEnv, "") }

// standsInForReads reports whether a glob counts only since a check may have read its files unseen. No config can write such a filter.
func (in Input) standsInForReads() bool { return in.Has(IncludeDotEnv) || in.Has(OnlyIgnored) }

// WithPermissions returns a file, a glob of files or a listing as an input whose permissions count. Any other input is returned as it is.
func (in Input) WithPermissions() Input {
	switch {
	case in.Kind == Glob && in.Selector == "", in.Kind == Listing:
		return in.With(IncludePermissions, "")
	case (in.Kind == File || in.Kind == Stat) && in.Qualifier == nil:
		in.Qualifier = Permissions{}
	}
	return in
}
