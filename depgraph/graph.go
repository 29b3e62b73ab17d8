package depgraph

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/dominikbraun/graph"
)

// NodeKind says what a node stands for. Programs read these words in the JSON output.
type NodeKind string

// The kinds of node.
const (
	CommitmentNode NodeKind = "commitment"
	CheckNode      NodeKind = "check"
	InputNode      NodeKind = "input" // a file, a region, a glob, a variable or a tool, as the config writes it
)

// Node is a commitment, a check or a declared input.
type Node struct {
	Kind NodeKind
	Name string
}

// ID tells an input from a check or commitment that has the same name.
func (n Node) ID() string { return string(n.Kind) + ":" + n.Name }

// Edge says that From depends on To.
type Edge struct {
	From, To Node
	Kind     string // "about", "source", "backed-by", "reads", "made-by" or "needs"
	// Units are those of the check that back the commitment, on a "backed-by" edge.
	Units []Ref
	// ReadsOutputs marks a "needs" edge to a check whose outputs From declares as inputs.
	ReadsOutputs bool
}

// Graph is the graph of commitments, checks and declared inputs. Units and
// traced files stay out of it, and a plain run does not build it: the library
// takes ten microseconds for each vertex.
type Graph struct {
	g graph.Graph[string, Node]
	// The library copies the whole graph to answer these, so each is asked once.
	outgoing, incoming func() (map[string]map[string]graph.Edge[string], error)
}

// NewGraph returns the graph of the given nodes and edges. An edge brings its
// ends with it. Edges between the same two nodes are merged into the first.
func NewGraph(nodes []Node, edges []Edge) *Graph {
	g := graph.New(Node.ID, graph.Directed())
	// The only errors that the library can return here say that something is there already.
	for _, n := range nodes {
		_ = g.AddVertex(n)
	}
	for i, e := range edges {
		_, _ = g.AddVertex(e.From), g.AddVertex(e.To)
		// The weight keeps the order in which the config has the edges.
		if g.AddEdge(e.From.ID(), e.To.ID(), graph.EdgeData(&e), graph.EdgeWeight(i)) != nil {
			stored, _ := g.Edge(e.From.ID(), e.To.ID())
			first := stored.Properties.Data.(*Edge)
			first.Units, first.ReadsOutputs = slices.Concat(first.Units, e.Units), first.ReadsOutputs || e.ReadsOutputs
		}
	}
	return &Graph{g, sync.OnceValues(g.AdjacencyMap), sync.OnceValues(g.PredecessorMap)}
}

// Nodes returns every node, sorted.
func (g *Graph) Nodes() []Node {
	outgoing, _ := g.outgoing() // the in-memory store cannot fail
	return g.nodes(slices.Sorted(maps.Keys(outgoing)))
}

// From returns the edges that leave a node, in the order in which they were given.
func (g *Graph) From(n Node) (edges []Edge) {
	outgoing, _ := g.outgoing()
	byWeight := func(a, b graph.Edge[string]) int { return cmp.Compare(a.Properties.Weight, b.Properties.Weight) }
	for _, e := range slices.SortedFunc(maps.Values(outgoing[n.ID()]), byWeight) {
		edges = append(edges, *e.Properties.Data.(*Edge))
	}
	return edges
}

// Edges returns every edge, sorted.
func (g *Graph) Edges() (edges []Edge) {
	for _, n := range g.Nodes() {
		edges = append(edges, slices.SortedFunc(slices.Values(g.From(n)), func(a, b Edge) int { return cmp.Compare(a.To.ID(), b.To.ID()) })...)
	}
	return edges
}

// Dependents returns the nodes from which a path leads to n, sorted.
func (g *Graph) Dependents(n Node) []Node {
	incoming, _ := g.incoming()
	found := map[string]bool{}
	for queue := []string{n.ID()}; len(queue) > 0; queue = queue[1:] {
		for id := range incoming[queue[0]] {
			if !found[id] {
				found[id] = true
				queue = append(queue, id)
			}
		}
	}
	return g.nodes(slices.Sorted(maps.Keys(found)))
}

func (g *Graph) nodes(ids []string) []Node {
	nodes := make([]Node, len(ids))
	for i, id := range ids {
		nodes[i], _ = g.g.Vertex(id)
	}
	return nodes
}
