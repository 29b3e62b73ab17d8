//go:build linux && amd64

package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"revalidate/cache"
)

// contains reports whether a value has all that an earlier one had. Objects may gain fields.
func contains(now, was any) bool {
	switch was := was.(type) {
	case map[string]any:
		object, ok := now.(map[string]any)
		for key := range was {
			ok = ok && contains(object[key], was[key])
		}
		return ok
	case []any:
		list, ok := now.([]any)
		return ok && slices.EqualFunc(list, was, contains)
	}
	return now == was
}

// Receipts name the system that they were made on, so these hold only on that one.
func TestWhatReleasesStoredStillReadsTheSame(t *testing.T) {
	samples, _ := filepath.Glob("../../testdata/frozen/*/output")
	if len(samples) == 0 {
		t.Fatal("no samples")
	}
	for _, output := range samples {
		sample := filepath.Dir(output)
		s := newSandbox(t, "")
		s.must(os.Remove(filepath.Join(s.root, "revalidate.toml")))
		s.must(os.CopyFS(s.root, os.DirFS(sample)))
		s.shell("mv store .revalidate; rm -r output bundle")
		commands, err := os.ReadDir(output)
		s.must(err)
		for _, command := range commands {
			text, err := os.ReadFile(filepath.Join(output, command.Name()))
			s.must(err)
			printed, _ := s.command(binary, strings.Split(strings.TrimSuffix(command.Name(), ".json")+"+--json", "+")...).Output() // ok says what the exit code does
			var now, was any
			s.must(errors.Join(json.Unmarshal(printed, &now), json.Unmarshal(text, &was), fitsOutputSchema(string(text))))
			if !contains(now, was) || strings.Contains(string(printed), `"notices"`) {
				t.Errorf("%s gives\n%s\nand gave\n%s", command.Name(), printed, text)
			}
		}
		s.ran()

		// Writing a decision keeps all the others.
		before, err := os.ReadFile(filepath.Join(sample, "revalidate.approvals"))
		s.must(err)
		s.exits(0, "approve", "prose")
		after, err := os.ReadFile(filepath.Join(s.root, "revalidate.approvals"))
		s.must(err)
		s.says(string(after), strings.Split(string(before), "\n")...)

		packed, err := os.ReadFile(filepath.Join(sample, "bundle"))
		s.must(err)
		entries, err := cache.Unpack(packed)
		if err != nil || len(entries) == 0 {
			t.Fatalf("the bundle has %d receipts: %v", len(entries), err)
		}
		for _, e := range entries {
			s.exits(0, "receipt", e.Receipt.ID.String())
		}
	}
}
