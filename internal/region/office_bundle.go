package region

import (
	"archive/zip"
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

// bundle is a part with all that it draws on, under names that say nothing of where they stood.
type bundle struct {
	parts []*officePart
	names map[string]string
}

// gather follows relations from the first of the parts. The others stand in for the archive's own of their names.
func (a *archive) gather(given ...*officePart) bundle {
	b, counts := bundle{names: map[string]string{}}, map[string]int{}
	add := func(p *officePart) {
		dir, extension := path.Dir(p.name), path.Ext(p.name)
		stem := path.Join(dir, strings.TrimRight(strings.TrimSuffix(path.Base(p.name), extension), "0123456789"))
		if path.Ext(p.name) != ".xml" {
			stem = path.Join(dir, "item")
		}
		// Some readers look for parts such as styles.xml by name, and not through relations.
		if len(b.parts) > 0 && (stem+extension != p.name || extension != ".xml") {
			counts[stem]++
			stem += strconv.Itoa(counts[stem])
		}
		b.parts, b.names[p.name] = append(b.parts, p), stem+extension
	}
	add(given[0])
	for i := 0; i < len(b.parts); i++ {
		for _, r := range b.parts[i].relations {
			if r.external || b.names[r.target] != "" {
				continue
			}
			if n := slices.IndexFunc(given, func(p *officePart) bool { return p.name == r.target }); n >= 0 {
				add(given[n])
			} else if p := a.parts[r.target]; p != nil && !r.is("slide") { // a slide that is linked to is not drawn on
				add(p)
			}
		}
	}
	return b
}

func (b bundle) relationsOf(relations []relation) *element {
	list := tag("Relationships", "xmlns", "http://schemas.openxmlformats.org/package/2006/relationships")
	for _, r := range relations {
		e := tag("Relationship", "Id", r.id, "Type", r.kind, "Target", "/"+b.names[r.target])
		if r.external || b.names[r.target] == "" {
			e.set("Target", r.target)
			e.set("TargetMode", "External")
		}
		list.with(e)
	}
	return list
}

func (b bundle) digest() depgraph.Digest {
	var fields []byte
	for _, p := range b.parts {
		fields = append(appendField(appendField(fields, b.names[p.name]), p.contentType), p.sum[:]...)
		fields = b.relationsOf(p.relations).appendMarkup(fields, false)
	}
	return depgraph.Sum(fields)
}

// file returns the bundle as an Office file.
func (b bundle) file() ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	types := tag("Types", "xmlns", "http://schemas.openxmlformats.org/package/2006/content-types").with(
		tag("Default", "Extension", "rels", "ContentType", "application/vnd.openxmlformats-package.relationships+xml"),
		tag("Default", "Extension", "xml", "ContentType", "application/xml"))
	for _, p := range b.parts {
		types.with(tag("Override", "PartName", "/"+b.names[p.name], "ContentType", p.contentType))
	}
	addEntry(w, "[Content_Types].xml", xmlFile(types))
	addEntry(w, relationsName(""), xmlFile(b.relationsOf([]relation{{id: relationID(0), kind: relationshipTypes + "/officeDocument", target: b.parts[0].name}})))
	for _, p := range b.parts {
		if addEntry(w, b.names[p.name], p.data()); len(p.relations) > 0 {
			addEntry(w, relationsName(b.names[p.name]), xmlFile(b.relationsOf(p.relations)))
		}
	}
	if err := w.Close(); err != nil {
		return nil, fmt.Errorf("cannot pack the part: %w", err)
	}
	return out.Bytes(), nil
}

// outwardLinks returns what the bundle's own parts name outside the file.
func (b bundle) outwardLinks() (links []Link) {
	for _, p := range b.parts {
		for _, r := range p.relations {
			if r.external && r.is("hyperlink image") {
				links = append(links, Link{Target: strings.ReplaceAll(r.target, `\`, "/")})
			}
		}
	}
	return links
}
