package config

import (
	"strings"

	"revalidate/internal/suggest"
)

// checkReferences makes sure that each name means one thing, and that each mention of a check finds it.
func (c *Config) checkReferences() *Error {
	for _, commitment := range c.Written() {
		if check := c.Check(commitment.Name); check != nil {
			err := errorAt(commitment.table, "commitment %q has the same name as the check on line %d", check.Name, check.Line(""))
			return err.hint("rename one of them: commands take the names of both")
		}
	}
	for _, check := range c.Checks {
		if err := c.checkCheckNames(check.table.get("needs")); err != nil {
			return err.within("check", check.Name)
		}
	}
	for _, commitment := range c.Commitments {
		if err := c.checkCheckNames(commitment.table.get("checks")); err != nil {
			return err.within("commitment", commitment.Name)
		}
	}
	return c.checkSkipped()
}

func (c *Config) checkCheckNames(list *node) *Error {
	if list == nil {
		return nil
	}
	for n := range list.children {
		name, unit, hasUnit := strings.Cut(n.text, ":")
		switch check := c.Check(name); {
		case check == nil:
			return c.unknownCheck(n, name)
		case hasUnit && unit == "":
			return errorAt(n, "%q in %s has nothing after the colon", n.text, n.name).hint("write %q for the whole check", name)
		case hasUnit && check.Run != "" && check.Each == "":
			return errorAt(n, "%q in %s names a unit, but check %q has none", n.text, n.name, name).
				hint("write %q, or split that check (line %d) into units with each", name, check.Line(""))
		}
	}
	return nil
}

func (c *Config) unknownCheck(n *node, name string) *Error {
	if commitment := c.Commitment(name); commitment != nil {
		return errorAt(n, "%s names %q, which is a commitment (line %d) and not a check", n.name, name, commitment.Line("")).
			hint("name the checks that back it instead")
	}
	err := errorAt(n, "%s names unknown check %q", n.name, name)
	if found := placeholdersIn(name); found != none {
		return err.hint(`a placeholder can only choose a unit, after the colon: "CHECK:%s"`, found.first())
	}
	known := make([]string, len(c.Checks))
	for i, check := range c.Checks {
		known[i] = check.Name
	}
	if meant, ok := suggest.Typo(name, known); ok {
		return err.hint("did you mean %q (line %d)?", meant, c.Check(meant).Line(""))
	}
	err.Hint = "declare it as [checks." + quoteKey(name) + "]"
	if len(known) > 0 {
		err.Hint += ", or name another check, such as: " + strings.Join(suggest.Nearest(name, known, 5), ", ")
	}
	return err
}
