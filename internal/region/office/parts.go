package office

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
)

// officePart is a part in a form that saving again does not change. Its relations are numbered in order of use.
type officePart struct {
	name, contentType string
	relations         []relation
	sum               depgraph.Digest
	data              func() []byte
	// hasTable is set if it uses one of the presentation's table styles. formulas are the ranges that a chart plots
	// without storing a copy of their values.
	hasTable bool
	formulas []string
}

// load reads the parts that some relations lead to, directly or not. Worksheets are left to [workbook.readSheet].
func (a *archive) load(relations []relation) {
	for queue := slices.Clone(relations); len(queue) > 0; queue = queue[1:] {
		if r := queue[0]; !r.external && a.parts[r.target] == nil && !r.is("worksheet") {
			a.parts[r.target] = a.readPart(r.target)
			queue = append(queue, a.parts[r.target].relations...)
		}
	}
}

func (a *archive) typeOf(name string) string {
	return cmp.Or(a.types[name], a.types[path.Ext(name)], "application/octet-stream")
}

// readPart digests a part. To save memory it keeps no content, which is unpacked again on demand.
func (a *archive) readPart(name string) *officePart {
	relations := a.relations(name)
	if path.Ext(name) != ".xml" {
		p := &officePart{name: name, contentType: a.typeOf(name), relations: relations}
		p.data = func() []byte { return repacked(name, a.bytes(name)) }
		a.read(name, func(r io.Reader) error {
			h := xxh3.New()
			_, err := io.Copy(h, r)
			if p.sum = h.Sum128().Bytes(); err == nil && isEmbedded(name) && a.entries[name].UncompressedSize64 <= outline.MaxSize {
				p.sum = depgraph.Sum(p.data())
			}
			return err
		})
		return p
	}
	read := func() *officePart {
		root := normalized(a.tree(name, nil))
		// A slide master lists all its layouts, but a slide depends only on the one that it uses.
		layouts := root.Child("sldLayoutIdLst")
		if layouts != nil {
			layouts.Children = nil
		}
		return a.newPart(name, root, relations, func(r relation) bool { return layouts == nil || !r.is("slideLayout") })
	}
	p := read()
	p.data = func() []byte { return read().data() }
	return p
}

func isEmbedded(name string) bool { return outline.InList(".xlsx .xlsm .docx .pptx", path.Ext(name)) }

// repacked returns an embedded Office file, such as a chart's data, sorted and without dates or properties.
func repacked(name string, data []byte) []byte {
	if !isEmbedded(name) || len(data) > outline.MaxSize {
		return data
	}
	inner, err := readArchive(data, "")
	if err != nil {
		return data
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, entry := range slices.Sorted(maps.Keys(inner.entries)) {
		if inner.entries[entry].UncompressedSize64 > outline.MaxSize {
			return data
		}
		content := inner.bytes(entry)
		if strings.HasPrefix(entry, "docprops/") && path.Ext(entry) == ".xml" {
			content = xmlFile(inner.tree(entry, nil).WithoutChildren())
		}
		if inner.err != nil {
			return data
		}
		addEntry(w, inner.entries[entry].Name, content)
	}
	_ = w.Close() // Writing to a bytes.Buffer cannot fail.
	return out.Bytes()
}

// newPart makes a part from some XML, whose relation ids it renumbers in place. The part has the relations that the
// XML refers to, and those others that implied accepts.
func (a *archive) newPart(name string, root *xmltree.Element, relations []relation, implied func(relation) bool) *officePart {
	p := &officePart{name: name, contentType: a.typeOf(name)}
	unused, renamed := map[string]relation{}, map[string]string{}
	for _, r := range relations {
		unused[r.id] = r
	}
	use := func(r relation) {
		renamed[r.id] = relationID(len(p.relations))
		delete(unused, r.id)
		r.id = renamed[r.id]
		p.relations = append(p.relations, r)
	}
	for e := range root.All() {
		if p.hasTable = p.hasTable || e.LocalName() == "tableStyleId"; outline.InList("numRef strRef", e.LocalName()) && len(e.Children) == 1 {
			p.formulas = append(p.formulas, e.Content())
		}
		for i, attr := range e.Attrs {
			if attr.Name == "relId" || strings.Contains(attr.Name, ":") && !strings.HasPrefix(attr.Name, "w:") && !strings.HasPrefix(attr.Name, "xmlns:") {
				if r, ok := unused[attr.Value]; ok {
					use(r)
				}
				e.Attrs[i].Value = cmp.Or(renamed[attr.Value], attr.Value)
			}
		}
	}
	for _, r := range slices.SortedFunc(maps.Values(unused), func(a, b relation) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.target, b.target))
	}) {
		if implied(r) {
			use(r)
		}
	}
	data := xmlFile(root)
	p.sum, p.data = depgraph.Sum(data), func() []byte { return data }
	return p
}

