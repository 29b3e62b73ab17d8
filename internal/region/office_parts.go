package region

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"revalidate/depgraph"
)

// officePart is a part in a form that saving again does not change. Its relations are numbered in the order of their use.
type officePart struct {
	name, contentType string
	relations         []relation
	sum               depgraph.Digest
	data              func() []byte
	// hasTable says that it uses a style from the deck's list for tables, and formulas are what a chart plots without a stored copy.
	hasTable bool
	formulas []string
}

// load takes in the parts that some relations lead to, and all that those draw on.
func (a *archive) load(relations []relation) error {
	for queue := slices.Clone(relations); len(queue) > 0; queue = queue[1:] {
		if r := queue[0]; !r.external && a.parts[r.target] == nil && !r.is("worksheet") {
			p, err := a.readPart(r.target)
			if err != nil {
				return err
			}
			a.parts[r.target], queue = p, append(queue, p.relations...)
		}
	}
	return nil
}

func (a *archive) typeOf(name string) string {
	return cmp.Or(a.types[name], a.types[path.Ext(name)], "application/octet-stream")
}

// readPart keeps no content, and unpacks it again when it is wanted.
func (a *archive) readPart(name string) (*officePart, error) {
	relations, err := a.relations(name)
	if err != nil {
		return nil, err
	}
	if path.Ext(name) != ".xml" {
		p := &officePart{name: name, contentType: a.typeOf(name), relations: relations, data: func() []byte {
			data, _ := a.bytes(name) // it has been read before
			return repacked(name, data)
		}}
		return p, a.read(name, func(r io.Reader) error {
			h := xxh3.New()
			_, err := io.Copy(h, r)
			if p.sum = h.Sum128().Bytes(); err == nil && isEmbedded(name) && a.entries[name].UncompressedSize64 <= MaxSize {
				p.sum = depgraph.Sum(p.data())
			}
			return err
		})
	}
	read := func() (*officePart, error) {
		root, err := a.steadyTree(name)
		if err != nil {
			return nil, err
		}
		// A master lists all its layouts, of which a slide uses one.
		if layouts := root.child("sldLayoutIdLst"); layouts != nil {
			layouts.kids = nil
			return a.partOf(name, root, relations, func(r relation) bool { return !r.is("slideLayout") }), nil
		}
		return a.partOf(name, root, relations, func(relation) bool { return true }), nil
	}
	p, err := read()
	if err == nil {
		p.data = func() []byte {
			again, _ := read() // it has been read before
			return again.data()
		}
	}
	return p, err
}

func isEmbedded(name string) bool { return among(".xlsx .xlsm .docx .pptx", path.Ext(name)) }

// repacked returns an embedded Office file, such as the data of a chart, without its dates and the order of its entries.
func repacked(name string, data []byte) []byte {
	if !isEmbedded(name) || len(data) > MaxSize {
		return data
	}
	inner, err := readArchive(data, "")
	if err != nil {
		return data
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, entry := range slices.Sorted(maps.Keys(inner.entries)) {
		if inner.entries[entry].UncompressedSize64 > MaxSize {
			return data
		}
		content, err := inner.bytes(entry)
		if strings.HasPrefix(entry, "docprops/") && path.Ext(entry) == ".xml" {
			var root *element
			if root, err = inner.tree(entry, nil); err == nil {
				content = xmlFile(root.shell())
			}
		}
		if err != nil {
			return data
		}
		addEntry(w, inner.entries[entry].Name, content)
	}
	_ = w.Close() // a bytes.Buffer takes all
	return out.Bytes()
}

// partOf makes a part of some XML, which it changes. It has the relations that the XML names, and those others that implied accepts.
func (a *archive) partOf(name string, root *element, relations []relation, implied func(relation) bool) *officePart {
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
	for e := range root.all() {
		if p.hasTable = p.hasTable || e.local() == "tableStyleId"; among("numRef strRef", e.local()) && len(e.kids) == 1 {
			p.formulas = append(p.formulas, e.content())
		}
		for i, attr := range e.attrs {
			if attr.name == "relId" || strings.Contains(attr.name, ":") && !strings.HasPrefix(attr.name, "w:") && !strings.HasPrefix(attr.name, "xmlns:") {
				if r, ok := unused[attr.value]; ok {
					use(r)
				}
				e.attrs[i].value = cmp.Or(renamed[attr.value], attr.value)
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
