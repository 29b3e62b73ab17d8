package engine

import "revalidate/depgraph"

// The kinds of node.
const (
	commitmentNode = "commitment"
	checkNode      = "check"
	inputNode      = "input"
)

// Graph returns the commitments, checks and declared inputs of the config.
func (e *Engine) Graph() *depgraph.Graph {
	var nodes []depgraph.Node
	var edges []depgraph.Edge
	link := func(from depgraph.Node, kind, toKind string, names ...string) {
		for _, name := range names {
			if toKind == checkNode {
				name = depgraph.ParseRef(name).Check
			}
			if name != "" {
				edges = append(edges, depgraph.Edge{From: from, To: depgraph.Node{Kind: toKind, Name: name}, Kind: kind})
			}
		}
	}
	for _, name := range e.order {
		c, n := e.checks[name], depgraph.Node{Kind: checkNode, Name: name}
		nodes = append(nodes, n)
		addresses, _ := c.addresses()
		link(n, "reads", inputNode, addresses...)
		link(n, "needs", checkNode, e.after[name]...)
		for _, name := range c.Env {
			link(n, "reads", inputNode, depgraph.Input{Kind: depgraph.Env, Name: name}.String())
		}
		for _, tool := range c.Tools {
			link(n, "reads", inputNode, depgraph.Input{Kind: depgraph.Tool, Name: tool}.String())
		}
		for _, output := range c.Outputs {
			link(depgraph.Node{Kind: inputNode, Name: output}, "made-by", checkNode, name)
		}
	}
	for _, c := range e.config.Commitments {
		n := depgraph.Node{Kind: commitmentNode, Name: c.Name}
		nodes = append(nodes, n)
		link(n, "about", inputNode, c.About...)
		link(n, "source", inputNode, c.Source)
		link(n, "backed-by", checkNode, c.Checks...)
	}
	return depgraph.NewGraph(nodes, edges)
}
