package report

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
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

// Impact writes what some changes touch, each with the chain of dependencies that leads to it.
func (p *Printer) Impact(impact *result.Impact) error {
	fields := object{
		optional("base", impact.Base), optional("everything", impact.Everything),
		{"regions", Map(impact.Regions, func(r depgraph.Reason) object { return object{{"address", r.Input}, {"change", r.Kind}} })},
		{"units", Map(impact.Units, func(t depgraph.Touch) object {
			ref := depgraph.ParseRef(t.Name)
			return object{{"check", ref.Check}, {"unit", ref.Unit}, {"path", t.Path}, optional("unknown", t.Unknown)}
		})},
		{"commitments", Map(impact.Commitments, func(t depgraph.Touch) object {
			return object{{"name", t.Name}, {"path", t.Path}, optional("unknown", t.Unknown)}
		})},
	}
	return p.print(fields, func(b *strings.Builder) {
		if impact.Everything != "" {
			fmt.Fprintf(b, "everything may be affected: %s\n", Plain(impact.Everything))
		}
		regions := Map(impact.Regions, func(r depgraph.Reason) string { return fmt.Sprintf("%-10s  %s\n", r.Kind, p.line(r.Input)) })
		touches := func(label string, all []depgraph.Touch) (lines []string) {
			for _, t := range all {
				path := slices.Clone(t.Path)
				if slices.Reverse(path); t.Unknown && impact.Everything == "" {
					path = append(path, "anything, since it has not run here")
				}
				lines = append(lines, fmt.Sprintf("%-10s  %s\n", label, p.line(strings.Join(path, " <- "))))
			}
			return lines
		}
		p.asManyAsFit(b, regions, p.MaxBytes/4)
		p.asManyAsFit(b, touches("unit", impact.Units), p.MaxBytes*2/3)
		p.asManyAsFit(b, touches("commitment", impact.Commitments), p.MaxBytes-200)
		fmt.Fprintf(b, "%s, %s and %s affected", Count(len(regions), "region"), Count(len(impact.Units), "unit"), Count(len(impact.Commitments), "commitment"))
		if impact.Base != "" {
			fmt.Fprintf(b, " since %.12s", impact.Base)
		}
		b.WriteString("\n")
	})
}
