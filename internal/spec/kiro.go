package spec

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"revalidate/internal/region/outline"
)

// requirementWords are what Kiro calls a requirement in the languages that it is most used in.
const requirementWords = "requirement requisito requerimiento exigence anforderung требование 要件 要求 需求 요구사항"

var (
	storyHeading    = lazy(`^(\pL*) ?(\d+(?:\.\d+)?)(?:$|[ .:：])`)
	criterionNumber = lazy(`^(\d+\.\d+)\.? (.+)`)
)

// readKiro reads the acceptance criteria under headings such as "Requirement 2". The third of those has the id 2.3.
func (d *document) readKiro(page []*block) {
	inKiro := strings.Contains("/"+d.path, "/.kiro/") && isMainFile(d.path)
	// From the end, so that criteria go to the innermost numbered heading.
	for _, b := range slices.Backward(page) {
		if b.kind != heading || b.taken || !strings.ContainsAny(b.text, "0123456789") {
			continue
		}
		if m := storyHeading().FindStringSubmatch(b.text); m != nil && (inKiro || outline.InList(requirementWords, strings.ToLower(m[1]))) {
			d.readCriteria(m[2], b.within)
		}
	}
	if inKiro || path.Base(d.path) == "bugfix.md" {
		for _, b := range page {
			// The first section of a bugfix spec describes the defect.
			if b.section == nil || !strings.HasPrefix(strings.ToLower(b.section.text), "current behavio") {
				d.readNumberedCriterion(b)
			}
		}
	}
	slices.SortStableFunc(d.requirements, func(a, b *Requirement) int { return a.Line - b.Line })
}

func (d *document) readCriteria(story string, section []*block) {
	start := slices.IndexFunc(section, func(b *block) bool { return strings.HasPrefix(strings.ToLower(b.text), "acceptance criteria") })
	number := 0
	for _, b := range section[start+1:] {
		if b.kind == heading && start >= 0 && section[start].kind == heading && b.level <= section[start].level {
			break
		}
		if b.number > 0 && !b.taken {
			number = max(b.number, number+1) // A list may number every item 1.
			d.addCriterion(b, story+"."+strconv.Itoa(number), b.text)
		} else {
			d.readNumberedCriterion(b)
		}
	}
}

// readNumberedCriterion reads a criterion that gives its whole id: "2.3 WHEN...".
func (d *document) readNumberedCriterion(b *block) {
	if b.taken || b.kind != item && b.kind != paragraph || !isNumber(b.text) {
		return
	}
	if m := criterionNumber().FindStringSubmatch(b.text); m != nil {
		d.addCriterion(b, m[1], m[2])
	}
}

func (d *document) addCriterion(b *block, number, first string) {
	parsed, ok := parseID("", number)
	text := b.wording(first)
	if written, _ := cutID(first); !ok || written != "" || text == "" || isPlaceholder(text) {
		return // A criterion with an id of its own is read with the other ids.
	}
	r := d.define(number, b.line)
	r.id, r.ID, r.Text = parsed, number, text
	b.take(r)
	d.requirements = append(d.requirements, r)
}
