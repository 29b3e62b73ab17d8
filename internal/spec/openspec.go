package spec

import (
	"strings"
)

// delta is what an OpenSpec change does to the requirements of one capability.
type delta struct {
	added, modified, removed []*Requirement
	renamed                  []rename
}

type rename struct{ from, to *Requirement }

var requirementHeading = lazy(`(?i)^(?:(from|to): ?)?(?:#+ ?)?requirement ?[:：] ?(.+)`)

// readOpenSpec reads the sections that are headed "Requirement: title".
func (d *document) readOpenSpec(page []*block) {
	var from *Requirement
	for _, b := range page {
		operation := operationOf(b)
		// Removals and renames may be listed without headings.
		if b.kind == code || b.taken || b.kind != heading && operation != "removed" && operation != "renamed" {
			continue
		}
		m := requirementHeading().FindStringSubmatch(b.text)
		if m == nil || isPlaceholder(m[2]) {
			continue
		}
		r := d.titled(m[2], b)
		b.take(r)
		switch operation {
		case "added":
			d.delta.added = append(d.delta.added, r)
		case "modified":
			d.delta.modified = append(d.delta.modified, r)
		case "removed":
			d.delta.removed = append(d.delta.removed, r)
		case "renamed":
			if old, renamed, oneBlock := strings.Cut(m[2], " TO: ### Requirement: "); oneBlock {
				d.delta.renamed = append(d.delta.renamed, rename{d.titled(old, b), d.titled(renamed, b)})
			} else if strings.EqualFold(m[1], "from") {
				from = r
			} else if from != nil {
				d.delta.renamed, from = append(d.delta.renamed, rename{from, r}), nil
			}
		default:
			d.requirements = append(d.requirements, r)
		}
	}
}

// titled returns the requirement that begins at b. If its title begins with an id, it can be cited by either.
func (d *document) titled(title string, b *block) *Requirement {
	r := d.define(slug(title), b.line)
	r.ID, r.id = cutID(title)
	r.Title = strings.TrimLeft(title[len(r.ID):], separators)
	r.Text = b.wording(r.Title)
	return r
}

// operationOf returns "added" for a block under the heading "ADDED Requirements", and so on.
func operationOf(b *block) string {
	for h := b.section; h != nil; h = h.section {
		if first, rest, _ := strings.Cut(h.text, " "); strings.EqualFold(rest, "requirements") {
			return strings.ToLower(first)
		}
	}
	return ""
}

// applyDeltas gives the set the requirements that it will have once all changes are archived. So archiving alters nothing.
func (s *Set) applyDeltas() {
	var all delta
	for _, doc := range s.specs {
		all.added = append(all.added, doc.delta.added...)
		all.renamed = append(all.renamed, doc.delta.renamed...)
		all.modified = append(all.modified, doc.delta.modified...)
		all.removed = append(all.removed, doc.delta.removed...)
	}
	for _, r := range all.added {
		s.addUnlessCopy(r)
	}
	for _, names := range all.renamed {
		if old := s.byName[names.from.Name]; old != nil {
			delete(s.byName, old.Name)
			names.to.Text = oneLine(names.to.Title + " " + strings.TrimPrefix(old.Text, old.Title))
			s.addUnlessCopy(names.to)
		}
	}
	for _, r := range all.modified {
		delete(s.byName, r.Name)
	}
	for _, r := range all.modified {
		s.addUnlessCopy(r)
	}
	for _, r := range all.removed {
		delete(s.byName, r.Name)
	}
}

// addUnlessCopy allows for a change that was copied into the specs and is not yet archived.
func (s *Set) addUnlessCopy(r *Requirement) {
	if known := s.byName[r.Name]; known == nil || known.Text != r.Text || known.File == r.File {
		s.add(r)
	}
}
