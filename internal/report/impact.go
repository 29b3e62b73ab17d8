package report

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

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
