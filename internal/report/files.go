package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"revalidate/depgraph"
	"revalidate/internal/region"
)

// Regions lists the regions of a file.
func (p *Printer) Regions(file string, regions []region.Region) error {
	type regionJSON struct {
		Address   string `json:"address"`
		Kind      string `json:"kind"`
		StartLine int    `json:"start_line"`
		EndLine   int    `json:"end_line"`
		Digest    string `json:"digest"`
	}
	object := func() any {
		out := make([]regionJSON, len(regions))
		for i, r := range regions {
			out[i] = regionJSON{file + "#" + r.Selector, r.Kind, r.StartLine, r.EndLine, r.Digest.String()}
		}
		return struct {
			Header
			Regions []regionJSON `json:"regions"`
		}{p.Header(), out}
	}
	return p.print(object, func(b *strings.Builder) {
		if len(regions) == 0 {
			advice := "address its lines (#L1-L9), or mark a stretch (#@name)"
			if region.IsBinary(file) {
				advice = "name the whole file or, in a picture, a rectangle (#xywh=0,0,200,100)"
			}
			fmt.Fprintf(p.Err, "revalidate: %s has no named regions; %s\n", Plain(file), advice)
		}
		table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
		for _, r := range regions {
			if r.StartLine > 0 || regions[len(regions)-1].StartLine > 0 {
				fmt.Fprintf(table, "%d-%d\t", r.StartLine, r.EndLine)
			}
			fmt.Fprintf(table, "%s\t%s\n", r.Kind, Plain(file+"#"+r.Selector))
		}
		_ = table.Flush() // a strings.Builder takes all
	})
}

// Show writes the text of a file or region.
func (p *Printer) Show(o depgraph.Observation, text []byte) error {
	object := func() any {
		return struct {
			Header
			Address string `json:"address"`
			Digest  string `json:"digest"`
			Text    string `json:"text"`
		}{p.Header(), o.Input.Address(), o.Digest.String(), string(text)}
	}
	return p.print(object, func(b *strings.Builder) { b.Write(text) })
}
