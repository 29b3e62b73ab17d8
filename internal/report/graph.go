package report

import (
	"fmt"
	"strings"

	"revalidate/depgraph"
)

// Graph writes the graph as JSON, as mermaid or, by default, as dot.
func (p *Printer) Graph(g *depgraph.Graph, mermaid bool) error {
	fields := object{
		{"nodes", Map(g.Nodes(), func(n depgraph.Node) object { return object{{"id", n.ID()}, {"kind", n.Kind}, {"name", n.Name}} })},
		{"edges", Map(g.Edges(), func(e depgraph.Edge) object {
			return object{{"from", e.From.ID()}, {"to", e.To.ID()}, {"kind", e.Kind}}
		})},
	}
	return p.print(fields, func(b *strings.Builder) {
		open, edge, end, node := "digraph revalidate {\n  rankdir=LR;\n", "  n%d -> n%d [label=%q];\n", "}\n", dotNode
		if mermaid {
			open, edge, end, node = "flowchart LR\n", "  n%[1]d -->|%[3]s| n%[2]d\n", "", mermaidNode
		}
		b.WriteString(open)
		ids := map[depgraph.Node]int{}
		for i, n := range g.Nodes() {
			ids[n] = i
			fmt.Fprintf(b, "  n%d%s\n", i, node(n))
		}
		for _, e := range g.Edges() {
			fmt.Fprintf(b, edge, ids[e.From], ids[e.To], e.Kind)
		}
		b.WriteString(end)
	})
}

func dotNode(n depgraph.Node) string {
	shape := map[string]string{"commitment": "hexagon", "check": "box", "input": "note"}[string(n.Kind)]
	return fmt.Sprintf(` [label="%s", shape=%s];`, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace(Plain(n.Name)), shape)
}

// mermaidNode writes as an entity each character that mermaid would read as markup.
func mermaidNode(n depgraph.Node) string {
	var label strings.Builder
	for _, r := range Plain(n.Name) {
		if strings.ContainsRune("\"#&<>`*\\%$[]", r) {
			fmt.Fprintf(&label, "#%d;", r)
		} else {
			label.WriteRune(r)
		}
	}
	shape := map[string]string{"commitment": `{{"%s"}}`, "check": `["%s"]`, "input": `(["%s"])`}[string(n.Kind)]
	return fmt.Sprintf(shape, label.String())
}
