package region

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

// object is a JSON object as package json reads it.
type object = map[string]any

func decodeJSON(data []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	return d.Decode(into)
}

// encodeJSON writes what decodeJSON read, with sorted keys.
func encodeJSON(v any) []byte {
	data, _ := json.Marshal(v) // it holds only what JSON can
	return data
}

func objectAt(v any, keys ...string) object {
	o, _ := v.(object)
	for _, key := range keys {
		o, _ = o[key].(object)
	}
	return o
}

func listAt(v any, key string) []any {
	list, _ := objectAt(v)[key].([]any)
	return list
}

func stringAt(v any, key string) string {
	s, _ := objectAt(v)[key].(string)
	return s
}

// parseNotebook returns a region for each cell of a Jupyter notebook.
func parseNotebook(f file) (outline, error) {
	parsed, err := fromText(parseJSON)(f)
	if err != nil {
		return nil, err
	}
	data := parsed.(*dataOutline)
	var book object
	list, _ := data.lookup("/cells").(*dataNode)
	if decodeJSON(data.write(data.top), &book) != nil || list == nil || list.value.kind != arrayKind {
		return nil, faultf(`the file has no list of "cells", so it is not a notebook of format 4; save it again with Jupyter`)
	}
	kernel := objectAt(book, "metadata", "kernelspec")
	// alone returns cells as a notebook of their own.
	alone := func(metadata object, cells ...any) *made {
		part := func() ([]byte, error) {
			return endLine(encodeJSON(object{"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": append([]any{}, cells...)})), nil
		}
		r := &made{asPart: part, asText: func() []byte { return encodeJSON(metadata) }}
		r.sum = func() depgraph.Digest { return depgraph.Sum(r.part()) }
		return r
	}
	common := object{}
	if kernel != nil {
		common["kernelspec"] = object{"name": kernel["name"], "display_name": kernel["name"]}
	}
	var cells []node
	taken := map[string]bool{}
	for i, item := range listAt(book, "cells") {
		cell, at := objectAt(item), list.value.members[i].spans[0]
		id := stringAt(cell, "id")
		if !addressable(id) {
			id = strconv.Itoa(i + 1)
		}
		if cell == nil || taken[id] {
			return nil, &SyntaxError{data.src.line(at.Start), "this is not a cell with an id of its own; save the notebook again with Jupyter"}
		}
		taken[id] = true
		forgetRun(cell)
		r := alone(common, cell)
		r.place = place{selector: "cell=" + id, kind: strings.TrimSpace(stringAt(cell, "cell_type") + " cell"), spans: []depgraph.Span{at}, extent: at}
		r.asText = func() []byte { return cellText(cell) }
		r.links = func() []Link { return cellLinks(cell) }
		cells = append(cells, r)
	}
	metadata := object{}
	maps.Copy(metadata, objectAt(book, "metadata"))
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return among("kernelspec language_info widgets vscode", key) })
	var rest *made
	if len(metadata) > 0 {
		rest = alone(metadata)
	}
	root := joined(data.src.whole(), cells, rest)
	root.extent, root.rest.extent = data.src.whole(), data.src.whole()
	return newNamedOutline(root, strings.ToLower, "the notebook has no cells"), nil
}

// forgetRun takes out of a cell what running or viewing it changes, but for its outputs.
func forgetRun(cell object) {
	delete(cell, "id")
	maps.DeleteFunc(objectAt(cell, "metadata"), func(key string, _ any) bool {
		return among("execution ExecuteTime executionInfo outputId collapsed scrolled trusted", key)
	})
	joinLines := func(o object, key string) {
		var text strings.Builder
		lines, isList := o[key].([]any)
		for _, line := range lines {
			s, isString := line.(string)
			isList = isList && isString
			text.WriteString(s)
		}
		if isList {
			o[key] = text.String()
		}
	}
	for _, o := range append([]any{cell}, listAt(cell, "outputs")...) {
		if _, counted := objectAt(o)["execution_count"]; counted {
			objectAt(o)["execution_count"] = nil
		}
		joinLines(objectAt(o), "source")
		joinLines(objectAt(o), "text")
		for kind := range objectAt(o, "data") {
			if !strings.HasSuffix(kind, "json") {
				joinLines(objectAt(o, "data"), kind)
			}
		}
	}
}

// cellText is the source, and then what the cell printed.
func cellText(cell object) []byte {
	text := endLine([]byte(stringAt(cell, "source")))
	for _, o := range listAt(cell, "outputs") {
		if printed := stringAt(o, "text") + stringAt(objectAt(o, "data"), "text/plain") + stringAt(o, "evalue"); printed != "" {
			text = endLine(append(append(text, '\n'), printed...))
		}
	}
	return text
}

func cellLinks(cell object) []Link {
	if stringAt(cell, "cell_type") != "markdown" {
		return nil
	}
	links, err := markdownLinks([]byte(stringAt(cell, "source")))
	if err != nil {
		return []Link{{Fault: err.Error()}}
	}
	for i := range links {
		links[i].Line = 0
	}
	return slices.DeleteFunc(links, func(l Link) bool { return strings.HasPrefix(l.Target, "#") })
}

// harmNotebook changes the source and the printed text of cells.
func harmNotebook(t target) []harm {
	parsed, err := fromText(parseJSON)(t.file)
	if err != nil {
		return nil
	}
	data := parsed.(*dataOutline)
	numbers, words := harm{what: "numbers changed"}, harm{what: "text garbled"}
	for _, n := range appendDescendants(nil, data.lookup("/cells")) {
		steps, v := strings.Split(n.where().selector, "/"), n.(*dataNode).value
		if v.kind == stringKind && t.covers(n.where().spans[0]) && slices.ContainsFunc(steps, func(step string) bool { return among("source text text~1plain", step) }) {
			at := data.valueIn(n.where().spans[0], !isDigits(steps[len(steps)-1]))
			numbers.edits = append(numbers.edits, splice{at, string(appendQuoted(nil, otherDigits(v.text)))})
			words.edits = append(words.edits, splice{at, string(appendQuoted(nil, garble(v.text)))})
		}
	}
	return []harm{numbers, words}
}
