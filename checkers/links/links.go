package links

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/inspect"
	"revalidate/checkers/internal/options"
	"revalidate/depgraph"
	"revalidate/internal/region"
)

// checker makes each verdict depend on whether the targets exist, and not on their content.
type checker struct {
	inspect.Checker
	// knownBroken has the links that are not reported, as entryFor writes them.
	knownBroken []string
}

// New returns the checker for use = "links".
func New(spec checkers.Spec) (checkers.Checker, error) {
	c := &checker{}
	c.Checker = inspect.Checker{Spec: spec, Check: c.check, Reads: reads}
	o := options.OverFiles("links", spec)
	const example = `["README.md: docs/gone.md"]`
	if c.knownBroken, _ = o.Words("known_broken", example); slices.ContainsFunc(c.knownBroken, func(entry string) bool { return !strings.Contains(entry, ": ") }) {
		o.Refuse("known_broken", "must name a file and a link in each entry", "write it like "+example)
	}
	return c, o.Err()
}

// entryFor names a link by its target or, if it has none, by what is wrong with it.
func entryFor(file string, l region.Link) string { return file + ": " + cmp.Or(l.Target, l.Fault) }

// Broken returns an entry for known_broken for each link of a file that is broken now.
func Broken(w checkers.Workspace, name string) (entries []string, err error) {
	links, _, err := linksOf(w, depgraph.Input{Kind: depgraph.File, Name: name})
	for _, l := range links {
		if file, fragment, local := locate(name, l.Target); local && err == nil {
			l.Fault, err = whyMissing(w, file, fragment, false)
		}
		if l.Fault != "" && !slices.Contains(entries, entryFor(name, l)) {
			entries = append(entries, entryFor(name, l))
		}
	}
	return entries, err
}

func linksOf(w checkers.Workspace, in depgraph.Input) ([]region.Link, int, error) {
	doc, r, err := w.Files().Find(in)
	if err != nil {
		return nil, 0, err
	}
	links, err := doc.Links(r)
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", in.Name, err)
	}
	return links, r.StartLine, nil
}

// locate returns the file and the fragment that a link in a file leads to, if that is on this machine.
func locate(from, target string) (file, fragment string, local bool) {
	unescape := func(s string) string {
		if plain, err := url.PathUnescape(s); err == nil {
			return plain
		}
		return s
	}
	file, fragment, _ = strings.Cut(target, "#")
	file, _, _ = strings.Cut(file, "?")
	first, _, _ := strings.Cut(file, "/")
	switch file, fragment = unescape(file), unescape(fragment); {
	case target == "" || strings.Contains(first, ":") || strings.HasPrefix(file, "//") || strings.Contains(target, "{{") || strings.Contains(target, "{%"):
		return "", "", false
	case file == "":
		return from, fragment, true
	case path.IsAbs(file):
		file = path.Join(".", file)
	default:
		file = path.Join(path.Dir(from), file)
	}
	return file, fragment, (file != root || fragment != "") && !strings.Contains(file, "\x00")
}

// inputsOf returns all that is read to tell whether a target is there.
func inputsOf(w checkers.Workspace, file, fragment string) (inputs []depgraph.Input) {
	if isOutside(file) {
		return outsideInputs(w, file)
	}
	if file != root {
		inputs = append([]depgraph.Input{{Kind: depgraph.File, Name: file}}, w.Files().ReferencedFiles(file)...)
	}
	if fragment != "" && isFolder(w, file) {
		inputs = append(inputs, pageGlobs(file)...)
	}
	return inputs
}

func reads(w checkers.Workspace, u depgraph.Unit) (inputs []depgraph.Input, err error) {
	links, _, err := linksOf(w, u.Subject)
	for _, l := range links {
		if file, fragment, local := locate(u.Subject.Name, l.Target); local {
			inputs = append(inputs, inputsOf(w, file, fragment)...)
		}
	}
	if needsItsFile(u.Subject) {
		inputs = append(inputs, depgraph.Input{Kind: depgraph.File, Name: u.Subject.Name})
	}
	return inputs, err
}

// needsItsFile reports whether a region is a line range or lies between markers. Its digest then leaves out the link definitions that it uses.
func needsItsFile(in depgraph.Input) bool {
	return strings.HasPrefix(in.Selector, "@") || region.IsLines(in.Selector)
}

func (c *checker) check(ins *inspect.Inspection) error {
	if needsItsFile(ins.Unit.Subject) {
		ins.DependOn(depgraph.Input{Kind: depgraph.File, Name: ins.Unit.Subject.Name})
	}
	links, first, err := linksOf(ins, ins.Unit.Subject)
	if err != nil {
		return err
	}
	for _, l := range links {
		if slices.Contains(c.knownBroken, entryFor(ins.Unit.Subject.Name, l)) {
			continue
		}
		if file, fragment, local := locate(ins.Unit.Subject.Name, l.Target); local {
			ins.GuardInputs(inputsOf(ins, file, fragment)...)
			ins.DependOn(depgraph.Input{Kind: depgraph.Fact, Name: file, Selector: fragment, Qualifier: depgraph.FactKey{Check: c.Spec.Name}})
			if l.Fault, err = whyMissing(ins, file, fragment, true); err != nil {
				return err
			} else if l.Fault != "" {
				l.Fault = "the link to " + inspect.Quote(l.Target) + " is broken: " + l.Fault
			}
		}
		if l.Fault != "" {
			ins.Failf(ins.Unit.Subject, max(l.Line, first), "%s", l.Fault)
		}
	}
	return nil
}

// Digest implements [checkers.Interpreter]. A target is there or absent.
func (c *checker) Digest(_ context.Context, w checkers.Workspace, in depgraph.Input) (depgraph.Digest, error) {
	if problem, err := whyMissing(w, in.Name, in.Selector, false); problem != "" || err != nil {
		return depgraph.Digest{}, err
	}
	return depgraph.SumFields("resolves"), nil
}

// Members implements [checkers.Interpreter].
func (c *checker) Members(context.Context, checkers.Workspace, depgraph.Input) []depgraph.Observation {
	return nil
}
