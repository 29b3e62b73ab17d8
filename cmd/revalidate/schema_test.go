package main

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/spf13/cobra"
)

// outputSchema is the published one, closed to the fields that it does not name. Every script's JSON is held to it.
var outputSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	data, err := os.ReadFile("../../docs/output.schema.json")
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	var closeAll func(node any)
	closeAll = func(node any) {
		object, _ := node.(map[string]any)
		for _, child := range object {
			closeAll(child)
		}
		if object["properties"] != nil && object["type"] == "object" {
			object["unevaluatedProperties"] = false
		}
	}
	closeAll(document)
	compiler := jsonschema.NewCompiler()
	if err = cmp.Or(err, compiler.AddResource("output.json", document)); err != nil {
		return nil, err
	}
	return compiler.Compile("output.json")
})

func fitsOutputSchema(stdout string) error {
	schema, err := outputSchema()
	value, parseErr := jsonschema.UnmarshalJSON(strings.NewReader(stdout))
	if err = cmp.Or(err, parseErr); err != nil {
		return err
	}
	return schema.Validate(value)
}

func TestOutputSchemaRefusesOtherObjects(t *testing.T) {
	for _, text := range []string{
		`{"schema": 1}`,
		`{"schema": 1, "ok": true, "units": [], "commitments": [], "more": 1}`,
		`{"schema": 1, "ok": true, "units": [{"check": "a"}], "commitments": []}`,
	} {
		if _, refused := errors.AsType[*jsonschema.ValidationError](fitsOutputSchema(text)); !refused {
			t.Errorf("%s is not refused", text)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(c *cobra.Command) {
		if !c.Hidden && !strings.Contains(c.Example, c.CommandPath()) {
			t.Errorf("%s has no example", c.CommandPath())
		}
		for _, sub := range c.Commands() {
			visit(sub)
		}
	}
	visit((&app{}).root())
}
