package builtin_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"revalidate/checkers"
	"revalidate/checkers/builtin"
)

func TestManualAndSchemaHaveEveryOption(t *testing.T) {
	var schema struct {
		Defs struct {
			Options struct{ Properties map[string]any }
		} `json:"$defs"`
	}
	data, err := os.ReadFile("../../docs/config.schema.json")
	tests, testsErr := os.ReadFile("../../docs/tests.md")
	documents, documentsErr := os.ReadFile("../../docs/documents.md")
	if err = cmp.Or(err, testsErr, documentsErr, json.Unmarshal(data, &schema)); err != nil {
		t.Fatal(err)
	}
	manual, described := string(tests)+string(documents), schema.Defs.Options.Properties
	var all []string
	for _, kind := range builtin.Kinds {
		if kind.Name == "" {
			continue
		}
		// A checker answers an unknown option with the list of its own.
		_, err := kind.New(checkers.Spec{HasInputs: true, Options: map[string]any{"no-such-option": 1}})
		refusal, refused := errors.AsType[*checkers.OptionError](err)
		if !refused {
			t.Fatalf("%s: %v", kind.Name, err)
		}
		options := strings.Split(strings.TrimPrefix(refusal.Hint, "its options are "), ", ")
		all = append(all, options...)
		for _, name := range append(options, kind.Name) {
			if !strings.Contains(manual, "`"+name+"`") {
				t.Errorf("%s: the manual lacks %s", kind.Name, name)
			}
		}
	}
	slices.Sort(all)
	all = slices.Compact(all)
	if got := slices.Sorted(maps.Keys(described)); !slices.Equal(got, all) {
		t.Errorf("the schema has the options %q, want %q", got, all)
	}
}
