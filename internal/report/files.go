package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

// Files names the files to write a result to. An empty name is none.
type Files struct{ JUnit, SARIF, HTML string }

// Write writes each file, with names read from dir, and returns those that it wrote. prefix leads from
// the top of the repository to the workspace. evidence is called only for a page.
func (f Files) Write(dir string, r *result.Result, prefix string, evidence func() *result.Evidence) (written []string, err error) {
	for _, form := range []struct {
		name   string
		render func() ([]byte, error)
	}{
		{f.JUnit, func() ([]byte, error) { return junit(r, prefix) }},
		{f.SARIF, func() ([]byte, error) { return sarif(r, prefix) }},
		{f.HTML, func() ([]byte, error) { return page(evidence()) }},
	} {
		if form.name == "" {
			continue
		}
		name := form.name
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		data, formErr := form.render()
		if formErr == nil {
			formErr = cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, data, 0o666))
		}
		if formErr != nil {
			err = cmp.Or(err, fmt.Errorf("cannot write the report %s: %w", form.name, formErr))
			continue
		}
		written = append(written, form.name)
	}
	return written, err
}

// Written names the files that `report` wrote.
func (p *Printer) Written(files []string) error {
	fields := object{{"files", files}}
	return p.print(fields, func(b *strings.Builder) { fmt.Fprintf(b, "wrote %s\n", Plain(strings.Join(files, ", "))) })
}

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
