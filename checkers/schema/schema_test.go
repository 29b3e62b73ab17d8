package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// loaded returns a set that has read its one file already.
func loaded(t *testing.T, schema string) *schemaSet {
	t.Helper()
	return &schemaSet{
		top: location{file: "s.json"}, draft: draft2020, documents: map[string]any{"s.json": decode(t, schema)},
		idFolders: map[string]string{"file:///": ""}, resolved: map[location]*jsonschema.Resolved{}, acyclic: map[location]bool{},
	}
}

func TestViolationsPointAtTheValue(t *testing.T) {
	set := loaded(t, `{"required": ["id"], "additionalProperties": false,
		"properties": {"id": true, "a/b": {"items": {"$ref": "#small"}}}, "$defs": {"n": {"$anchor": "small", "maximum": 2}}}`)
	for value, want := range map[string][]violation{
		`{"id": 1, "a/b": [2]}`:      nil,
		`{"id": 1, "a/b": [1, 2.5]}`: {{"/a~1b/1", "maximum: 2.5 is greater than 2"}},
		`{"x": 1}`:                   {{"/x", "the schema does not allow it here"}, {"", `the required key "id" is missing`}},
	} {
		if got := set.violations(set.top, decode(t, value), ""); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

func TestCyclesAreRefused(t *testing.T) {
	for schema, want := range map[string]string{
		`{"$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}}`:   "<nil>",
		`{"$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}}`: "s.json#/$defs/a refers to itself without end",
		`{"$defs": {"a": {"not": {"$ref": "#/$defs/a"}}}}`:     "s.json#/$defs/a refers to itself without end",
	} {
		set := loaded(t, schema)
		if _, err := set.resolve(set.top); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", schema, err, want)
		}
	}
}
