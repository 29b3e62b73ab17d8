package agree

import (
	"testing"

	"revalidate/checkers"
	"revalidate/checkers/internal/options"
)

func TestFiguresAsPeopleWriteThem(t *testing.T) {
	type keys = map[string]any
	for _, c := range []struct {
		source, prose string
		keys          keys
		want          bool
	}{
		{"1250000", "$1,250,000.", nil, true},
		{"1250000", "1\u00a0250\u00a0000 €", nil, true},
		{"1250000", "1.250.000", nil, true},
		{"1250000", "1.25 million", nil, true},
		{"1250000", "12,50,000", nil, false},
		{"1234", "1,234", nil, true},
		{"1.234", "1,234", nil, false},
		{"1.234", "1,234", keys{"decimal": ","}, true},
		{"1234", "1.234", keys{"decimal": ","}, true},
		{"1.234", "1.234", keys{"decimal": ","}, false},
		{"0.125", "0,125", nil, true},
		{"1234.5", "1.234,50", nil, true},
		{"-5", "−5", nil, true},
		{"-5", "5", nil, false},
		{"0.12", "12%", nil, true},
		{"12", "12%", nil, false},
		{"$5", "€5", nil, false},
		{"1.1", "1.10", nil, false},
		{"1.1", "1.10", keys{"tolerance": int64(0)}, true},
		{"1.2.3", "1.2.3", nil, true},
		{"1.2.3", "1.23", nil, false},
		{"0.15", "0.1", keys{"tolerance": 0.05}, true},
		{"0.1501", "0.1", keys{"tolerance": 0.05}, false},
		{"1010", "1k", keys{"tolerance": "1%"}, true},
		{"1011", "1k", keys{"tolerance": "1%"}, false},
		{"9007199254740993", "9007199254740992", nil, false},
	} {
		n := readNumbers(options.OverFiles("agree", checkers.Spec{Options: c.keys}))
		if got, _ := n.same(c.source, c.prose, [2]bool{false, true}, false); got != c.want {
			t.Errorf("%s and %s with %v: agree = %v", c.source, c.prose, c.keys, got)
		}
	}
}
