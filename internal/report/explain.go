package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

// Why writes what changed under a name, or what it rests on.
func (p *Printer) Why(x *result.Explanation) error {
	object := func() any {
		out := p.resultJSON(x.Result)
		for i := range x.Units {
			if r := x.Receipts[x.Units[i].Name()]; r != nil {
				out.Units[i].Inputs, out.Units[i].Widened = inputsOf(r), r.Widened
			}
		}
		return out
	}
	return p.print(object, func(b *strings.Builder) {
		for _, c := range x.Commitments {
			b.WriteString(p.commitmentBlock(c))
			if len(x.About) > 0 {
				fmt.Fprintf(b, "  about: %s\n", Plain(strings.Join(x.About, ", ")))
			}
		}
		units := slices.Clone(x.Units)
		passed := func(u result.Unit) bool { return u.State == depgraph.Passed }
		units = slices.DeleteFunc(units, passed)
		for _, u := range x.Units {
			if passed(u) {
				units = append(units, u)
			}
		}
		for i := range units {
			text := p.unitBlock(&units[i], 0, 3)
			if r := x.Receipts[units[i].Name()]; r != nil {
				text += indented(p.lines(remarksOn(r)))
				if units[i].State == depgraph.Passed || len(units) == 1 && units[i].Receipt != nil {
					text += p.restsOn(r, len(units) == 1)
				}
			}
			if i > 0 && p.MaxBytes > 0 && b.Len()+len(text) > p.MaxBytes-200 {
				fmt.Fprintf(b, "... and %s; name one, or add --max-bytes 0\n", Count(len(units)-i, "more unit"))
				break
			}
			b.WriteString(text)
		}
		names := make([]string, len(x.Dependents))
		for i, n := range x.Dependents {
			names[i] = string(n.Kind) + " " + p.line(n.Name)
		}
		if len(names) > 0 {
			fmt.Fprintf(b, "needed by: %s\n", Some(names, p.few()))
		}
	})
}

// restsOn lists a receipt's inputs by sort, at length if it is the only one asked about.
func (p *Printer) restsOn(r *depgraph.Receipt, atLength bool) string {
	titles := []string{"rests on", "lists", "finds absent", "makes", "runs"}
	lists, support := make([][]string, len(titles)), 0
	for _, o := range sortedObservations(r) {
		group := 0
		switch kind := o.Input.Kind; {
		case kind == depgraph.Definition, kind == depgraph.Product:
			continue
		case kind == depgraph.Program && p.MaxBytes > 0 && (o.Digest.Absent() || o.Input.Qualifier != nil || strings.Contains(o.Input.Name, ".so")):
			support++ // libraries, links and places searched
			continue
		case kind == depgraph.Listing:
			group = 1
		case o.Digest.Absent() && kind != depgraph.Env:
			group = 2
		case kind == depgraph.Output:
			group = 3
		case kind == depgraph.Program:
			group = 4
		}
		lists[group] = append(lists[group], p.line(strings.TrimPrefix(o.Input.String(), "program:")))
	}
	var b strings.Builder
	for i, list := range lists {
		few := p.few()
		switch {
		case atLength && i == 0:
			few *= 8
		case atLength:
			few *= 2
		case i > 0 && few > 0:
			continue
		}
		text := Some(slices.Compact(list), few)
		if i == len(lists)-1 && support > 0 {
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
		if o.Input.Kind == depgraph.Program {
			return 1 + strings.Count(o.Input.Name[:1], "/")
		}
		return 0
	}
	return slices.Compact(slices.SortedFunc(r.Observations(), func(a, b depgraph.Observation) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Input.String(), b.Input.String()))
	}))
}

func inputsOf(r *depgraph.Receipt) []inputJSON {
	var inputs []inputJSON
	for _, o := range sortedObservations(r) {
		inputs = append(inputs, inputJSON{o.Input.String(), o.Input.Kind.String(), o.Digest.String()})
	}
	return inputs
}

