// Package schema is the checker for JSON, YAML and TOML against a JSON Schema.
// It reads files through the workspace, and touches nothing else: no schema is fetched.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"revalidate/checkers"
	"revalidate/checkers/internal/inspect"
	"revalidate/checkers/internal/options"
	"revalidate/depgraph"
)

type checker struct{ file string }

// New returns the checker for use = "schema".
func New(spec checkers.Spec) (checkers.Checker, error) {
	o := options.OverFiles("schema", spec)
	file, _ := o.Value("schema").(string)
	c := checker{path.Clean(file)}
	if file == "" || strings.Contains(file, "://") || path.IsAbs(file) || strings.HasPrefix(c.file, "../") {
		o.Refuse("schema", "must be the path of a file in the workspace", `write schema = "config.schema.json"; nothing is fetched`)
	}
	return &inspect.Checker{Spec: spec, Check: c.check, Reads: c.reads}, o.Err()
}

// load returns the schema, which lists the files that were read even after an error. It calls before ahead of each read.
func (c checker) load(w checkers.Workspace, before func(path string)) (*schemaSet, error) {
	set, err := w.Memos().Once(c, func() (any, error) {
		file, pointer, _ := strings.Cut(c.file, "#")
		set := &schemaSet{
			w: w, before: before, top: location{file, pointer},
			documents: map[string]any{}, idFolders: map[string]string{"file:///": ""}, resolved: map[location]*jsonschema.Resolved{}, acyclic: map[location]bool{},
		}
		_, err := set.resolve(set.top)
		return set, err
	})
	return set.(*schemaSet), err
}

func (c checker) reads(w checkers.Workspace, _ depgraph.Unit) ([]depgraph.Input, error) {
	set, err := c.load(w, func(string) {})
	return set.read, err
}

func (c checker) check(ins *inspect.Inspection) error {
	set, err := c.load(ins, ins.Guard)
	ins.DependOn(set.read...)
	if err != nil {
		return fmt.Errorf("the schema cannot be used: %w", err)
	}
	doc, r, err := ins.Files().Find(ins.Unit.Subject)
	if err != nil {
		return err
	}
	values := doc.Values(r)
	if len(values) == 0 {
		return fmt.Errorf("%s is no value of JSON, YAML or TOML; leave it out of the check", ins.Unit.Subject.Address())
	}
	for _, v := range values {
		var instance any
		if err := json.Unmarshal(v.JSON, &instance); err != nil {
			return fmt.Errorf("%s has no form in JSON: %w", ins.Unit.Subject.Address(), err)
		}
		for _, f := range set.violations(set.top, instance, v.Selector) {
			at, _ := doc.Find(f.pointer) // a key that cannot be found again has no line
			if f.pointer != "" {
				f.message = f.pointer + ": " + f.message
			}
			ins.Failf(ins.Unit.Subject, max(at.StartLine, r.StartLine), "%s", f.message)
		}
	}
	return nil
}

type violation struct{ pointer, message string }

// maxViolations bounds the findings below one value.
const maxViolations = 100

// violations returns where a value breaks the schema at a location. The validator reports only its
// first error, without a place, so it is run again on each member of a value that it rejects.
func (set *schemaSet) violations(s location, value any, pointer string) (found []violation) {
	validator, err := set.resolve(s)
	if err != nil { // the whole schema was resolved, so this only makes a finding less exact
		return nil
	}
	if err = validator.Validate(value); err == nil {
		return nil
	}
	for _, next := range set.inPlace(s, "allOf") {
		found = append(found, set.violations(next, value, pointer)...)
	}
	member := func(step string, value any, locations ...location) {
		for _, next := range locations {
			if at := (location{pointer: pointer}).at(step).pointer; len(found) < maxViolations {
				found = append(found, set.violations(next, value, at)...)
			}
		}
	}
	schema := set.schemaAt(s)
	switch value := value.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			member(key, value[key], forProperty(s, schema, key)...)
		}
		required, _ := schema["required"].([]any)
		for _, key := range required {
			name, _ := key.(string)
			if _, there := value[name]; !there {
				found = append(found, violation{pointer, "the required key " + strconv.Quote(name) + " is missing"})
			}
		}
	case []any:
		for i, item := range value {
			member(strconv.Itoa(i), item, forItem(s, schema, i)...)
		}
	}
	if len(found) == 0 {
		return []violation{{pointer, describe(err)}}
	}
	return slices.Compact(found)
}

func forProperty(s location, schema object, key string) (locations []location) {
	if properties, _ := schema["properties"].(object); properties[key] != nil {
		locations = append(locations, s.at("properties", key))
	}
	patterns, _ := schema["patternProperties"].(object)
	for _, pattern := range slices.Sorted(maps.Keys(patterns)) {
		if matches, _ := regexp.MatchString(pattern, key); matches {
			locations = append(locations, s.at("patternProperties", pattern))
		}
	}
	if len(locations) == 0 && schema["additionalProperties"] != nil {
		locations = append(locations, s.at("additionalProperties"))
	}
	return locations
}

func forItem(s location, schema object, index int) []location {
	for _, keyword := range []string{"prefixItems", "items"} {
		if list, isList := schema[keyword].([]any); isList && index < len(list) {
			return []location{s.at(keyword, strconv.Itoa(index))}
		}
	}
	if _, isList := schema["items"].([]any); !isList && schema["items"] != nil {
		return []location{s.at("items")}
	}
	return nil
}

// describe returns the validator's message without the path that it took through the schema.
func describe(err error) string {
	const longest = 200
	for strings.HasPrefix(err.Error(), "validating ") && errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	message, _, _ := strings.Cut(err.Error(), "\n")
	switch keyword, _, _ := strings.Cut(message, ":"); keyword {
	case "not":
		return "the schema does not allow it here"
	case "anyOf":
		return "it fits none of the forms that the schema allows"
	case "oneOf":
		return "it does not fit exactly one of the forms that the schema allows"
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return plainNumbers(message)
	}
	message = strings.ReplaceAll(message, "<invalid reflect.Value>", "null")
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest/2]+" ... "+message[len(message)-longest/2:], "")
	}
	return message
}

// plainNumbers rewrites the validator's "5/2" and "2.000000" as people write them.
func plainNumbers(message string) string {
	words := strings.Fields(message)
	for i, word := range words {
		if exact, isNumber := new(big.Rat).SetString(word); isNumber {
			number, _ := exact.Float64()
			words[i] = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return strings.Join(words, " ")
}
