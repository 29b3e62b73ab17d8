package report

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
	"revalidate/internal/result"
)

// severity is the level of an annotation, with the gravest first.
type severity uint8

const (
	severityError severity = iota
	severityWarning
	severityNote
)

// annotation is a message that a CI system should show at a place in a file.
type annotation struct {
	severity severity
	// rule is the name of a check or, after a colon, the kind of annotation. title names what it is about.
	rule, title  string
	file         string
	line, column int
	message      string
}

// annotations lists what does not hold and what people decided, gravest first.
// Its paths are relative to the repository's top, and prefix is the workspace's path from there.
func annotations(r *result.Result, prefix string) []annotation {
	var all []annotation
	p := Brief()
	add := func(s severity, rule, title, file string, line, column int, message string) {
		all = append(all, annotation{s, rule, Plain(title), path.Join(prefix, cmp.Or(file, config.FileName)), max(1, line), column, cmp.Or(message, "it does not hold")})
	}
	for _, w := range r.Unapproved {
		add(severityError, ":weakened", "unapproved change", w.File, w.Line, 0, Plain(w.String())+". Undo it, or have a reviewer run: "+weakeningAdvice(w))
	}
	for i := range r.Units {
		u, level := &r.Units[i], severityError
		if u.Waived {
			level = severityWarning
		}
		switch {
		case u.LeftOut || u.State.Holds() && (u.Receipt == nil || !u.Receipt.Flaky):
		case u.State == depgraph.Passed:
			if !r.FailsAsFlaky(u) {
				level = severityWarning
			}
			add(level, u.Check, u.Name(), "", u.Line, 0, "it is flaky: the same inputs gave both verdicts")
		case u.Failure == nil || len(u.Findings) == 0:
			add(level, u.Check, u.Name(), "", u.Line, 0, strings.TrimSpace(p.unitBlock(u, 0, 10)))
		default:
			for _, f := range u.Findings {
				add(level, u.Check, u.Name(), f.File, f.Line, f.Column, p.line(f.Message))
			}
		}
	}
	for _, c := range r.Commitments {
		if c.Open() {
			add(severityError, ":commitment", "commitment "+c.Name, c.File, c.Line, 0, strings.TrimSpace(p.commitmentBlock(c)))
		}
	}
	for _, m := range named(r) {
		add(severityWarning, ":evidence", string(m.Kind)+" "+m.Name(), m.File, m.Line, 0, Plain(m.Message))
	}
	for _, u := range r.Untested {
		level := severityWarning
		if r.FailsAsUntested() {
			level = severityError
		}
		add(level, ":untested", "untested "+u.Address, u.File, u.Line, 0, notExecuted+" it")
	}
	if why := p.NothingToCheck(r); why != "" {
		add(severityError, ":checks", "no checks", "", 0, 0, why)
	}
	if r.Gate != nil && r.Gate.Warning != "" {
		add(severityWarning, ":base", "no base", "", 0, 0, Plain(r.Gate.Warning))
	}
	for _, line := range decisionLines(r) {
		add(severityNote, ":decision", "decision", approvals.FileName, 0, 0, Plain(line))
	}
	slices.SortStableFunc(all, func(a, b annotation) int { return cmp.Compare(a.severity, b.severity) })
	return all
}

// GitHub's limits for one step.
const (
	annotationsPerLevel = 10
	annotationLength    = 4000
	summaryLength       = 1 << 20
)

// GitHub is Result for a step of GitHub Actions. It adds annotations, and appends to the step's summary if that is named.
func (p *Printer) GitHub(r *result.Result, prefix, summaryFile string) error {
	if summaryFile != "" {
		if err := appendSummary(summaryFile, r); err != nil {
			p.Notices = append(p.Notices, "the step summary was not written: "+err.Error())
		}
	}
	commands := p.Out
	if p.JSON { // the runner reads both streams
		commands = p.Err
	}
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var shown [3]int
	for _, m := range annotations(r, prefix) {
		if shown[m.severity]++; shown[m.severity] > annotationsPerLevel {
			continue
		}
		place := fmt.Sprintf("file=%s,line=%d", property.Replace(m.file), m.line)
		if m.column > 0 {
			place += fmt.Sprintf(",col=%d", m.column)
		}
		fmt.Fprintf(commands, "::%s %s,title=%s::%s\n", [...]string{"error", "warning", "notice"}[m.severity], place,
			property.Replace(Clip(m.title, 200)), message.Replace(Clip(m.message, annotationLength)))
	}
	if r.OK() && len(decisionLines(r))+len(r.LeftOut)+len(r.Remarks)+len(r.Untested) == 0 {
		return p.Result(r) // this report has no text from a check's output
	}
	// The runner would obey a command in a check's output, wherever it stands in a line.
	token := rand.Text()
	fmt.Fprintf(commands, "::stop-commands::%s\n", token)
	defer fmt.Fprintf(commands, "::%s::\n", token)
	return p.Result(r)
}

