package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
)

// page returns one HTML file that needs no other. All that users wrote is in its data, which the script shows as text.
func page(d *result.Evidence) ([]byte, error) {
	regions := slices.Concat(slices.Concat(d.Groups...), slices.Concat(d.About...))
	slices.Sort(regions)
	regions = slices.Compact(regions)
	positions := func(addresses []string) []int {
		return Map(addresses, func(address string) int {
			position, _ := slices.BinarySearch(regions, address)
			return position
		})
	}
	p := Brief()
	var units, commitments []object
	for i, u := range d.Units {
		units = append(units, object{
			{"name", Plain(u.Name())}, {"state", u.Shown()}, {"details", p.unitBlock(&u, 0, 20)}, {"log", plainLines(string(d.Logs[i]))}, {"groups", d.DependsOn[i]},
		})
	}
	for i, c := range d.Commitments {
		commitments = append(commitments, object{
			{"name", Plain(c.Name)}, {"state", c.State}, {"statement", c.Text}, {"reasons", p.Reasons(c.Reasons)}, {"about", positions(d.About[i])}, {"units", d.Backing[i]},
			{"open", c.Open()}, optional("file", Plain(c.File)), {"line", c.Line}, {"cited", Map(c.CitedAt[:min(len(c.CitedAt), 10)], Plain)},
		})
	}
	summary, _ := p.Summary(d.Result)
	isAmongEvidence := func(w depgraph.Weakening) bool { return w.Kind == depgraph.OfTest || w.Kind == depgraph.OfScript }
	unapproved := Map(slices.DeleteFunc(slices.Clone(d.Unapproved), isAmongEvidence), func(w depgraph.Weakening) string { return "UNAPPROVED " + w.String() })
	var evidence []object
	for _, m := range d.Remarks {
		evidence = append(evidence, object{{"kind", m.Kind}, {"name", Plain(m.Name())}, {"message", Plain(m.Message)}, {"blocks", m.NeedsApproval}})
	}
	for _, u := range d.Untested {
		evidence = append(evidence, object{{"kind", "untested"}, {"name", Plain(u.Address)}, {"message", notExecuted + " it"}, {"blocks", d.FailsAsUntested()}})
	}
	// This is what page.js shows. Its numbers are positions in its own lists.
	data := object{
		{"ok", d.OK()}, {"summary", summary}, {"saved", seconds(timeSaved(d.Result))}, {"remarks", append(unapproved, decisionLines(d.Result)...)},
		{"regions", regions}, {"groups", Map(d.Groups, positions)}, {"units", units}, {"commitments", commitments}, {"evidence", evidence},
	}
	encoded, err := json.Marshal(data) // which escapes <, so nothing can end the element that holds it
	script := sha256.Sum256([]byte(pageJS))
	return []byte(strings.NewReplacer(
		"{{hash}}", base64.StdEncoding.EncodeToString(script[:]), "{{style}}", pageCSS, "{{script}}", pageJS, "{{data}}", string(encoded),
	).Replace(pageHTML)), err
}
