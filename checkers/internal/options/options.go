// Package options reads the keys beside "use", so that every checker refuses a wrong one in the same words.
// It touches nothing.
package options

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/internal/suggest"
)

// Reader reads the keys beside "use". It keeps the first error, for [Reader.Err].
type Reader struct {
	spec    checkers.Spec
	checker string
	known   []string
	err     error
}

// OverFiles begins to read the options of a checker that looks at the check's inputs, or at the matches of its `each`.
func OverFiles(checker string, spec checkers.Spec) *Reader {
	o := &Reader{spec: spec, checker: checker}
	if spec.Each == "" && !spec.HasInputs {
		o.err = &checkers.OptionError{Key: "use", Message: checker + " has nothing to look at", Hint: `name files or regions with inputs = ["..."] or each = "..."`}
	}
	return o
}

// OverTests begins to read the options of a checker that lists its own units. The hint says how to choose among them.
func OverTests(checker string, spec checkers.Spec, hint string) *Reader {
	o := &Reader{spec: spec, checker: checker}
	if spec.Each != "" {
		o.err = &checkers.OptionError{Key: "each", Message: checker + " lists its own units, so it takes no `each`", Hint: hint}
	}
	return o
}

// Refuse notes that a key is wrong. The message continues a sentence that begins with the key.
func (o *Reader) Refuse(key, message, hint string) {
	if o.err == nil {
		o.err = &checkers.OptionError{Key: key, Message: fmt.Sprintf("%q %s", key, message), Hint: hint}
	}
}

// Value returns a key's value, or nil.
func (o *Reader) Value(key string) any {
	o.known = append(o.known, key)
	return o.spec.Options[key]
}

// Words returns a list of strings, or the words of one string, and whether the key is there.
func (o *Reader) Words(key, example string) (words []string, given bool) {
	value := o.Value(key)
	if text, isText := value.(string); isText || value == nil {
		return strings.Fields(text), isText
	}
	list, isList := value.([]any)
	for _, item := range list {
		word, _ := item.(string)
		words = append(words, word)
	}
	if !isList || slices.Contains(words, "") {
		o.Refuse(key, "must be a list of strings", "write it like "+example)
	}
	return words, true
}

// Float returns any number, or NaN for a value of another type, and whether the key is there.
func (o *Reader) Float(key string) (float64, bool) {
	switch value := o.Value(key).(type) {
	case nil:
		return 0, false
	case int64:
		return float64(value), true
	case float64:
		return value, true
	}
	return math.NaN(), true
}

// Number returns a number that is not negative, and whether the key is there.
func (o *Reader) Number(key string) (float64, bool) {
	n, given := o.Float(key)
	if n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		o.Refuse(key, "must be a number that is not negative", "write it like 10, without quotes or a sign")
	}
	return n, given
}

// Seconds returns a length of time, written as seconds or like "1m30s", and whether the key is there.
func (o *Reader) Seconds(key string) (float64, bool) {
	text, isText := o.spec.Options[key].(string)
	if !isText {
		return o.Number(key)
	}
	o.Value(key)
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		o.Refuse(key, "is not a length of time", `write seconds, or a time such as "1m30s"`)
	}
	return d.Seconds(), true
}

// Patterns returns one regular expression or a list of them. In each, ^ and $ match at every line.
func (o *Reader) Patterns(key string) (patterns []*regexp.Regexp) {
	value := o.Value(key)
	list, isList := value.([]any)
	if !isList && value != nil {
		list = []any{value}
	}
	for _, item := range list {
		text, _ := item.(string)
		if _, err := regexp.Compile(text); err != nil {
			o.Refuse(key, "is not a regular expression: "+strings.TrimPrefix(err.Error(), "error parsing regexp: "), `use RE2 syntax in 'single quotes', with \ before a literal ( [ or $`)
		} else if text == "" {
			o.Refuse(key, "must be a regular expression, or a list of them", "write it like 'TODO|FIXME'")
		} else {
			patterns = append(patterns, regexp.MustCompile(multiline+text))
		}
	}
	return patterns
}

const multiline = "(?m)"

// PatternText returns a pattern as the config has it.
func PatternText(pattern *regexp.Regexp) string {
	return "'" + strings.TrimPrefix(pattern.String(), multiline) + "'"
}

// Bounds are the least and the most that a measure may be.
type Bounds struct {
	name        string
	least, most float64
}

// Bounds reads the keys "min_NAME" and "max_NAME", with read.
func (o *Reader) Bounds(name string, read func(key string) (float64, bool)) Bounds {
	b := Bounds{name: name}
	b.least, _ = read("min_" + name)
	var limited bool
	if b.most, limited = read("max_" + name); !limited {
		b.most = math.Inf(1)
	} else if b.most < b.least {
		o.Refuse("max_"+name, "is less than min_"+name, "nothing could pass; change one of them")
	}
	return b
}

// Set reports whether the bounds rule anything out.
func (b Bounds) Set() bool { return b.least > 0 || !math.IsInf(b.most, 1) }

// Violation says which bound a measure is beyond, or returns "".
func (b Bounds) Violation(measure float64) string {
	switch {
	case measure < b.least:
		return fmt.Sprintf("min_%s is %.15g", b.name, b.least)
	case measure > b.most:
		return fmt.Sprintf("max_%s is %.15g", b.name, b.most)
	}
	return ""
}

// Err returns what is wrong with the options. Call it last: a key that has not been read counts as unknown.
func (o *Reader) Err() error {
	for _, key := range slices.Sorted(maps.Keys(o.spec.Options)) {
		if slices.Contains(o.known, key) {
			continue
		}
		hint := "it has no options"
		if near, ok := suggest.Typo(key, o.known); ok {
			hint = fmt.Sprintf("did you mean %q?", near)
		} else if len(o.known) > 0 {
			hint = "its options are " + strings.Join(o.known, ", ")
		}
		return &checkers.OptionError{Key: key, Message: fmt.Sprintf("%q is no option of %s", key, o.checker), Hint: hint}
	}
	return o.err
}