// appendSummary adds as much as keeps the file within the limit, past which GitHub drops all of it.
func appendSummary(name string, r *result.Result) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil {
		if text := stepSummary(r, min(summaryLength-int(info.Size()), 200<<10)); len(text)+int(info.Size()) <= summaryLength {
			_, err = f.WriteString(text)
		}
	}
	return errors.Join(err, f.Close())
}

func stepSummary(r *result.Result, room int) string {
	var b strings.Builder
	p := &Printer{MaxBytes: max(1, room/2)}
	counts, _ := p.Summary(r)
	fmt.Fprintf(&b, "## revalidate\n\n%s\n\n", Markdown(counts))
	if saved := timeSaved(r); saved >= time.Second {
		fmt.Fprintf(&b, "Reused receipts saved %s.\n\n", seconds(saved))
	}
	if text := p.baseLine(r.Gate) + p.Entries(r, p.MaxBytes) + p.decisions(r); text != "" {
		fmt.Fprintf(&b, "%stext\n%s%[1]s\n\n", fenceFor(text, 3), text)
	}
	if len(r.Commitments) > 0 {
		b.WriteString("| Commitment | State | Statement |\n|---|---|---|\n")
	}
	for i, c := range Partition(r.Commitments, func(c result.Commitment) bool { return c.Optional && len(c.Tests) == 0 }) {
		if b.Len() > room-4*maxLine {
			fmt.Fprintf(&b, "| and %d more | | |\n", len(r.Commitments)-i)
			break
		}
		fmt.Fprintf(&b, "| %s | %s | %s |\n", Markdown(Clip(c.Name, 100)), c.State, Markdown(Clip(strings.Join(strings.Fields(c.Text), " "), maxLine)))
	}
	return b.String() + "\n"
}

// sarifResults is as many as GitHub keeps of one run.
const sarifResults = 5000

func sarif(r *result.Result, prefix string) ([]byte, error) {
	type node = map[string]any
	// Brackets would make a link, and braces a placeholder.
	escape := strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	text := func(s string, limit int) node { return node{"text": Clip(s, limit)} }
	rules, results, known := []node{}, []node{}, map[string]bool{}
	all := annotations(r, prefix)
	decisions, _ := slices.BinarySearchFunc(all, severityNote, func(m annotation, s severity) int { return cmp.Compare(m.severity, s) })
	// Approvals and waivers are kept, however many findings there are.
	all = slices.Concat(all[:min(decisions, max(0, sarifResults-len(all[decisions:])))], all[decisions:])
	for _, m := range all[:min(len(all), sarifResults)] {
		id := Clip(Plain(m.rule), 255)
		if !known[id] {
			about, help := "The check "+id+" must pass.", "See its output with: revalidate log "+ShellWord(m.rule)
			if kind, own := strings.CutPrefix(m.rule, ":"); own {
				about, help = map[string]string{
					"weakened": "A change that weakens a check, a test, a commitment or a protected file needs an approval.", "commitment": "A commitment must be verified.",
					"evidence": "A reviewer should see this change to the tests or the specs.", "untested": "A test should execute each changed function.",
					"checks": "There must be something to check.", "base": "The gate needs the merge base.", "decision": "A person has approved a change or waived a commitment.",
				}[kind], "See: revalidate gate --help"
			}
			known[id], rules = true, append(rules, node{"id": id, "shortDescription": text(about, 1024), "fullDescription": text(about, 1024), "help": text(help, 1024)})
		}
		column := max(1, m.column)
		results = append(results, node{
			"ruleId": id, "level": [...]string{"error", "warning", "note"}[m.severity],
			"message": text(escape.Replace(m.title+": "+m.message), 1500),
			"locations": []node{{"physicalLocation": node{
				"artifactLocation": node{"uri": (&url.URL{Path: m.file}).String()},
				"region":           node{"startLine": m.line, "startColumn": column, "endLine": m.line, "endColumn": column + 1},
			}}},
			"partialFingerprints": node{"revalidate/v1": depgraph.SumFields(m.title, m.file, m.message).String()},
		})
	}
	// The run has no automationDetails, since upload-sarif names it after the job and its matrix leg only
	// if it has none. Runs with one name replace each other's findings.
	data, err := json.MarshalIndent(node{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []node{{
			"tool":    node{"driver": node{"name": "revalidate", "rules": rules}},
			"results": results,
		}},
	}, "", " ")
	return append(data, '\n'), err
}
