package engine

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/workspace"
)

// fill replaces the placeholders in an entry of the config by a unit's names, passed through quote.
func fill(template string, u depgraph.Unit, quote func(string) string) string {
	if !templated(template) {
		return template
	}
	address := quote(u.Subject.Name)
	if u.Subject.Selector != "" {
		address += "#" + u.Subject.Selector
	}
	return strings.NewReplacer("{file}", quote(u.Subject.Name), "{dir}", quote(u.Folder()), "{address}", address).Replace(template)
}

func verbatim(s string) string { return s }

func templated(s string) bool {
	return strings.Contains(s, "{file}") || strings.Contains(s, "{dir}") || strings.Contains(s, "{address}")
}

// anyUnit returns a glob for all that a template can come to.
func anyUnit(template string) string {
	if !templated(template) {
		return template
	}
	segments := strings.Split(template, "/")
	for i, s := range segments {
		if s == "{dir}" {
			segments[i] = "**"
		} else if templated(s) {
			segments[i] = "**/" + strings.NewReplacer("{file}", "*", "{dir}", "*", "{address}", "*").Replace(s)
		}
	}
	return strings.Join(segments, "/")
}

// fillPath fills a template that names files, and keeps the result inside the workspace.
func fillPath(template string, u depgraph.Unit) (string, error) {
	if !templated(template) {
		return template, nil
	}
	glob, selector, hasSelector := strings.Cut(strings.ReplaceAll(fill(template, u, workspace.Escape), `\#`, "\x00"), "#")
	if glob = path.Clean(glob); glob == ".." || strings.HasPrefix(glob, "../") {
		return "", fmt.Errorf("%s leads out of the workspace for %s", template, u.Name)
	}
	if hasSelector {
		glob += "#" + selector
	}
	return strings.ReplaceAll(glob, "\x00", `\#`), nil
}

// workDir returns the folder in which a unit's commands run.
func (c *check) workDir(u depgraph.Unit) string {
	if dir := path.Clean(fill(c.Dir, u, verbatim)); dir != "." {
		return dir
	}
	return ""
}

// ownDir returns the folder in which commands that belong to no unit run.
func (c *check) ownDir() string {
	if templated(c.Dir) {
		return ""
	}
	return c.Dir
}

// namesMatter reports whether the config tells a unit's name to its run in some way other than the command.
func (c *check) namesMatter() bool {
	return templated(c.Dir) || slices.ContainsFunc(slices.Concat(c.Inputs, c.OptionalInputs, c.Outputs), templated)
}

// declaration is an input that is known before a run.
type declaration struct {
	depgraph.Input
	optional bool
}

// declarations is what the config says of a whole check, or in addition of one unit.
type declarations struct {
	inputs  []declaration
	outputs []depgraph.Input
}

// declareCheck resolves what all the units of a check depend on.
func (c *check) declareCheck(view *workspace.View) declarations {
	d, _ := c.declare(view, depgraph.Unit{}, false) // only a template can fail
	d.inputs = slices.Insert(d.inputs, 0, declaration{Input: depgraph.Input{Kind: depgraph.Definition, Name: c.Name}})
	for _, name := range c.Env {
		d.inputs = append(d.inputs, declaration{depgraph.Input{Kind: depgraph.Env, Name: name}, true})
	}
	for _, tool := range c.Tools {
		d.inputs = append(d.inputs, declaration{Input: depgraph.Input{Kind: depgraph.Tool, Name: tool, Qualifier: depgraph.DeclaredBy{Check: c.Name}}})
	}
	return d
}

// declareUnit resolves what one unit depends on beyond that. Its subject comes first.
func (c *check) declareUnit(view *workspace.View, u depgraph.Unit) (declarations, error) {
	if u.Name == "" {
		return declarations{}, nil
	}
	return c.declare(view, u, true)
}

// declare resolves the entries that have placeholders, or those that have none.
func (c *check) declare(view *workspace.View, u depgraph.Unit, perUnit bool) (d declarations, err error) {
	filled := func(template string) string {
		if templated(template) && !perUnit {
			return anyUnit(template)
		}
		s, fillErr := fillPath(template, u)
		if fillErr != nil {
			err = fillErr
		}
		return s
	}
	var outputs []string
	for _, output := range c.Outputs {
		// Check-wide inputs keep what some unit's outputs might match, as that may be a source too.
		if perUnit || !templated(output) {
			outputs = append(outputs, filled(output))
		}
		if templated(output) == perUnit {
			d.outputs = append(d.outputs, view.ResolveOutput(filled(output)))
		}
	}
	entries := slices.Concat(c.Inputs, c.OptionalInputs)
	// An exclusion applies to every glob but a later one that lies within it.
	exclude := func(in depgraph.Input, position int) depgraph.Input {
		if in.Kind != depgraph.Glob {
			return in
		}
		exclusions := slices.Clone(outputs)
		for i, entry := range entries {
			glob, excluded := strings.CutPrefix(entry, "!")
			if excluded && (perUnit || !templated(glob)) && (i > position || !workspace.Covers(filled(glob))(in.Name)) {
				exclusions = append(exclusions, filled(glob))
			}
		}
		return in.With(depgraph.ExcludeGlob, exclusions...)
	}
	for _, in := range u.Inputs {
		d.inputs = append(d.inputs, declaration{exclude(in, -1), in.Kind == depgraph.Glob})
	}
	// An exclusion with a placeholder makes every glob the unit's own.
	allPerUnit := slices.ContainsFunc(entries, func(e string) bool { return strings.HasPrefix(e, "!") && templated(e) })
	for i, entry := range entries {
		if !c.divided && !strings.HasPrefix(entry, "!") && (templated(entry) || allPerUnit) == perUnit {
			d.inputs = append(d.inputs, declaration{exclude(view.Resolve(filled(entry)), i), i >= len(c.Inputs)})
		}
	}
	return d, err
}

func (w *world) Inputs(name string, u depgraph.Unit) ([]depgraph.Input, error) {
	c := &check{Check: w.checks[name].Check}
	own, err := c.declareUnit(w.view, depgraph.Unit{Name: u.Name, Subject: u.Subject})
	if err != nil {
		return nil, err
	}
	common, _ := c.declare(w.view, depgraph.Unit{}, false) // only a template can fail
	var all []depgraph.Input
	seen := map[depgraph.Input]bool{}
	for _, d := range slices.Concat(common.inputs, own.inputs) {
		matches, err := w.view.Matches(d.Input)
		if err != nil {
			return nil, err
		} else if len(matches) == 0 && !d.optional {
			return nil, &missingError{d.String(), w.view.Missing(d.Input)}
		}
		for _, m := range matches {
			if !seen[m] {
				seen[m], all = true, append(all, m)
			}
		}
	}
	return all, nil
}

// flaws returns why the declared inputs cannot be used: they match nothing, or cannot be read.
func (w *world) flaws(inputs []declaration) []depgraph.Reason {
	var reasons []depgraph.Reason
	for _, d := range inputs {
		digest, err := w.Digest(d.Input)
		if reason, flawed := w.flaw(d, digest, err); flawed {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func (w *world) flaw(d declaration, digest depgraph.Digest, err error) (depgraph.Reason, bool) {
	switch {
	case err != nil:
		return depgraph.Reason{Kind: depgraph.Unreadable, Input: d.String(), Message: err.Error()}, true
	case digest.Absent() && !d.optional:
		return depgraph.Reason{Kind: depgraph.Missing, Input: d.String(), Message: w.view.Missing(d.Input)}, true
	}
	return depgraph.Reason{}, false
}
