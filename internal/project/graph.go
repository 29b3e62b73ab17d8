package project

import (
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/inputs"
)

// graph returns the commitments, checks and declared inputs of the config.
func (p *Project) graph() *depgraph.Graph {
	var nodes []depgraph.Node
	var edges []depgraph.Edge
	input := func(name string) depgraph.Node { return depgraph.Node{Kind: depgraph.InputNode, Name: name} }
	check := func(name string) depgraph.Node { return depgraph.Node{Kind: depgraph.CheckNode, Name: name} }
	for _, name := range p.Order {
		c, from := p.Checks[name], check(name)
		nodes = append(nodes, from)
		reads, _ := inputs.Addresses(c.Check)
		for _, name := range c.Env {
			reads = append(reads, depgraph.Input{Kind: depgraph.Env, Name: name}.String())
		}
		for _, tool := range c.Tools {
			reads = append(reads, depgraph.Input{Kind: depgraph.Tool, Name: tool}.String())
		}
		for _, address := range reads {
			edges = append(edges, depgraph.Edge{From: from, To: input(address), Kind: "reads"})
		}
		for _, needed := range c.After {
			edges = append(edges, depgraph.Edge{From: from, To: check(needed), Kind: "needs", ReadsOutputs: slices.Contains(c.Producers, needed)})
		}
		for _, output := range c.Outputs {
			edges = append(edges, depgraph.Edge{From: input(output), To: from, Kind: "made-by"})
		}
	}
	for _, c := range p.Config.Commitments {
		from := depgraph.Node{Kind: depgraph.CommitmentNode, Name: c.Name}
		nodes = append(nodes, from)
		for _, address := range c.About {
			edges = append(edges, depgraph.Edge{From: from, To: input(address), Kind: "about"})
		}
		if c.Source != "" {
			edges = append(edges, depgraph.Edge{From: from, To: input(c.Source), Kind: "source"})
		}
		if r := c.Requirement; r != nil {
			for _, file := range append([]string{r.File}, r.TaskFiles...) {
				edges = append(edges, depgraph.Edge{From: from, To: input(depgraph.Escape(file)), Kind: "source"})
			}
		}
		for _, backing := range c.Checks {
			ref := depgraph.ParseRef(backing)
			edges = append(edges, depgraph.Edge{From: from, To: check(ref.Check), Kind: "backed-by", Units: []depgraph.Ref{ref}})
		}
	}
	return depgraph.NewGraph(nodes, edges)
}