// partSet is a part with all that it depends on. names gives them new names that do not reveal their old position.
type partSet struct {
	parts []*officePart
	names map[string]string
}

// reachable returns the parts that the first given one leads to. Given parts replace those of the same name.
func (a *archive) reachable(given ...*officePart) partSet {
	s, counts := partSet{names: map[string]string{}}, map[string]int{}
	add := func(p *officePart) {
		dir, extension := path.Dir(p.name), path.Ext(p.name)
		stem := path.Join(dir, strings.TrimRight(strings.TrimSuffix(path.Base(p.name), extension), "0123456789"))
		if path.Ext(p.name) != ".xml" {
			stem = path.Join(dir, "item")
		}
		// Some readers look for parts such as styles.xml by name, and not through relations.
		if len(s.parts) > 0 && (stem+extension != p.name || extension != ".xml") {
			counts[stem]++
			stem += strconv.Itoa(counts[stem])
		}
		s.parts, s.names[p.name] = append(s.parts, p), stem+extension
	}
	add(given[0])
	for i := 0; i < len(s.parts); i++ {
		for _, r := range s.parts[i].relations {
			if r.external || s.names[r.target] != "" {
				continue
			}
			if n := slices.IndexFunc(given, func(p *officePart) bool { return p.name == r.target }); n >= 0 {
				add(given[n])
			} else if p := a.parts[r.target]; p != nil && !r.is("slide") { // A link to another slide is no dependency.
				add(p)
			}
		}
	}
	return s
}

func (s partSet) relationsOf(relations []relation) *xmltree.Element {
	list := xmltree.New("Relationships", "xmlns", "http://schemas.openxmlformats.org/package/2006/relationships")
	for _, r := range relations {
		e := xmltree.New("Relationship", "Id", r.id, "Type", r.kind, "Target", "/"+s.names[r.target])
		if r.external || s.names[r.target] == "" {
			e.Set("Target", r.target)
			e.Set("TargetMode", "External")
		}
		list.Append(e)
	}
	return list
}

func (s partSet) digest() depgraph.Digest {
	var fields []byte
	for _, p := range s.parts {
		fields = append(outline.AppendField(outline.AppendField(fields, s.names[p.name]), p.contentType), p.sum[:]...)
		fields = s.relationsOf(p.relations).AppendMarkup(fields, false)
	}
	return depgraph.Sum(fields)
}

// file returns the parts as an Office file.
func (s partSet) file() ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	types := xmltree.New("Types", "xmlns", "http://schemas.openxmlformats.org/package/2006/content-types").Append(
		xmltree.New("Default", "Extension", "rels", "ContentType", "application/vnd.openxmlformats-package.relationships+xml"),
		xmltree.New("Default", "Extension", "xml", "ContentType", "application/xml"))
	for _, p := range s.parts {
		types.Append(xmltree.New("Override", "PartName", "/"+s.names[p.name], "ContentType", p.contentType))
	}
	addEntry(w, "[Content_Types].xml", xmlFile(types))
	addEntry(w, relationsName(""), xmlFile(s.relationsOf([]relation{{id: relationID(0), kind: relationshipTypes + "/officeDocument", target: s.parts[0].name}})))
	for _, p := range s.parts {
		if addEntry(w, s.names[p.name], p.data()); len(p.relations) > 0 {
			addEntry(w, relationsName(s.names[p.name]), xmlFile(s.relationsOf(p.relations)))
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// externalLinks returns the hyperlinks and linked pictures that lead out of the file.
func (s partSet) externalLinks() (links []outline.Link) {
	for _, p := range s.parts {
		for _, r := range p.relations {
			if r.external && r.is("hyperlink image") {
				links = append(links, outline.Link{Target: strings.ReplaceAll(r.target, `\`, "/")})
			}
		}
	}
	return links
}
