package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"reflect"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

// object is a JSON object whose fields keep their order. A nil slice is written as an empty list.
type object []field

type field struct {
	name  string
	value any
}

// optional returns a field that is left out if its value is zero or an empty list.
func optional(name string, value any) field {
	if v := reflect.ValueOf(value); v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0 {
		return field{}
	}
	return field{name, value}
}

// inline returns a field that stands for all the fields of a struct, which must have at least one.
func inline(value any) field { return field{value: value} }

func (o object) MarshalJSON() ([]byte, error) {
	out := []byte("{")
	var value bytes.Buffer
	encoder := json.NewEncoder(&value)
	encoder.SetEscapeHTML(false)
	for _, f := range o {
		if f.value == nil {
			continue
		}
		if v := reflect.ValueOf(f.value); v.Kind() == reflect.Slice && v.IsNil() {
			f.value = []any{}
		}
		if err := encoder.Encode(f.value); err != nil {
			return nil, err
		}
		if text := bytes.TrimSpace(value.Next(value.Len())); f.name == "" {
			out = fmt.Appendf(out, "%s,", text[1:len(text)-1])
		} else {
			out = fmt.Appendf(out, "%q:%s,", f.name, text)
		}
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}'), nil
}

func (o object) writeLine(w io.Writer) error {
	data, err := o.MarshalJSON()
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

// resultFields returns a result as JSON, with its units as the caller has converted them.
func resultFields(r *result.Result, units []unitJSON) object {
	gate := cmp.Or(r.Gate, &result.Gate{})
	return object{
		{"ok", r.OK()}, optional("interrupted", r.Interrupted), {"units", units}, {"commitments", Map(r.Commitments, commitmentFields)},
		optional("nothing_to_check", Brief().NothingToCheck(r)), optional("left_out", r.LeftOut), optional("waivers", r.Waivers), optional("shard", r.Shard.String()),
		optional("base", gate.Base), optional("no_base", gate.Warning), optional("unapproved", r.Unapproved), optional("approvals", r.Approvals),
		sinceBase(r, "evidence", r.Remarks), sinceBase(r, "untested", addresses(r.Untested)),
	}
}

// sinceBase returns a field that is always there if a gate had a base.
func sinceBase(r *result.Result, name string, value any) field {
	if r.Gate != nil && r.Gate.Base != "" {
		return field{name, value}
	}
	return optional(name, value)
}

func commitmentFields(c result.Commitment) object {
	fields := object{
		{"name", c.Name}, {"statement", c.Text}, {"state", c.State}, optional("left_out", c.LeftOut),
		{"receipts", Map(c.Receipts, depgraph.ReceiptID.String)}, {"reasons", c.Reasons},
	}
	if c.File == "" {
		return fields
	}
	return append(fields, field{"file", c.File}, field{"line", c.Line}, field{"optional", c.Optional}, field{"tests", c.Tests}, optional("about", c.About))
}

// unitJSON is a struct and not an object, since a result can have tens of thousands of units and a struct encodes faster.
type unitJSON struct {
	Check        string            `json:"check"`
	Unit         string            `json:"unit"`
	State        depgraph.State    `json:"state"`
	Ran          bool              `json:"ran"`
	Receipt      string            `json:"receipt"`
	DurationMS   int64             `json:"duration_ms"`
	Flaky        bool              `json:"flaky,omitempty"`
	Waived       bool              `json:"waived,omitempty"`
	Origin       string            `json:"origin,omitempty"`
	Skipped      bool              `json:"skipped,omitempty"`
	SkippedCases []string          `json:"skipped_cases,omitempty"`
	LeftOut      bool              `json:"left_out,omitempty"`
	Reasons      []depgraph.Reason `json:"reasons"`
	Findings     []object          `json:"findings"`
	// The rest is for `why` alone.
	Inputs  []object `json:"inputs,omitempty"`
	Widened []string `json:"widened,omitempty"`
}

// maxReasons bounds a unit's list, since thousands of units may each depend on thousands of changed files.
const maxReasons = 100

func unitToJSON(u result.Unit) unitJSON {
	out := unitJSON{
		Check: u.Check, Unit: u.Unit, State: u.State, Ran: u.Ran, DurationMS: u.Duration.Milliseconds(), LeftOut: u.LeftOut, Waived: u.Waived,
		Reasons: append([]depgraph.Reason{}, u.Reasons[:min(len(u.Reasons), maxReasons)]...), Findings: []object{},
	}
	if u.Receipt != nil {
		out.Origin = u.Receipt.Origin
		out.Receipt, out.Flaky, out.Skipped = u.Receipt.ID.String(), u.Receipt.Flaky, u.Receipt.Verdict == depgraph.Skip
		out.SkippedCases = u.Receipt.SkippedCases()
	}
	if u.Failure != nil {
		out.Findings = Map(u.Findings, findingFields)
	}
	return out
}

func findingFields(f depgraph.Finding) object {
	fields := object{{"file", f.File}, {"line", f.Line}, optional("column", f.Column), {"message", f.Message}}
	if f.Region != "" {
		fields = append(fields, field{"region", f.File + "#" + f.Region})
	}
	return fields
}

func inputsOf(r *depgraph.Receipt) []object {
	return Map(sortedObservations(r), func(o depgraph.Observation) object {
		return object{{"input", o.Input.String()}, {"kind", o.Input.Kind.String()}, {"digest", o.Digest.String()}}
	})
}
