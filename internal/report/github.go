package report

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"revalidate/internal/result"
)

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
