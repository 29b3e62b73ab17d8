package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"revalidate/checkers"
	"revalidate/depgraph"
)

const (
	draft7    = "http://json-schema.org/draft-07/schema#"
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
)

type object = map[string]any

// location names a schema by its file and its JSON Pointer there.
type location struct{ file, pointer string }

func (s location) at(steps ...string) location {
	for _, step := range steps {
		s.pointer += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(step)
	}
	return s
}

// schemaSet is a schema with those that it refers to. It is not safe for concurrent use,
// except for the field read, which no longer changes once top is resolved.
type schemaSet struct {
	w      checkers.Workspace
	before func(path string)
	top    location
	read   []depgraph.Input
	draft  string
	// documents are by path. idFolders maps the folder of each $id to the workspace's folder that stands for it.
	documents map[string]any
	idFolders map[string]string
	resolved  map[location]*jsonschema.Resolved
	// acyclic is true for a schema that leads into no cycle of references, and false while it is being visited.
	acyclic map[location]bool
}

func (set *schemaSet) document(file string) (any, error) {
	if document, known := set.documents[file]; known {
		return document, nil
	}
	in := depgraph.Input{Kind: depgraph.File, Name: file}
	set.before(file)
	if !slices.Contains(set.read, in) {
		set.read = append(set.read, in)
	}
	if exists, err := set.w.Files().Exists(file); err != nil || !exists {
		return nil, errors.Join(err, fmt.Errorf("%s does not exist", file))
	}
	doc, r, err := set.w.Files().Find(in)
	if err != nil {
		return nil, err
	}
	var document any
	if values := doc.Values(r); len(values) != 1 || json.Unmarshal(values[0].JSON, &document) != nil {
		return nil, fmt.Errorf("%s is not one value of JSON, YAML or TOML", file)
	}
	if top, isObject := document.(object); isObject {
		draft, _ := top["$schema"].(string)
		switch {
		case strings.Contains(draft, "/draft-07/") || strings.Contains(draft, "/draft-06/"):
			draft = draft7
		case draft == "" && set.draft != "":
			draft = set.draft
		case draft == "" || strings.Contains(draft, "/2020-12/"):
			draft = draft2020
		default:
			return nil, fmt.Errorf("%s is written for %s; only drafts 6, 7 and 2020-12 are understood", file, draft)
		}
		if top["$schema"] = draft; set.draft == "" {
			set.draft = draft
		}
		if id, _ := top["$id"].(string); strings.Contains(id, "://") {
			set.idFolders[id[:strings.LastIndexByte(id, '/')+1]] = file[:strings.LastIndexByte(file, '/')+1]
		}
	}
	set.documents[file] = document
	return document, nil
}

// fileAt returns the file that stands for an address: one beside a schema whose $id is beside that address.
func (set *schemaSet) fileAt(address *url.URL) (string, error) {
	bare := address.Scheme + "://" + address.Host + address.Path
	for _, prefix := range slices.Backward(slices.Sorted(maps.Keys(set.idFolders))) {
		if rest, ok := strings.CutPrefix(bare, prefix); ok && !slices.Contains(strings.Split(rest, "/"), "..") {
			return set.idFolders[prefix] + rest, nil
		}
	}
	return "", fmt.Errorf("it refers to %s, and nothing is fetched; save that schema in the workspace and refer to it by its path", address.Redacted())
}

func (s location) address() *url.URL {
	return &url.URL{Scheme: "file", Path: "/" + s.file, Fragment: s.pointer}
}

