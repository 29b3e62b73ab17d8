package report

import (
	"revalidate/depgraph"
	"revalidate/internal/result"
)

type resultJSON struct {
	Header
	OK          bool              `json:"ok"`
	Interrupted bool              `json:"interrupted,omitempty"`
	Units       []unitJSON        `json:"units"`
	Commitments []commitmentJSON  `json:"commitments"`
	LeftOut     []string          `json:"left_out,omitempty"`
	Waivers     []depgraph.Waiver `json:"waivers,omitempty"`
	// The rest is for `gate` alone.
	Base       string               `json:"base,omitempty"`
	NoBase     string               `json:"no_base,omitempty"`
	Unapproved []depgraph.Weakening `json:"unapproved,omitempty"`
	Approvals  []depgraph.Approval  `json:"approvals,omitempty"`
}

type unitJSON struct {
	Check      string            `json:"check"`
	Unit       string            `json:"unit"`
	State      depgraph.State    `json:"state"`
	Ran        bool              `json:"ran"`
	Receipt    string            `json:"receipt"`
	DurationMS int64             `json:"duration_ms"`
	Flaky      bool              `json:"flaky,omitempty"`
	Waived     bool              `json:"waived,omitempty"`
	Origin     string            `json:"origin,omitempty"`
	Skipped    bool              `json:"skipped,omitempty"`
	LeftOut    bool              `json:"left_out,omitempty"`
	Reasons    []depgraph.Reason `json:"reasons"`
	Findings   []findingJSON     `json:"findings"`
	// The rest is for `why` alone.
	Inputs  []inputJSON `json:"inputs,omitempty"`
	Widened []string    `json:"widened,omitempty"`
}

type findingJSON struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
	Region  string `json:"region,omitempty"`
}

type commitmentJSON struct {
	Name      string            `json:"name"`
	Statement string            `json:"statement"`
	State     depgraph.State    `json:"state"`
	LeftOut   bool              `json:"left_out,omitempty"`
	Receipts  []string          `json:"receipts"`
	Reasons   []depgraph.Reason `json:"reasons"`
}

type inputJSON struct {
	Input  string `json:"input"`
	Kind   string `json:"kind"`
	Digest string `json:"digest"`
}

// maxReasons bounds a unit's list, since thousands of units may each rest on thousands of changed files.
const maxReasons = 100

func (p *Printer) resultJSON(r *result.Result) resultJSON {
	out := resultJSON{
		Header: p.Header(), OK: r.OK(), Interrupted: r.Interrupted, Units: make([]unitJSON, len(r.Units)), Commitments: make([]commitmentJSON, len(r.Commitments)),
		LeftOut: r.LeftOut, Waivers: r.Waivers, Unapproved: r.Unapproved, Approvals: r.Approvals,
	}
	if r.Gate != nil {
		out.Base, out.NoBase = r.Gate.Base, r.Gate.Warning
	}
	for i := range r.Units {
		out.Units[i] = unitToJSON(&r.Units[i])
	}
	for i, c := range r.Commitments {
		ids := make([]string, len(c.Receipts))
		for n, id := range c.Receipts {
			ids[n] = id.String()
		}
		out.Commitments[i] = commitmentJSON{c.Name, c.Text, c.State, c.LeftOut, ids, orEmpty(c.Reasons)}
	}
	return out
}

func unitToJSON(u *result.Unit) unitJSON {
	out := unitJSON{
		Check: u.Check, Unit: u.Unit, State: u.State, Ran: u.Ran, DurationMS: u.Duration.Milliseconds(), LeftOut: u.LeftOut, Waived: u.Waived,
		Reasons: orEmpty(u.Reasons[:min(len(u.Reasons), maxReasons)]), Findings: []findingJSON{},
	}
	if u.Receipt != nil {
		out.Origin = u.Receipt.Origin
		out.Receipt, out.Flaky, out.Skipped = u.Receipt.ID.String(), u.Receipt.Flaky, u.Receipt.Verdict == depgraph.Skip
	}
	if u.Failure != nil {
		out.Findings = findingsToJSON(u.Findings)
	}
	return out
}

func findingsToJSON(findings []depgraph.Finding) []findingJSON {
	out := make([]findingJSON, len(findings))
	for i, f := range findings {
		if out[i] = (findingJSON{f.File, f.Line, f.Column, f.Message, ""}); f.Region != "" {
			out[i].Region = f.File + "#" + f.Region
		}
	}
	return out
}
