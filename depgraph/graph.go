package depgraph

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/dominikbraun/graph"
)

// Node is a commitment, a check or a declared input.
type Node struct {
	Kind string // "commitment", "check" or "input"
	Name string
}

// ID tells an input from a check or commitment that has the same name.
func (n Node) ID() string { return n.Kind + ":" + n.Name }

// Edge says that From rests on To.
type Edge struct {
	From, To Node
	Kind     string // "about", "source", "backed-by", "reads", "made-by" or "needs"
}

// Graph is the graph of commitments, checks and declared inputs. Units and
// files stay out of it: the library takes ten microseconds for each vertex, so
// only commands that explain build one.
type Graph struct {
	g     graph.Graph[string, Node]
	edges []Edge
	users func() map[string]map[string]graph.Edge[string]
}

// NewGraph returns the graph of the given nodes and edges. An edge brings its ends with it.
func NewGraph(nodes []Node, edges []Edge) *Graph {
	g := &Graph{g: graph.New(Node.ID, graph.Directed())}
	// The only errors that the library can return here say that something is there already.
	for _, n := range nodes {
		_ = g.g.AddVertex(n)
	}
	for _, e := range edges {
		_, _ = g.g.AddVertex(e.From), g.g.AddVertex(e.To)
		if g.g.AddEdge(e.From.ID(), e.To.ID()) == nil {
			g.edges = append(g.edges, e)
		}
	}
	slices.SortFunc(g.edges, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(a.From.ID(), b.From.ID()), cmp.Compare(a.To.ID(), b.To.ID()))
	})
	g.users = sync.OnceValue(func() map[string]map[string]graph.Edge[string] {
		users, _ := g.g.PredecessorMap() // the in-memory store cannot fail
		return users
	})
	return g
}

// Nodes returns every node, sorted.
func (g *Graph) Nodes() []Node { return g.nodes(slices.Sorted(maps.Keys(g.users()))) }

// Edges returns every edge, sorted.
func (g *Graph) Edges() []Edge { return g.edges }

// RestingOn returns the nodes from which a path leads to n, sorted.
func (g *Graph) RestingOn(n Node) []Node {
	found := map[string]bool{}
	for queue := []string{n.ID()}; len(queue) > 0; queue = queue[1:] {
		for id := range g.users()[queue[0]] {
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
