package config

import (
	"slices"
	"strings"

	"revalidate/depgraph"
)

// Requirement is where a commitment comes from that a spec has, and not the config.
type Requirement struct {
	// Table names the table whose `from` matches the File.
	Table, File string
	Line        int
	// TaskFiles are where a task may claim it.
	TaskFiles []string
	// Citations are the tests that back it, and CitedAt has the file and line of each.
	Citations []depgraph.Citation
	CitedAt   []string
}

// ForRequirement returns the commitment for one of a table's requirements.
func (c *Commitment) ForRequirement(name, text string, r *Requirement) *Commitment {
	made := &Commitment{Name: name, Statement: text, Requirement: r, table: c.table}
	r.Table = c.Name
	for _, cited := range r.Citations {
		made.Checks = append(made.Checks, cited.Ref(cited.Check).String())
	}
	made.Checks = slices.Compact(made.Checks)
	return made
}

// ForMissingFiles returns the commitment for a table whose `from` matches nothing. It says so, and never holds.
func (c *Commitment) ForMissingFiles() *Commitment {
	return &Commitment{Name: c.Name, Source: c.From[0], From: c.From, table: c.table}
}

// TableName returns the name of the table that a commitment has in the config, or comes from.
func (c *Commitment) TableName() string {
	if c.Requirement != nil {
		return c.Requirement.Table
	}
	return c.Name
}

// AddCommitments adds those whose names are free.
func (c *Config) AddCommitments(more []*Commitment) {
	more = slices.DeleteFunc(more, func(m *Commitment) bool { return c.Commitment(m.Name) != nil })
	c.Commitments = append(c.Commitments, more...)
	slices.SortFunc(c.Commitments, func(a, b *Commitment) int { return strings.Compare(a.Name, b.Name) })
}

// Written returns the tables of commitments as the config has them, without those that were made from specs.
func (c *Config) Written() []*Commitment {
	made := func(m *Commitment) bool { return m.Requirement != nil || m.From != nil }
	return append(slices.DeleteFunc(slices.Clone(c.Commitments), made), c.Specs...)
}

// Spec returns the table with `from` of that name, or nil.
func (c *Config) Spec(name string) *Commitment {
	if i := slices.IndexFunc(c.Specs, func(table *Commitment) bool { return table.Name == name }); i >= 0 {
		return c.Specs[i]
	}
	return nil
}

func readFrom(c *Commitment, n *node) *Error {
	if err := readInputs(n, &c.From); err != nil {
		return err
	}
	if len(c.From) == 0 || slices.ContainsFunc(c.From, func(entry string) bool { return strings.Contains(strings.ReplaceAll(entry, `\#`, ""), "#") }) {
		return errorAt(n, "from must name whole files").hint(`write it like from = ["specs/*/spec.md"]`)
	}
	return nil
}
