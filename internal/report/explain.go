package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/result"
)

// Why writes what changed under a name, or what it depends on.
func (p *Printer) Why(x *result.Explanation) error {
	if x.Address != "" {
		return p.whyAddress(x)
	}
	if p.JSON {
		units := Map(x.Units, unitToJSON)
		for i := range units {
			if r := x.Receipts[x.Units[i].Name()]; r != nil {
				units[i].Inputs, units[i].Widened = inputsOf(r), r.Widened
			}
		}
		return p.print(resultFields(x.Result, units), nil)
	}
	return p.print(nil, func(b *strings.Builder) {
		isRequirement := false
		for _, c := range x.Commitments {
			if isRequirement = c.File != ""; !isRequirement {
				b.WriteString(p.commitmentBlock(c))
			} else {
				fmt.Fprintf(b, "%s  from: %s\n", (&Printer{Colour: p.Colour}).commitmentBlock(c), position(c.File, c.Line, 0))
			}
			if len(c.CitedAt) > 0 {
				fmt.Fprintf(b, "  cited at: %s\n", Plain(JoinFirst(c.CitedAt, 2*p.few())))
			}
			if len(x.About) > 0 {
				fmt.Fprintf(b, "  about: %s\n", Plain(JoinFirst(x.About, 8*p.few())))
			}
		}
		units := Partition(x.Units, func(u result.Unit) bool { return u.State == depgraph.Passed })
		for i := range units {
			text := p.unitBlock(&units[i], 0, 3)
			if r := x.Receipts[units[i].Name()]; r != nil && !isRequirement {
				text += indented(Map(caveats(r), p.line))
				if units[i].State == depgraph.Passed || len(units) == 1 && units[i].Receipt != nil {
					text += p.inputLists(r, x.Code[units[i].Name()], len(units) == 1)
				}
			}
			if i > 0 && p.MaxBytes > 0 && b.Len()+len(text) > p.MaxBytes-200 {
				fmt.Fprintf(b, "... and %s; name one, or add --max-bytes 0\n", Count(len(units)-i, "more unit"))
				break
			}
			b.WriteString(text)
		}
		if names := Map(x.Dependents, func(n depgraph.Node) string { return string(n.Kind) + " " + p.line(n.Name) }); len(names) > 0 {
			fmt.Fprintf(b, "needed by: %s\n", JoinFirst(names, p.few()))
		}
	})
}

// inputLists lists a test's code and then a receipt's inputs by kind, with longer lists if atLength is set.
// A bounded report only counts what a user is unlikely to edit.
func (p *Printer) inputLists(r *depgraph.Receipt, code []string, atLength bool) string {
	const uses, restsOn, listed, absent, makes, runs = 0, 1, 2, 3, 4, 5
	titles := [...]string{"uses", "rests on", "lists", "finds absent", "makes", "runs"}
	lists := [len(titles)][]string{uses: Map(code, p.line)}
	var variables []string
	bounded, support := p.MaxBytes > 0, 0
	for _, o := range sortedObservations(r) {
		group := restsOn
		switch kind := o.Input.Kind; {
		case kind == depgraph.Definition, kind == depgraph.Product, kind == depgraph.Variables && bounded, o.Input.Has(depgraph.OnlyIgnored):
			continue
		case kind == depgraph.Program && bounded && (o.Digest.Absent() || o.Input.Qualifier != nil || strings.Contains(o.Input.Name, ".so")):
			support++ // libraries, links and places searched
			continue
		case (kind == depgraph.Outside || kind == depgraph.OutsideListing) && bounded && (o.Digest.Absent() || !strings.HasPrefix(o.Input.Name, "../")):
			support++ // what is installed on this machine
			continue
		case kind == depgraph.Git && bounded && o.Digest.Absent():
			support++ // a tool that looks into every folder also looks into .git
			continue
		case kind == depgraph.Fact && bounded && o.Digest.Absent():
			continue // a checker's own record of something that is not the case
		case kind == depgraph.Env:
			variables = append(variables, p.line(o.Input.String()))
			continue
		case kind == depgraph.Listing, kind == depgraph.OutsideListing:
			group = listed
		case o.Digest.Absent():
			group = absent
		case kind == depgraph.Output:
			group = makes
		case kind == depgraph.Program:
			group = runs
		}
		lists[group] = append(lists[group], p.line(strings.TrimPrefix(o.Input.String(), "program:")))
	}
	if variables = slices.Compact(variables); bounded && len(variables) > p.few() {
		variables = []string{Count(len(variables), "variable")}
	}
	lists[restsOn] = append(lists[restsOn], variables...)

	var b strings.Builder
	for i, list := range lists {
		few := p.few()
		switch {
		case atLength && i <= restsOn:
			few *= 8
		case atLength:
			few *= 2
		case i > restsOn && bounded:
			continue
		}
		text := JoinFirst(slices.Compact(list), few)
		if i == runs && support > 0 {
			text += "; with " + Count(support, "supporting file")
		}
		if len(list) > 0 {
			fmt.Fprintf(&b, "  %s: %s\n", titles[i], text)
		}
	}
	return b.String()
}

