package workspace

import (
	"errors"
	"path"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/stamp"
	"revalidate/internal/suggest"
)

// Resolve returns the input that an address or glob names. A folder stands for all that is in it.
func (v *View) Resolve(address string) depgraph.Input {
	glob, selector := v.splitAddress(address)
	if glob = strings.TrimSuffix(glob, "/"); glob == "." || glob == "" {
		glob = "**"
	}
	rel, isLiteral := Literal(glob)
	if rel != glob && !strings.ContainsAny(glob, "*?") && v.exists(glob) {
		rel, isLiteral = glob, true
	}
	switch {
	case !isLiteral && strings.HasSuffix(address, "/") && selector == "":
		return depgraph.Input{Kind: depgraph.Glob, Name: glob + "/**"}
	case !isLiteral:
		return depgraph.Input{Kind: depgraph.Glob, Name: glob, Selector: selector}
	case v.leadsToFolder(rel):
		return depgraph.Input{Kind: depgraph.Glob, Name: depgraph.Escape(rel) + "/**", Selector: selector}
	case selector == "*":
		return depgraph.Input{Kind: depgraph.Glob, Name: depgraph.Escape(rel), Selector: selector}
	case selector != "":
		return depgraph.Input{Kind: depgraph.Region, Name: rel, Selector: selector}
	}
	return depgraph.Input{Kind: depgraph.File, Name: rel}
}

// ResolveOutput returns the input for an entry of a check's outputs.
func (v *View) ResolveOutput(glob string) depgraph.Input {
	in := v.Resolve(strings.ReplaceAll(strings.ReplaceAll(glob, `\#`, "#"), "#", `\#`))
	if in.Kind == depgraph.File {
		in.Name = depgraph.Escape(in.Name)
	}
	in.Kind = depgraph.Output
	return in
}

// splitAddress cuts at the first # that is neither escaped nor part of a name on disk, as in "C#/main.cs".
func (v *View) splitAddress(address string) (glob, selector string) {
	for i := 0; i < len(address); i++ {
		switch address[i] {
		case '\\':
			i++
		case '#':
			end := len(address)
			if n := strings.IndexAny(address[i+1:], "/#"); n >= 0 {
				end = i + 1 + n
			}
			if !v.exists(address[:end]) {
				return address[:i], address[i+1:]
			}
		}
	}
	return address, ""
}

func (v *View) exists(rel string) bool {
	if v.commit != nil {
		return v.commit.exists(rel)
	}
	return pathExists(v.Absolute(rel))
}

// suggestions is how many near matches an error offers.
const suggestions = 3

// Missing returns a message that says that an input matches nothing, and suggests similar names.
func (v *View) Missing(in depgraph.Input) string {
	if in.Kind == depgraph.Region && v.exists(in.Name) {
		return v.missingRegion(in)
	}
	message := in.Name + " does not exist"
	switch in.Kind {
	case depgraph.Listing:
		message = in.String() + " matches no folder"
	case depgraph.Glob, depgraph.Output:
		message = in.Address() + " matches nothing"
		bare := depgraph.Input{Kind: in.Kind, Name: in.Name}
		for _, try := range []struct {
			in    depgraph.Input
			cause string
		}{
			{depgraph.Input{Kind: in.Kind, Name: in.Name, Qualifier: in.Qualifier}, ": no file that it names has such a region"},
			{bare, ": every file that it names is excluded"},
			{depgraph.Input{Kind: depgraph.Output, Name: in.Name}, ": every file that it names is ignored by .gitignore; begin the glob with the ignored folder, or name the files"},
		} {
			if found, _ := v.glob(try.in); len(found) > 0 {
				return message + try.cause
			}
		}
	}
	if near := v.nearestPaths(in.Name); len(near) > 0 {
		message += "; nearest: " + strings.Join(near, ", ")
	}
	return message
}

func (v *View) missingRegion(in depgraph.Input) string {
	message := in.Address() + " is not a region"
	doc, err := v.Document(in.Name)
	if err == nil {
		_, err = doc.Find(in.Selector)
	}
	missing, ok := errors.AsType[*region.NotFoundError](err)
	if !ok {
		return message
	}
	if missing.Hint != "" {
		message += ": " + missing.Hint
	}
	if len(missing.Nearest) > 0 {
		message += "; nearest: " + in.Name + "#" + strings.Join(missing.Nearest, ", "+in.Name+"#")
	}
	return message
}

// nearestPaths follows a glob down the tree, and wherever a segment matches no
// name takes the nearest one. So it costs a listing per segment, however large the tree.
func (v *View) nearestPaths(glob string) []string {
	dir, p := "", compile(glob)
	for i, s := range p {
		if s.text == "**" {
			return v.nearestBelow(dir, p[len(p)-1].text)
		}
		l, err := v.list(dir)
		if err != nil {
			return nil
		}
		last := i == len(p)-1
		var names, matching []string
		for n := range l.entries {
			if name := l.entries[n].name; !v.hidden(dir, name) && (last || l.entries[n].kind != stamp.File) {
				if names = append(names, name); s.matches(name) {
					matching = append(matching, name)
				}
			}
		}
		if len(matching) == 0 {
			matching = nearestNames(s.text, names)
		}
		if last || len(matching) == 0 {
			matching = matching[:min(len(matching), suggestions)]
			for n := range matching {
				matching[n] = Join(dir, matching[n])
			}
			return matching
		}
		dir = Join(dir, matching[0])
	}
	return nil
}

func (v *View) nearestBelow(dir, name string) []string {
	found, _ := v.glob(depgraph.Input{Kind: depgraph.Glob, Name: Join(depgraph.Escape(dir), "**")})
	var names []string
	paths := map[string]string{}
	for _, m := range found {
		for _, e := range m.entries {
			if paths[e.name] == "" {
				paths[e.name], names = Join(m.dir, e.name), append(names, e.name)
			}
		}
	}
	near := nearestNames(name, names)
	for i := range near {
		near[i] = paths[near[i]]
	}
	return near
}

// nearestNames compares a segment such as "*.mdd" by extension, and any other by the whole name.
func nearestNames(text string, names []string) []string {
	if !strings.HasPrefix(text, "*.") {
		return suggest.Nearest(text, names, suggestions)
	}
	byExtension := map[string][]string{}
	var extensions, near []string
	for _, name := range names {
		ext := path.Ext(name)
		if byExtension[ext] == nil {
			extensions = append(extensions, ext)
		}
		byExtension[ext] = append(byExtension[ext], name)
	}
	for _, ext := range suggest.Nearest(text[1:], extensions, suggestions) {
		near = append(near, byExtension[ext]...)
	}
	return near[:min(len(near), suggestions)]
}