// remarksOn says what is unusual about a receipt.
func remarksOn(r *depgraph.Receipt) []string {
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
	object := func() any {
		return struct {
			Header
			OK         bool              `json:"ok"`
			Receipt    string            `json:"receipt"`
			Check      string            `json:"check"`
			Unit       string            `json:"unit"`
			Verdict    depgraph.State    `json:"verdict"`
			Holds      bool              `json:"holds"`
			Flaky      bool              `json:"flaky,omitempty"`
			Time       time.Time         `json:"time"`
			DurationMS int64             `json:"duration_ms"`
			Reasons    []depgraph.Reason `json:"reasons"`
			Findings   []findingJSON     `json:"findings"`
			Inputs     []inputJSON       `json:"inputs"`
			Widened    []string          `json:"widened,omitempty"`
			Origin     string            `json:"origin,omitempty"`
		}{
			p.Header(), i.OK(), i.ID.String(), i.Check, i.Unit, verdictState(i.Receipt), i.Holds, i.Flaky, i.Time.UTC(),
			i.Duration.Milliseconds(), orEmpty(i.Reasons), findingsToJSON(i.Findings), inputsOf(i.Receipt), i.Widened, i.Origin,
		}
	}
	return p.print(object, func(b *strings.Builder) {
		u := result.Unit{Check: i.Check, Unit: i.Unit, State: verdictState(i.Receipt), Ran: true, Receipt: i.Receipt, Duration: i.Duration}
		fmt.Fprintf(b, "%s  %s\n", p.heading(&u, 0), i.Time.UTC().Format(time.RFC3339))
		if i.Holds {
			b.WriteString("  it holds\n")
		} else {
			fmt.Fprintf(b, "  it %s; %s\n", p.paint(depgraph.Stale, "no longer holds"), strings.Join(p.Reasons(i.Reasons), "; "))
		}
		for _, line := range slices.Concat(p.Evidence(&result.Failure{Findings: i.Findings}, 10), remarksOn(i.Receipt)) {
			fmt.Fprintf(b, "  %s\n", Plain(line))
		}
		inputs := inputsOf(i.Receipt)
		for n, in := range inputs {
			if p.MaxBytes > 0 && b.Len() > p.MaxBytes-maxLine-150 {
				fmt.Fprintf(b, "  ... and %s; --max-bytes 0 shows all\n", Count(len(inputs)-n, "more input"))
				break
			}
			fmt.Fprintf(b, "  %-41s  %s\n", in.Digest, p.line(in.Input))
		}
	})
}

// Logs writes the output of units as it was printed, under a heading each if there are several.
func (p *Printer) Logs(logs []result.Log) error {
	type logJSON struct {
		Check   string         `json:"check"`
		Unit    string         `json:"unit"`
		State   depgraph.State `json:"state"`
		Receipt string         `json:"receipt"`
		Note    string         `json:"note,omitempty"`
		Output  string         `json:"output"`
	}
	object := func() any {
		out := make([]logJSON, len(logs))
		for i, l := range logs {
			if out[i] = (logJSON{l.Unit.Check, l.Unit.Unit, l.Unit.State, "", l.Note, string(l.Output)}); l.From != nil {
				out[i].Receipt = l.From.ID.String()
			}
		}
		return struct {
			Header
			Logs []logJSON `json:"logs"`
		}{p.Header(), out}
	}
	return p.print(object, func(b *strings.Builder) {
		shown := map[depgraph.Digest]bool{} // the units of a batch share one log
		for _, l := range logs {
			if l.Note == "" && l.Unit.Receipt == nil {
				l.Note = "this is the output of an earlier run, which no longer holds"
			}
			if len(logs) == 1 && l.Note != "" {
				fmt.Fprintf(p.Err, "revalidate: %s: %s\n", Plain(l.Unit.Name()), Plain(l.Note))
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
