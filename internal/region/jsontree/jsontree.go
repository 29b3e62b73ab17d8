// Package jsontree reads JSON into plain maps and slices, and looks into them without type assertions. It serves
// the formats that are built on JSON, and touches no file, clock or variable.
package jsontree

import (
	"bytes"
	"encoding/json"
)

// Object is a JSON object.
type Object = map[string]any

// Decode keeps numbers as [json.Number], so that none is rounded.
func Decode(data []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	return d.Decode(into)
}

// Encode writes what [Decode] read, with sorted keys.
func Encode(v any) []byte {
	data, _ := json.Marshal(v) // It holds only JSON values.
	return data
}

// Clone returns a deep copy of an object, with the types that [Decode] gives.
func Clone(o Object) (copied Object) {
	_ = Decode(Encode(o), &copied) // It was just encoded, so it is valid.
	return copied
}

// ObjectAt returns the object that the keys lead to from v, or nil.
func ObjectAt(v any, keys ...string) Object {
	o, _ := v.(Object)
	for _, key := range keys {
		o, _ = o[key].(Object)
	}
	return o
}

// ListAt returns the array under a key of v, or nil.
func ListAt(v any, key string) []any {
	list, _ := ObjectAt(v)[key].([]any)
	return list
}

// StringAt returns the string under a key of v, or "".
func StringAt(v any, key string) string {
	s, _ := ObjectAt(v)[key].(string)
	return s
}
