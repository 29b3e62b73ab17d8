// Package schema is the checker for JSON, YAML and TOML against a JSON Schema.
// It reads files through the workspace, and touches nothing else: no schema is fetched.
//
// It applies the keywords itself, since a finding needs the place of every violation and must not quote the value.
package schema

import (
	"errors"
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
	return &inspect.Checker{Spec: spec, Check: c.check, Reads: c.reads}, o.Err()
}

// loaded is a schema, with the files that were read for it even if that failed.
type loaded struct {
	schema *schema
	read   []depgraph.Input
}

// load returns the schema. It calls before ahead of each read.
func (c checker) load(w checkers.Workspace, before func(path string)) (*loaded, error) {
	return checkers.Once(w, c, "schema", "", func() (_ *loaded, err error) {
		file, pointer, _ := strings.Cut(c.file, "#")
		l := &loaded{}
		l.schema, err = load(location{file, pointer}, func(file string) (any, error) {
			before(file)
			l.read = append(l.read, depgraph.Input{Kind: depgraph.File, Name: file})
			return valueIn(w, file)
		})
		return l, err
	})
}

func valueIn(w checkers.Workspace, file string) (any, error) {
	if exists, err := w.Files().Exists(file); err != nil || !exists {
		return nil, errors.Join(err, fmt.Errorf("%s does not exist", file))
	}
	doc, r, err := w.Files().Find(depgraph.Input{Kind: depgraph.File, Name: file})
	if err != nil {
		return nil, err
	}
	if values, err := doc.Values(r); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	} else if len(values) == 1 {
		if value, err := decode(values[0].JSON); err == nil {
			return value, nil
		}
	}
	return nil, fmt.Errorf("%s is not one value of JSON, YAML or TOML", file)
}

func (c checker) reads(w checkers.Workspace, _ depgraph.Unit) ([]depgraph.Input, error) {
	l, err := c.load(w, func(string) {})
	return l.read, err
}

func (c checker) check(ins *inspect.Inspection) error {
	l, err := c.load(ins, ins.Guard)
	ins.DependOn(l.read...)
	if err != nil {
		return fmt.Errorf("the schema cannot be used: %w", err)
	}
	doc, r, err := ins.Files().Find(ins.Unit.Subject)
	if err != nil {
		return err
	}
	values, err := doc.Values(r)
	if err != nil {
		return fmt.Errorf("%s: %w", ins.Unit.Subject.Address(), err)
	} else if len(values) == 0 {
		return fmt.Errorf("%s is no value of JSON, YAML or TOML; leave it out of the check", ins.Unit.Subject.Address())
	}
	for _, v := range values {
		instance, err := decode(v.JSON)
		if err != nil {
			return fmt.Errorf("%s has no form in JSON: %w", ins.Unit.Subject.Address(), err)
		}
		violations, err := validate(l.schema, instance, v.Selector)
		if err != nil {
			return err
		}
		for _, f := range violations {
			if f.pointer != "" {
				f.message = f.pointer + ": " + f.message
			}
			var unsaid string
			if f.key != "" { // other keys of the object may be on the same line, so none is named
				unsaid, f.pointer = f.pointer+"/", below(f.pointer, f.key)
			}
			at, _ := doc.Find(f.pointer) // a key that cannot be found again has no line
			ins.Failf(ins.Unit.Subject, max(at.StartLine, r.StartLine), "%s", f.message)
			ins.LeaveUnsaid(unsaid)
		}
	}
	return nil
}
