// Package schema is the checker for JSON, YAML and TOML against a JSON Schema. It uses no network.
package schema

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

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
	return &inspect.Checker{Spec: spec, Judge: c.judge, Reads: c.reads}, o.Err()
}

// load returns the schema, with the files that it was read from even if that failed. before is told of each before it is read.
func (c checker) load(w checkers.Workspace, before func(path string)) (*library, error) {
	l, err := w.Memos().Once(c, func() (any, error) {
		l := newLibrary(w, c.file, before)
		_, err := l.resolve(l.top)
		return l, err
	})
	return l.(*library), err
}

func (c checker) reads(w checkers.Workspace, _ depgraph.Unit) ([]depgraph.Input, error) {
	l, err := c.load(w, func(string) {})
	return l.read, err
}

func (c checker) judge(k *inspect.Case) error {
	l, err := c.load(k, k.Guard)
	for _, in := range l.read {
		k.Rest(in)
	}
	if err != nil {
		return fmt.Errorf("the schema cannot be used: %w", err)
	}
	doc, r, err := k.Files().Find(k.Unit.Subject)
	if err != nil {
		return err
	}
	values := doc.Values(r)
	if len(values) == 0 {
		return fmt.Errorf("%s is no value of JSON, YAML or TOML; leave it out of the check", k.Unit.Subject.Address())
	}
	for _, v := range values {
		var instance any
		if err := json.Unmarshal(v.JSON, &instance); err != nil {
			return fmt.Errorf("%s has no form in JSON: %w", k.Unit.Subject.Address(), err)
		}
		for _, f := range l.faults(l.top, instance, v.Selector) {
			at, _ := doc.Find(f.pointer) // a key that cannot be found again has no line
			if f.pointer != "" {
				f.message = f.pointer + ": " + f.message
			}
			k.Failf(k.Unit.Subject, max(at.StartLine, r.StartLine), "%s", f.message)
		}
	}
	return nil
}
