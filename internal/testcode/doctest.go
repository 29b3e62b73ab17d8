package testcode

import (
	"cmp"
	"strings"

	"revalidate/internal/region"
	"revalidate/internal/region/syntax"
)

// docstrings returns the text of a Python file, and the body of the module and of each definition in it, by its dotted name.
func docstrings(data []byte) (tree *syntax.Tree, bodies map[string]*syntax.Node, order []string) {
	text, _ := region.Decode(data) // what is no text does not parse
	tree, err := syntax.Of("a.py").Parse(text)
	if err != nil {
		return nil, nil, nil
	}
	bodies, order = map[string]*syntax.Node{"": tree.Root}, []string{""}
	for _, s := range tree.Symbols() {
		if body := cmp.Or(s.Node.Child("definition"), s.Node).Child("body"); is(body, "block") && len(named(body)) > 0 && bodies[s.Name] == nil {
			bodies[s.Name], order = body, append(order, s.Name)
		}
	}
	return tree, bodies, order
}

// WithOldDoctests returns a Python module with the docstrings of an earlier version in which an example was changed
// or removed. It returns nil if there is none. The examples of a definition that is gone are gone with it.
func WithOldDoctests(before, now []byte) (text []byte) {
	if !strings.Contains(string(before), ">>>") {
		return nil
	}
	old, oldBodies, _ := docstrings(before)
	tree, bodies, order := docstrings(now)
	end := 0
	for _, name := range order {
		if oldBodies[name] == nil || len(named(bodies[name])) == 0 {
			continue
		}
		was, doc, first := old.Text(docstring(oldBodies[name])), docstring(bodies[name]), named(bodies[name])[0]
		if hasAllExamples(tree.Text(doc), was) || first.Start < end {
			continue
		}
		text, end = append(append(text, tree.Source[end:first.Start]...), was...), first.End
		if doc == nil {
			indent := tree.Source[strings.LastIndexByte(string(tree.Source[:first.Start]), '\n')+1 : first.Start]
			text, end = append(append(text, '\n'), indent...), first.Start
		}
	}
	if text == nil {
		return nil
	}
	return append(text, tree.Source[end:]...)
}

// hasAllExamples reports whether a docstring still has each example of an earlier one, with its output.
func hasAllExamples(doc, was string) bool {
	examples := func(text string) (all []string) {
		inExample := false
		for line := range strings.Lines(strings.Trim(text, `"'`)) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, ">>>") {
				all, inExample = append(all, line), true
			} else if inExample = inExample && line != ""; inExample {
				all[len(all)-1] += "\n" + line
			}
		}
		return all
	}
	kept := map[string]bool{}
	for _, example := range examples(doc) {
		kept[example] = true
	}
	for _, example := range examples(was) {
		if !kept[example] {
			return false
		}
	}
	return true
}
