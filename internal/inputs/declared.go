package inputs

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/workspace"
)

// Declaration is an input that is known before a run.
type Declaration struct {
	depgraph.Input
	// Optional says that it may match nothing.
	Optional bool
}

// Declared is what the config says of a whole check, or in addition of one unit.
type Declared struct {
	Inputs  []Declaration
	Outputs []depgraph.Input
}

// Optional declares inputs that may match nothing.
func Optional(inputs ...depgraph.Input) (d Declared) {
	for _, in := range inputs {
		d.Inputs = append(d.Inputs, Declaration{in, true})
	}
	return d
}

// List returns the inputs and the outputs, without the check's definition.
func (d Declared) List() (list []depgraph.Input) {
	for _, in := range d.Inputs {
		if in.Kind != depgraph.Definition {
			list = append(list, in.Input)
		}
	}
	return append(list, d.Outputs...)
}

// Reading is how a check's checker takes its inputs.
type Reading struct {
	// UnitPerInput says that the entries of `inputs` only choose the units.
	UnitPerInput bool
	// StartsNoProgram says that it reads a region apart from its file.
	StartsNoProgram bool
}

// OfCheck returns what all the units of a check depend on.
func OfCheck(view *workspace.View, c *config.Check, how Reading) Declared {
	d, _ := resolve(view, c, nil, how) // only filling a template can fail
	d.Inputs = slices.Insert(d.Inputs, 0, Declaration{Input: depgraph.Input{Kind: depgraph.Definition, Name: c.Name}})
	for _, name := range c.Env {
		d.Inputs = append(d.Inputs, Declaration{depgraph.Input{Kind: depgraph.Env, Name: name}, true})
	}
	if countsVariables(c) {
		d.Inputs = append(d.Inputs, Declaration{Variables(c.Scripts()).With(depgraph.ExcludeGlob, c.IgnoredVariables()...), true})
	}
	for _, tool := range c.Tools {
		d.Inputs = append(d.Inputs, Declaration{Input: depgraph.Input{Kind: depgraph.Tool, Name: tool, Qualifier: depgraph.DeclaredBy{Check: c.Name}}})
	}
	return d
}

// OfUnit returns what one unit depends on beyond that. Its subject comes first.
// After an error, the entries that could be resolved are still there.
func OfUnit(view *workspace.View, c *config.Check, u depgraph.Unit, how Reading) (Declared, error) {
	if u.Name == "" {
		return Declared{}, nil
	}
	return resolve(view, c, &u, how)
}

// AnyDeclared reports whether a check says anything about the files that it reads.
func AnyDeclared(c *config.Check) bool {
	return len(c.Inputs)+len(c.OptionalInputs) > 0 || c.Each != "" || c.Hermetic
}

// resolve returns the entries that have placeholders, filled for u. If u is nil, it returns those that have none.
func resolve(view *workspace.View, c *config.Check, u *depgraph.Unit, how Reading) (d Declared, err error) {
	perUnit := u != nil
	fill := func(entry string) string {
		if !perUnit {
			return depgraph.ForAnyUnit(entry)
		}
		filled, fillErr := fillPath(entry, *u)
		if fillErr != nil {
			err = fillErr
		}
		return filled
	}
	var outputs []string
	for _, output := range c.Outputs {
		// The check's globs keep what some unit's outputs might match, since that may be a source too.
		if perUnit || !depgraph.IsTemplate(output) {
			outputs = append(outputs, fill(output))
		}
		if depgraph.IsTemplate(output) == perUnit {
			d.Outputs = append(d.Outputs, view.ResolveOutput(fill(output)))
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
			if excluded && (perUnit || !depgraph.IsTemplate(glob)) && (i > position || !workspace.Covers(fill(glob))(in.Name)) {
				exclusions = append(exclusions, fill(glob))
			}
		}
		return in.With(depgraph.ExcludeGlob, exclusions...)
	}
	// A program reads a region in its file, unless it is given only a copy.
	readsFiles := !how.StartsNoProgram
	if perUnit {
		for _, in := range u.Inputs {
			if readsFiles && !u.Portable {
				in = in.ReadInFile().WithPermissions()
			}
			d.Inputs = append(d.Inputs, Declaration{exclude(in, -1), in.Kind == depgraph.Glob})
		}
	}
	// An exclusion with a placeholder makes every glob the unit's own.
	allPerUnit := slices.ContainsFunc(entries, func(e string) bool { return strings.HasPrefix(e, "!") && depgraph.IsTemplate(e) })
	for i, entry := range entries {
		if !how.UnitPerInput && !strings.HasPrefix(entry, "!") && (depgraph.IsTemplate(entry) || allPerUnit) == perUnit {
			in := exclude(view.Resolve(fill(entry)), i)
			if readsFiles {
				in = in.ReadInFile().WithPermissions()
			}
			d.Inputs = append(d.Inputs, Declaration{in, i >= len(c.Inputs)})
		}
	}
	return d, err
}

// fillPath fills an entry that names files, and keeps the result inside the workspace.
func fillPath(entry string, u depgraph.Unit) (string, error) {
	if !depgraph.IsTemplate(entry) {
		return entry, nil
	}
	// An escaped # is part of a name, so it is hidden while the selector is cut off.
	glob, selector, hasSelector := strings.Cut(strings.ReplaceAll(u.FillGlob(entry), `\#`, "\x00"), "#")
	if glob = path.Clean(glob); glob == ".." || strings.HasPrefix(glob, "../") {
		return "", fmt.Errorf("%s leads out of the workspace for %s", entry, u.Name)
	}
	if hasSelector {
		glob += "#" + selector
	}
	return strings.ReplaceAll(glob, "\x00", `\#`), nil
}

// Matches returns the files and regions that a check's `inputs` name for a unit, in the config's order.
func Matches(view *workspace.View, c *config.Check, u depgraph.Unit) ([]depgraph.Input, error) {
	own, err := OfUnit(view, c, depgraph.Unit{Name: u.Name, Subject: u.Subject}, Reading{})
	if err != nil {
		return nil, err
	}
	common, _ := resolve(view, c, nil, Reading{}) // only filling a template can fail
	var all []depgraph.Input
	seen := map[depgraph.Input]bool{}
	for _, d := range slices.Concat(common.Inputs, own.Inputs) {
		matches, err := view.Matches(d.Input)
		if err != nil {
			return nil, err
		} else if len(matches) == 0 && !d.Optional {
			return nil, view.ErrMissing(d.Input)
		}
		for _, m := range matches {
			if !seen[m] {
				seen[m], all = true, append(all, m)
			}
		}
	}
	return all, nil
}

// Flaw returns why a declared input cannot be used, given its digest: it cannot be read, or matches nothing.
func (d Declaration) Flaw(view *workspace.View, digest depgraph.Digest, err error) (depgraph.Reason, bool) {
	switch {
	case errors.Is(err, workspace.ErrNotParsed): // the command is ending, and the unit stays stale
	case err != nil:
		return depgraph.Reason{Kind: depgraph.Unreadable, Input: d.String(), Message: err.Error()}, true
	case digest.Absent() && !d.Optional:
		return depgraph.ErrorReason(view.ErrMissing(d.Input)), true
	}
	return depgraph.Reason{}, false
}
