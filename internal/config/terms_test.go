package config

import "testing"

func TestEveryKeyIsInTheTerms(t *testing.T) {
	c, err := Parse([]byte(`[checks.a]
use = "x"
[checks.b]
run = "x"
hermetic = true
remote = true
platform = {a = "b"}
[checks.c]
run = "x"
dir = "x"
inputs = ["x"]
optional_inputs = ["x"]
outputs = ["y"]
each = "x"
needs = ["a"]
env = ["X"]
ignore_env = ["Y"]
ignore_untraced = ["z"]
tools = ["x"]
setup = "x"
teardown = "x"
tags = ["x"]
trace = false
manual = true
cache = false
retries = 1
`))
	if err != nil {
		t.Fatal(err)
	}
	guarded := map[string]bool{"timeout": true, "lock": true}
	for _, check := range c.Checks {
		for key := range check.Term().Keys {
			guarded[key] = true
		}
	}
	for _, key := range keyNames(checkKeys) {
		if !guarded[key] {
			t.Errorf("a change to %q would need no approval", key)
		}
	}
}