func sortedObservations(r *depgraph.Receipt) []depgraph.Observation {
	rank := func(o depgraph.Observation) int {
		if o.Input.Kind.ByPathOutside() || o.Input.Kind == depgraph.Variables {
			return 1 + strings.Count(o.Input.Name[:1], "/")
		}
		return 0
	}
	return slices.Compact(slices.SortedFunc(r.Observations(), func(a, b depgraph.Observation) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Input.String(), b.Input.String()))
	}))
}

// caveats says where a receipt is coarser than usual, and where it came from.
func caveats(r *depgraph.Receipt) []string {
	if r.Origin == "" {
		return r.Widened
	}
	return append(slices.Clip(r.Widened), "from "+r.Origin)
}

func verdictState(r *depgraph.Receipt) depgraph.State {
	if r.Verdict == depgraph.Fail {
		return depgraph.Failed
	}
	return depgraph.Passed
}

// Receipt writes a receipt and whether it holds.
func (p *Printer) Receipt(i *result.Inspection) error {
	fields := object{
		{"ok", i.OK()}, {"receipt", i.ID.String()}, {"check", i.Check}, {"unit", i.Unit}, {"verdict", verdictState(i.Receipt)},
		{"holds", i.Holds}, optional("flaky", i.Flaky), {"time", i.Time.UTC()}, {"duration_ms", i.Duration.Milliseconds()},
		{"reasons", i.Reasons}, {"findings", Map(i.Findings, findingFields)}, {"inputs", inputsOf(i.Receipt)},
		optional("widened", i.Widened), optional("origin", i.Origin),
	}
	return p.print(fields, func(b *strings.Builder) {
		u := result.Unit{Check: i.Check, Unit: i.Unit, State: verdictState(i.Receipt), Ran: true, Receipt: i.Receipt, Duration: i.Duration}
		fmt.Fprintf(b, "%s  %s\n", p.heading(&u, 0), i.Time.UTC().Format(time.RFC3339))
		if i.Holds {
			b.WriteString("  it holds\n")
		} else {
			fmt.Fprintf(b, "  it %s; %s\n", p.paint(depgraph.Stale, "no longer holds"), strings.Join(p.Reasons(i.Reasons), "; "))
		}
		b.WriteString(indented(Map(slices.Concat(p.Evidence(&result.Failure{Findings: i.Findings}, 10), caveats(i.Receipt)), Plain)))
		inputs := Map(sortedObservations(i.Receipt), func(o depgraph.Observation) string {
			return fmt.Sprintf("  %-41s  %s", o.Digest, p.line(o.Input.String()))
		})
		if omitted := p.writeUntil(b, inputs, p.MaxBytes-maxLine-150); omitted > 0 {
			fmt.Fprintf(b, "  ... and %s; --max-bytes 0 shows all\n", Count(omitted, "more input"))
		}
	})
}

// Logs writes the output of units as it was printed, under a heading each if there are several.
func (p *Printer) Logs(logs []result.Log) error {
	fields := object{{"logs", Map(logs, func(l result.Log) object {
		receipt := ""
		if l.From != nil {
			receipt = l.From.ID.String()
		}
		return object{{"check", l.Unit.Check}, {"unit", l.Unit.Unit}, {"state", l.Unit.State}, {"receipt", receipt}, optional("note", l.Note), {"output", string(l.Output)}}
	})}}
	return p.print(fields, func(b *strings.Builder) {
		shown := map[depgraph.Digest]bool{} // the units of a batch share one log
		for _, l := range logs {
			if l.Note == "" && l.Unit.Receipt == nil {
				l.Note = "this is the output of an earlier run, which no longer holds"
			}
			if len(logs) == 1 && l.Note != "" {
				fmt.Fprintf(p.Err, "revalidate: %s: %s\n", Plain(l.Unit.Name()), Plain(l.Note))
			}
			if len(logs) == 1 && l.Note == "" && len(l.Output) == 0 {
				fmt.Fprintf(p.Err, "revalidate: %s printed nothing\n", Plain(l.Unit.Name()))
			}
			digest := depgraph.Sum(l.Output)
			if l.Unit.State == depgraph.Passed && l.Note == "" && (len(l.Output) == 0 || shown[digest]) {
				continue
			}
			if shown[digest] = true; len(logs) > 1 {
				l.Unit.Ran = true
				fmt.Fprintf(b, "==> %s\n", strings.TrimSpace(p.heading(&l.Unit, 0)+"  "+Plain(l.Note)))
			}
			if b.Write(l.Output); len(logs) > 1 && len(l.Output) > 0 && l.Output[len(l.Output)-1] != '\n' {
				b.WriteByte('\n')
			}
		}
	})
}

// Regions lists the regions of a file.
func (p *Printer) Regions(file string, regions []region.Region) error {
	fields := object{{"regions", Map(regions, func(r region.Region) object {
		return object{{"address", file + "#" + r.Selector}, {"kind", r.Kind}, {"start_line", r.StartLine}, {"end_line", r.EndLine}, {"digest", r.Digest.String()}}
	})}}
	return p.print(fields, func(b *strings.Builder) {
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
		_ = table.Flush() // writing to a strings.Builder cannot fail
	})
}

// Show writes the text of a file or region.
func (p *Printer) Show(o depgraph.Observation, text []byte) error {
	fields := object{{"address", o.Input.Address()}, {"digest", o.Digest.String()}, {"text", string(text)}}
	return p.print(fields, func(b *strings.Builder) { b.Write(text) })
}
