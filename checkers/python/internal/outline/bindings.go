package outline

import (
	"revalidate/internal/region/syntax"
)

// bound returns the names that a target of an assignment binds, and reports whether that is all that it does.
func (f *file) bound(target *syntax.Node) (bound []string, onlyNames bool) {
	onlyNames = true
	target.Walk(func(n *syntax.Node) bool {
		if n.Type == "identifier" {
			bound = append(bound, f.Text(n))
		}
		onlyNames = onlyNames && n.Type != "attribute" && n.Type != "subscript"
		return n.Type != "attribute" && n.Type != "subscript"
	})
	return bound, onlyNames
}

// assigned returns the names that the statements below a node assign to, leaving out those in inner functions and classes.
func (f *file) assigned(body *syntax.Node) (assigned []string, yields bool) {
	body.Walk(func(n *syntax.Node) bool {
		switch n.Type {
		case "assignment", "augmented_assignment", "for_statement":
			bound, _ := f.bound(n.Child("left"))
			assigned = append(assigned, bound...)
		case "as_pattern_target":
			bound, _ := f.bound(n)
			assigned = append(assigned, bound...)
		case "function_definition", "class_definition":
			assigned = append(assigned, f.Text(n.Child("name")))
			return false
		case "yield":
			yields = true
		}
		return n.Type != "lambda"
	})
	return assigned, yields
}
