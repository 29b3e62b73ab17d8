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

// site is a schema by its file and its JSON Pointer there.
type site struct{ file, pointer string }

func (s site) at(steps ...string) site {
	for _, step := range steps {
		s.pointer += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(step)
	}
	return s
}

// library is a schema with those that it refers to. It serves one goroutine, but for read, which is complete once top is resolved.
type library struct {
	w      checkers.Workspace
	before func(path string)
	top    site
	read   []depgraph.Input
	draft  string
	// documents are by path. homes has the folder of the workspace that stands for the folder of each $id.
	documents map[string]any
	homes     map[string]string
	resolved  map[site]*jsonschema.Resolved
	// sound has the schemas from which no reference leads in a circle; it is false while that is being found out.
	sound map[site]bool
}

func newLibrary(w checkers.Workspace, address string, before func(string)) *library {
	file, pointer, _ := strings.Cut(address, "#")
	return &library{
		w: w, before: before, top: site{file, pointer},
		documents: map[string]any{}, homes: map[string]string{"file:///": ""}, resolved: map[site]*jsonschema.Resolved{}, sound: map[site]bool{},
	}
}

func (l *library) document(file string) (any, error) {
	if document, known := l.documents[file]; known {
		return document, nil
	}
	in := depgraph.Input{Kind: depgraph.File, Name: file}
	l.before(file)
	if !slices.Contains(l.read, in) {
		l.read = append(l.read, in)
	}
	if exists, err := l.w.Files().Exists(file); err != nil || !exists {
		return nil, errors.Join(err, fmt.Errorf("%s does not exist", file))
	}
	doc, r, err := l.w.Files().Find(in)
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
		case draft == "" && l.draft != "":
			draft = l.draft
		case draft == "" || strings.Contains(draft, "/2020-12/"):
			draft = draft2020
		default:
			return nil, fmt.Errorf("%s is written for %s; only drafts 6, 7 and 2020-12 are understood", file, draft)
		}
		if top["$schema"] = draft; l.draft == "" {
			l.draft = draft
		}
		if id, _ := top["$id"].(string); strings.Contains(id, "://") {
			l.homes[id[:strings.LastIndexByte(id, '/')+1]] = file[:strings.LastIndexByte(file, '/')+1]
		}
	}
	l.documents[file] = document
	return document, nil
}

// fileAt returns the file that stands for an address: one beside a schema whose $id is beside that address.
func (l *library) fileAt(address *url.URL) (string, error) {
	bare := address.Scheme + "://" + address.Host + address.Path
	for _, home := range slices.Backward(slices.Sorted(maps.Keys(l.homes))) {
		if rest, ok := strings.CutPrefix(bare, home); ok && !slices.Contains(strings.Split(rest, "/"), "..") {
			return l.homes[home] + rest, nil
		}
	}
	return "", fmt.Errorf("it refers to %s, and nothing is fetched; save that schema in the workspace and refer to it by its path", address.Redacted())
}

func (s site) address() *url.URL {
	return &url.URL{Scheme: "file", Path: "/" + s.file, Fragment: s.pointer}
}

// resolve returns a validator for the schema at a site.
func (l *library) resolve(s site) (*jsonschema.Resolved, error) {
	if r := l.resolved[s]; r != nil {
		return r, nil
	}
	if _, err := l.document(s.file); err != nil {
		return nil, err
	}
	var cause error
	r, err := (&jsonschema.Schema{Schema: l.draft, Ref: s.address().String()}).Resolve(&jsonschema.ResolveOptions{Loader: func(address *url.URL) (*jsonschema.Schema, error) {
		var file string
		var document any
		if file, cause = l.fileAt(address); cause == nil {
			document, cause = l.document(file)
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
	if s == l.top {
		for _, file := range slices.Sorted(maps.Keys(l.documents)) {
			if err := l.refuseCircles(site{file: file}, l.documents[file]); err != nil {
				return nil, err
			}
		}
	}
	l.resolved[s] = r
	return r, nil
}

// schemaAt returns nil for a schema that is true, false or not there.
func (l *library) schemaAt(s site) object {
	value := l.documents[s.file]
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
func (l *library) follow(from site, reference any) (site, bool) {
	text, isText := reference.(string)
	address, err := from.address().Parse(text)
	if !isText || err != nil {
		return site{}, false
	}
	file, err := l.fileAt(address)
	to := site{file, address.Fragment}
	if name := address.Fragment; !strings.Contains(text, "#") {
		to.pointer = ""
	} else if name != "" && name[0] != '/' {
		_ = eachObject(site{file: file}, l.documents[file], func(s site, schema object) error {
			if schema["$anchor"] == name || schema["$dynamicAnchor"] == name || schema["$id"] == "#"+name {
				to = s
			}
			return nil
		})
	}
	return to, err == nil && (to.pointer == "" || to.pointer[0] == '/')
}

func eachObject(s site, value any, visit func(site, object) error) (err error) {
	switch value := value.(type) {
	case object:
		err = visit(s, value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err == nil {
				err = eachObject(s.at(key), value[key], visit)
			}
		}
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			err = eachObject(s.at(strconv.Itoa(i)), value[i], visit)
		}
	}
	return err
}

// refuseCircles finds schemas that apply themselves to the same value without end, on which the validator would overflow its stack.
func (l *library) refuseCircles(s site, document any) error {
	var visit func(site, object) error
	visit = func(s site, schema object) error {
		if sound, seen := l.sound[s]; sound || schema == nil {
			return nil
		} else if seen {
			return fmt.Errorf("%s#%s refers to itself without end", s.file, s.pointer)
		}
		l.sound[s] = false
		next := l.inPlace(s, "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies")
		if to, ok := l.follow(s, schema["$dynamicRef"]); ok {
			next = append(next, to)
		}
		for _, to := range append(next, s.at("not"), s.at("if"), s.at("then"), s.at("else")) {
			if err := visit(to, l.schemaAt(to)); err != nil {
				return err
			}
		}
		l.sound[s] = true
		return nil
	}
	return eachObject(s, document, visit)
}

// inPlace returns the schemas that one applies to the same value by its $ref and by these keywords.
func (l *library) inPlace(s site, keywords ...string) (sites []site) {
	schema := l.schemaAt(s)
	if to, ok := l.follow(s, schema["$ref"]); ok {
		sites = append(sites, to)
	}
	for _, keyword := range keywords {
		list, _ := schema[keyword].([]any)
		for i := range list {
			sites = append(sites, s.at(keyword, strconv.Itoa(i)))
		}
		members, _ := schema[keyword].(object)
		for key := range members {
			sites = append(sites, s.at(keyword, key))
		}
	}
	return sites
}
