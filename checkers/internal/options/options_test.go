package options

import (
	"fmt"
	"slices"
	"testing"

	"revalidate/checkers"
)

type keys = map[string]any

func reader(options keys) *Reader {
	return OverFiles("demo", checkers.Spec{HasInputs: true, Options: options})
}

func TestValues(t *testing.T) {
	o := reader(keys{"flags": "-a  -b", "must": []any{"^b$"}, "min_time": int64(2), "max_time": "1m30s"})
	if words, given := o.Words("flags", ""); !given || !slices.Equal(words, []string{"-a", "-b"}) {
		t.Errorf("got the words %q", words)
	}
	if p := o.Patterns("must")[0]; !p.MatchString("a\nb\nc") || PatternText(p) != "'^b$'" {
		t.Errorf("got the pattern %v", p)
	}
	b := o.Bounds("time", o.Seconds)
	for measure, want := range map[float64]string{1: "min_time is 2", 2: "", 90: "", 90.5: "max_time is 90"} {
		if got := b.Violation(measure); got != want {
			t.Errorf("%v: got %q, want %q", measure, got, want)
		}
	}
	if !b.Set() || o.Bounds("size", o.Number).Set() || o.Err() != nil {
		t.Errorf("got %+v, %v", b, o.Err())
	}
}

func TestErrors(t *testing.T) {
	for want, options := range map[string]keys{
		`"flags" must be a list of strings`:                      {"flags": []any{int64(1)}},
		`"must" must be a regular expression, or a list of them`: {"must": ""},
		`"min_time" must be a number that is not negative`:       {"min_time": true},
		`"max_time" must be a number that is not negative`:       {"max_time": -0.5},
		`"max_time" is not a length of time`:                     {"max_time": "soon"},
		`"max_time" is less than min_time`:                       {"min_time": 2.0, "max_time": 1.0},
		`"musst" is no option of demo`:                           {"musst": "a", "min_time": true},
	} {
		o := reader(options)
		o.Words("flags", "")
		o.Patterns("must")
		o.Bounds("time", o.Seconds)
		if got := fmt.Sprint(o.Err()); got != want {
			t.Errorf("%v: got %s, want %s", options, got, want)
		}
	}
}
