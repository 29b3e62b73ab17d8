package spec

import (
	"slices"
	"strings"

	"revalidate/internal/region/outline"
)

// form is the way in which a block begins with an id. When an id appears in several forms, the one that comes first in
// this list is its definition, and the others only mention it.
type form int

const (
	asHeading form = iota
	asItem
	asCheckbox
	asRow
	asNestedItem
	inOverview // under a heading such as "Traceability" or "Tasks"
)

// candidate is a block that begins with an id.
type candidate struct {
	*block
	form          form
	id            id
	written, rest string
}

// readIDs reads the headings, list items, table rows and paragraphs that begin with an id, as spec-kit's do.
func (d *document) readIDs(page []*block) {
	var found []candidate
	best, unfilled := map[id]form{}, false
	for _, b := range page {
		c, ok := candidateOf(b)
		if !ok {
			continue
		}
		if isPlaceholder(b.wording(c.rest)) {
			unfilled = true
			continue
		}
		if known, ok := best[c.id]; !ok || c.form < known {
			best[c.id] = c.form
		}
		found = append(found, c)
	}
	labels := map[id]string{} // FR-1 and FR-001 get one name, and so count as duplicates.
	for _, c := range found {
		// In a template, the requirements with an open question are examples too.
		if c.form != best[c.id] || unfilled && strings.Contains(c.rest, "[NEEDS CLARIFICATION") {
			continue
		}
		if labels[c.id] == "" {
			labels[c.id] = c.written
		}
		r := d.define(labels[c.id], c.line)
		r.id, r.ID, r.Title, r.Text = c.id, labels[c.id], c.title(), c.wording(strings.TrimLeft(c.rest, separators))
		r.stories = storiesIn(c.written + " " + r.Text)
		for h := c.section; h != nil; h = h.section {
			r.stories = append(r.stories, storiesIn(h.text)...)
		}
		c.defines = r
		d.requirements = append(d.requirements, r)
	}
}

// separators may stand between an id and its wording.
const separators = " :：.-–—|"

func candidateOf(b *block) (c candidate, ok bool) {
	if b.taken || b.kind == code || b.kind == paragraph && !opensDefinition(b.text) {
		return c, false
	}
	text := b.text
	if b.kind == heading {
		text = strings.TrimLeft(text, "0123456789. ")
	}
	text, bracketed := strings.CutPrefix(text, "[")
	if c.written, c.id = cutID(text); c.written == "" {
		return c, false
	}
	c.block, c.rest = b, text[len(c.written):]
	if bracketed {
		c.rest = strings.TrimPrefix(c.rest, "]")
	}
	isLink := bracketed && strings.HasPrefix(c.rest, "(")
	isMention := !strings.HasPrefix(c.rest, ":") && continuesMention().MatchString(c.rest)
	if isLink || isMention || b.wording(strings.Trim(c.rest, separators)) == "" {
		return c, false
	}
	switch overview, amongRequirements := inOverviewSection(b); {
	case overview:
		c.form = inOverview
		return c, amongRequirements
	case b.kind == heading:
		c.form = asHeading
	case b.kind == row:
		c.form = asRow
	case b.level > 0:
		c.form = asNestedItem
	case b.checkbox:
		c.form = asCheckbox
	default:
		c.form = asItem
	}
	return c, true
}

// continuesMention matches what follows the id in "FR-1, FR-2", "FR-1 to FR-3", "FR-1 -> login.go" and "FR-1's".
var continuesMention = lazy(`^(?: ?(?:[,/&→~]|->|=>|\.\.|['’]s)|(?: (?:and|or|to|through) | ?[-–] ?)[A-Z]+-\d)`)

func isOverviewTitle(title string) bool {
	title = strings.ReplaceAll(strings.ToLower(strings.Trim(title, "0123456789.: ")), " ", "-")
	return strings.Contains(title, "traceability") || outline.InList("coverage coverage-matrix test-coverage requirement-coverage requirements-coverage "+
		"requirement-mapping requirements-mapping tasks task-list implementation-tasks implementation-plan todo to-do "+
		"changelog change-log revision-history contents table-of-contents clarifications", title)
}

// inOverviewSection reports whether a block is in a section that lists ids which are defined elsewhere. A group of
// requirements may have such a title too, so it also reports whether that section is part of one about requirements.
func inOverviewSection(b *block) (overview, amongRequirements bool) {
	for h := b.section; h != nil; h = h.section {
		if h.overview {
			overview = true
		} else if overview && h.level > 1 && slices.Contains(strings.Fields(strings.ToLower(h.text)), "requirements") {
			amongRequirements = true
		}
	}
	return overview, amongRequirements
}

var definitionStart = lazy(`^(?:\d+\.\d+\.? |[A-Z][\w.-]*\d[a-z]?(?: \([^)]*\))? ?[:：])`)

// opensDefinition reports whether a line of a paragraph begins as "FR-001:" or as Kiro's "2.1 " does.
func opensDefinition(line string) bool {
	return len(line) > 1 && line[1] < 'a' && definitionStart().MatchString(line)
}

// maxTitleWords keeps a sentence that happens to have a colon from being taken for a title.
const maxTitleWords = 8

// title returns the rest of a heading, or the words between the id and a colon: "FR-001 Sign in: The user...".
func (c candidate) title() string {
	if c.kind == heading {
		return strings.Trim(c.rest, separators)
	}
	title, _, found := strings.Cut(c.rest, ":")
	// Brackets hold a remark, such as a priority or a story.
	if title = strings.Trim(title, separators); !found || c.kind == row || strings.Count(title, " ") >= maxTitleWords || strings.ContainsAny(title, "([") {
		return ""
	}
	return title
}
