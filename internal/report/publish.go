package report

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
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
	object := func() any {
		return struct {
			Header
			Files []string `json:"files"`
		}{p.Header(), files}
	}
	return p.print(object, func(b *strings.Builder) { fmt.Fprintf(b, "wrote %s\n", Plain(strings.Join(files, ", "))) })
}

// severity is how much a remark weighs.
type severity uint8

const (
	failing severity = iota
	excused
	informing
)

// remark is something that a CI system should show at a place.
type remark struct {
	severity severity
	// rule is the check, or the sort of remark, and title what it is about.
	rule, title  string
	file         string
	line, column int
	message      string
}

// remarks lists what does not hold and what people decided, weightiest first. Paths are from the repository's top, which prefix leads down from.
func remarks(r *result.Result, prefix string) []remark {
	var all []remark
	p := &Printer{MaxBytes: 1}
	add := func(s severity, rule, title, file string, line, column int, message string) {
		all = append(all, remark{s, rule, Plain(title), path.Join(prefix, cmp.Or(file, config.FileName)), max(1, line), column, cmp.Or(message, "it does not hold")})
	}
	for _, w := range r.Unapproved {
		add(failing, ":weakened", "unapproved change", w.File, w.Line, 0, Plain(w.String())+". Undo it, or have a reviewer run: "+weakeningAdvice(w))
	}
	for i := range r.Units {
		u, weight := &r.Units[i], failing
		if u.Waived {
			weight = excused
		}
		switch {
		case u.LeftOut || u.State.Holds() && (u.Receipt == nil || !u.Receipt.Flaky):
		case u.State == depgraph.Passed:
			if !r.FailsAsFlaky(u) {
				weight = excused
			}
			add(weight, u.Check, u.Name(), "", u.Line, 0, "it is flaky: the same inputs gave both verdicts")
		case u.Failure == nil || len(u.Findings) == 0:
			add(weight, u.Check, u.Name(), "", u.Line, 0, strings.TrimSpace(p.unitBlock(u, 0, 10)))
		default:
			for _, f := range u.Findings {
				add(weight, u.Check, u.Name(), f.File, f.Line, f.Column, p.line(f.Message))
			}
		}
	}
	for _, c := range r.Commitments {
		if !c.State.Holds() && !c.LeftOut {
			add(failing, ":commitment", "commitment "+c.Name, "", c.Line, 0, strings.TrimSpace(p.commitmentBlock(c)))
		}
	}
	if r.Gate != nil && r.Gate.Warning != "" {
		add(excused, ":base", "no base", "", 0, 0, Plain(r.Gate.Warning))
	}
	for _, line := range decisionLines(r) {
		add(informing, ":decision", "decision", approvals.FileName, 0, 0, Plain(line))
	}
	slices.SortStableFunc(all, func(a, b remark) int { return cmp.Compare(a.severity, b.severity) })
	return all
}

// plainLines is plain for text of several lines.
func plainLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i := range lines {
		lines[i] = Plain(lines[i])
	}
	return strings.Join(lines, "\n")
}

// timeSaved is what the units that were reused took when they ran.
func timeSaved(r *result.Result) (saved time.Duration) {
	for i := range r.Units {
		if u := &r.Units[i]; u.Receipt != nil && !u.Ran {
			saved += u.Duration
		}
	}
	return saved
}
