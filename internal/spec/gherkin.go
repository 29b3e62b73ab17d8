package spec

import (
	"bufio"
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"

	"revalidate/internal/region/outline"
)

// inherited is what a scenario gets from its feature and its rule.
type inherited struct {
	tags       []*messages.Tag
	background []*messages.Step
}

var parserError = lazy(`\((\d+):\d+\): (.*)`)

// readGherkin reads each scenario as a requirement. An outline is one, however many examples it has.
func (d *document) readGherkin(source []byte) error {
	for i, line := range bytes.Split(source, []byte("\n")) {
		if len(line) >= bufio.MaxScanTokenSize { // The parser would panic.
			return outline.Errorf(i+1, "this line has %d KiB or more; split it", bufio.MaxScanTokenSize>>10)
		}
	}
	parsed, err := gherkin.ParseGherkinDocument(bytes.NewReader(source), func() string { return "" })
	if err != nil {
		line, reason := 1, err.Error()
		if m := parserError().FindStringSubmatch(reason); m != nil {
			line, _ = strconv.Atoi(m[1]) // It is all digits.
			reason = m[2]
		}
		if _, got, ok := strings.Cut(reason, ", got "); ok {
			reason = `unexpected "` + strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(got, "'"), "'")) + `"`
		}
		return outline.Errorf(line, "it is not valid Gherkin (%s); correct this line", clip(oneLine(reason), 100))
	}
	if parsed.Feature == nil {
		return nil
	}
	feature := inherited{tags: parsed.Feature.Tags}
	for _, child := range parsed.Feature.Children {
		d.readChild(&feature, child.Background, child.Scenario)
		if child.Rule != nil {
			rule := inherited{slices.Concat(child.Rule.Tags, feature.tags), feature.background}
			for _, child := range child.Rule.Children {
				d.readChild(&rule, child.Background, child.Scenario)
			}
		}
	}
	return nil
}

func (d *document) readChild(from *inherited, background *messages.Background, scenario *messages.Scenario) {
	if background != nil {
		from.background = slices.Concat(from.background, background.Steps)
	}
	if scenario == nil {
		return
	}
	title, steps := oneLine(scenario.Name), stepsText(scenario.Steps)
	r := d.define(slug(cmp.Or(title, clip(steps, 60))), int(scenario.Location.Line))
	parts, tags := []string{title, scenario.Description, stepsText(from.background), steps}, slices.Concat(scenario.Tags, from.tags)
	for _, examples := range scenario.Examples {
		parts = append(parts, rowsText(examples.TableHeader), rowsText(examples.TableBody...))
		tags = append(tags, examples.Tags...)
	}
	r.Title, r.Text = title, oneLine(strings.Join(parts, " "))
	for _, tag := range tags {
		if written, parsed := cutID(tag.Name[1:]); written != "" && written == tag.Name[1:] {
			r.ID, r.tags = cmp.Or(r.ID, written), append(r.tags, parsed)
		}
	}
	d.requirements = append(d.requirements, r)
}

func stepsText(steps []*messages.Step) string {
	var parts []string
	for _, step := range steps {
		parts = append(parts, step.Keyword+step.Text)
		if step.DocString != nil {
			parts = append(parts, step.DocString.Content)
		}
		if step.DataTable != nil {
			parts = append(parts, rowsText(step.DataTable.Rows...))
		}
	}
	return oneLine(strings.Join(parts, " "))
}

func rowsText(rows ...*messages.TableRow) string {
	var b strings.Builder
	for _, row := range rows {
		if row == nil {
			continue
		}
		for _, cell := range row.Cells {
			b.WriteString("| " + cell.Value + " ")
		}
		b.WriteString("| ")
	}
	return b.String()
}