// resolve returns a validator for the schema at a location.
func (set *schemaSet) resolve(s location) (*jsonschema.Resolved, error) {
	if r := set.resolved[s]; r != nil {
		return r, nil
	}
	if _, err := set.document(s.file); err != nil {
		return nil, err
	}
	var cause error
	r, err := (&jsonschema.Schema{Schema: set.draft, Ref: s.address().String()}).Resolve(&jsonschema.ResolveOptions{Loader: func(address *url.URL) (*jsonschema.Schema, error) {
		var file string
		var document any
		if file, cause = set.fileAt(address); cause == nil {
			document, cause = set.document(file)
		}
		if cause != nil {
			return nil, cause
		}
		data, _ := json.Marshal(document) // it came from JSON
		var schema jsonschema.Schema
		return &schema, json.Unmarshal(data, &schema)
	}})
	if cause != nil {
		return nil, cause
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", s.file, err)
	}
	if s == set.top {
		for _, file := range slices.Sorted(maps.Keys(set.documents)) {
			if err := set.refuseCycles(objectsIn(location{file: file}, set.documents[file])); err != nil {
				return nil, err
			}
		}
	}
	set.resolved[s] = r
	return r, nil
}

// schemaAt returns nil for a schema that is true, false or not there.
func (set *schemaSet) schemaAt(s location) object {
	value := set.documents[s.file]
	for _, step := range strings.Split(s.pointer, "/")[1:] {
		if list, isList := value.([]any); isList {
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
				value = list[i]
				continue
			}
		}
		members, _ := value.(object)
		value = members[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
	}
	schema, _ := value.(object)
	return schema
}

// follow returns where a reference leads, if that is a file with a pointer or an anchor.
func (set *schemaSet) follow(from location, reference any) (location, bool) {
	text, isText := reference.(string)
	address, err := from.address().Parse(text)
	if !isText || err != nil {
		return location{}, false
	}
	file, err := set.fileAt(address)
	to := location{file, address.Fragment}
	if name := address.Fragment; !strings.Contains(text, "#") {
		to.pointer = ""
	} else if name != "" && name[0] != '/' {
		for _, s := range objectsIn(location{file: file}, set.documents[file]) {
			if schema := set.schemaAt(s); schema["$anchor"] == name || schema["$dynamicAnchor"] == name || schema["$id"] == "#"+name {
				to = s
			}
		}
	}
	return to, err == nil && (to.pointer == "" || to.pointer[0] == '/')
}

// objectsIn returns the location of every object in a value, outermost first.
func objectsIn(s location, value any) (locations []location) {
	switch value := value.(type) {
	case object:
		locations = []location{s}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			locations = append(locations, objectsIn(s.at(key), value[key])...)
		}
	case []any:
		for i, item := range value {
			locations = append(locations, objectsIn(s.at(strconv.Itoa(i)), item)...)
		}
	}
	return locations
}

// refuseCycles fails if a schema applies itself to the same value without end, since the validator would overflow its stack.
func (set *schemaSet) refuseCycles(locations []location) error {
	for _, s := range locations {
		schema := set.schemaAt(s)
		if acyclic, seen := set.acyclic[s]; acyclic || schema == nil {
			continue
		} else if seen {
			return fmt.Errorf("%s#%s refers to itself without end", s.file, s.pointer)
		}
		set.acyclic[s] = false
		next := set.inPlace(s, "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies")
		if to, ok := set.follow(s, schema["$dynamicRef"]); ok {
			next = append(next, to)
		}
		if err := set.refuseCycles(append(next, s.at("not"), s.at("if"), s.at("then"), s.at("else"))); err != nil {
			return err
		}
		set.acyclic[s] = true
	}
	return nil
}

// inPlace returns the schemas that one applies to the same value by its $ref and by these keywords.
func (set *schemaSet) inPlace(s location, keywords ...string) (locations []location) {
	schema := set.schemaAt(s)
	if to, ok := set.follow(s, schema["$ref"]); ok {
		locations = append(locations, to)
	}
	for _, keyword := range keywords {
		list, _ := schema[keyword].([]any)
		for i := range list {
			locations = append(locations, s.at(keyword, strconv.Itoa(i)))
		}
		members, _ := schema[keyword].(object)
		for key := range members {
			locations = append(locations, s.at(keyword, key))
		}
	}
	return locations
}
