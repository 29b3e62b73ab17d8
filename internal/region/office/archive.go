package office

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
)

// These limits on an archive are checked before anything in it is unpacked.
const (
	maxEntries  = 60_000
	maxUnpacked = 2 << 30
	// An archive may unpack to maxRatio times its size, or to [outline.MaxSize] if that is more.
	maxRatio = 100
)

const (
	relationshipTypes = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	xmlDeclaration    = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
)

// archive is an Office file: a zip archive of parts that refer to each other. It does not change after parsing.
type archive struct {
	zip *zip.Reader
	// entries and types are keyed by [partName]. types also has the default for each extension, with its dot.
	entries map[string]*zip.File
	types   map[string]string
	// main is the name of the main part, root its root element, and mainRelations its relations.
	main          string
	root          *xmltree.Element
	mainRelations []relation
	// parts holds the parts that [archive.load] has read, by name.
	parts map[string]*officePart
	// err is the first failure. After it, every part reads as empty, so callers need not check each read.
	err error
}

func (a *archive) failf(format string, args ...any) {
	a.err = cmp.Or(a.err, outline.Errorf(0, format, args...))
}

// relation is a relationship, which is a reference from one part to another or to something outside the file.
type relation struct {
	id, kind, target string
	external         bool
}

// is reports whether the last word of the relation's type is in a list.
func (r relation) is(kinds string) bool { return outline.InList(kinds, path.Base(r.kind)) }

// parseArchive opens an Office file whose main part must have the given root element, and calls divide with it.
// want describes the type of file for errors. The result of divide is dropped if the archive has failed.
func parseArchive(f outline.File, want, rootName string, divide func(*archive) outline.Outline) (outline.Outline, error) {
	a, err := readArchive(f.Data, want)
	if err != nil {
		return nil, err
	}
	if a.entries["mimetype"] != nil {
		a.failf("the file is not %s but an OpenDocument file; save it in the format of Office", want)
	}
	if a.main = targetOf(a.relations(""), "officeDocument"); a.main == "" {
		a.failf("the file is a zip archive but not %s; save it again", want)
	}
	if a.root = a.tree(a.main, nil); a.root.LocalName() != rootName {
		a.failf("the file is not %s but an Office %s; rename it", want, outline.Shorten(a.root.LocalName()))
	}
	a.mainRelations = a.relations(a.main)
	o := divide(a)
	return o, a.err
}

func readArchive(data []byte, want string) (*archive, error) {
	encrypted := outline.Errorf(0, "the file is encrypted; save a copy without a password")
	switch {
	case bytes.HasPrefix(data, []byte(outline.CompoundFile)) && bytes.Contains(data, []byte("E\x00n\x00c\x00r\x00y\x00p\x00t\x00")):
		return nil, encrypted
	case !bytes.HasPrefix(data, []byte("PK")):
		return nil, outline.WrongType(data, want)
	case bytes.Count(data, []byte("PK\x01\x02")) > maxEntries:
		return nil, outline.LimitErrorf(0, "the archive has more than %d entries", maxEntries)
	}
	z, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, outline.Errorf(0, "the file is cut short or damaged (%v); save it again", err)
	}
	a := &archive{zip: z, entries: map[string]*zip.File{}, types: map[string]string{}, parts: map[string]*officePart{}}
	room := uint64(min(maxUnpacked, max(outline.MaxSize, maxRatio*len(data))))
	for _, f := range z.File {
		name := partName(f.Name)
		switch {
		case f.Flags&1 != 0:
			return nil, encrypted
		case f.UncompressedSize64 > room:
			return nil, outline.LimitErrorf(0, "the archive unpacks to more than %d times its size, or %d GiB", maxRatio, maxUnpacked>>30)
		case a.entries[name] != nil:
			return nil, outline.Errorf(0, "the archive holds %s twice; save the file again", outline.Shorten(f.Name))
		}
		a.entries[name], room = f, room-f.UncompressedSize64
	}
	delete(a.entries, "") // The empty name means that there is no such part.
	for e := range a.tree("[content_types].xml", nil).All() {
		if name := e.Attr("PartName"); name != "" {
			a.types[strings.ToLower(strings.TrimPrefix(name, "/"))] = e.Attr("ContentType")
		} else if extension := e.Attr("Extension"); extension != "" {
			a.types["."+strings.ToLower(extension)] = e.Attr("ContentType")
		}
	}
	return a, a.err
}

// read passes the content of an entry to use, unless it is missing or the archive has failed.
func (a *archive) read(name string, use func(io.Reader) error) {
	if a.entries[name] == nil || a.err != nil {
		return
	}
	r, err := a.entries[name].Open()
	if err == nil {
		defer func() { _ = r.Close() }()
		err = use(r)
	}
	if syntax, ok := errors.AsType[*outline.SyntaxError](err); ok {
		a.failf("in %s: %s", outline.Shorten(name), syntax.Message)
	} else if err != nil {
		a.failf("the part %s is damaged (%v); save the file again", outline.Shorten(name), err)
	}
}

func (a *archive) bytes(name string) (data []byte) {
	a.read(name, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data
}

// tree returns the root element of a part, or an empty element if it cannot be read. See [xmltree.Read] for consume.
func (a *archive) tree(name string, consume func(*xmltree.Element) (bool, error)) *xmltree.Element {
	root := &xmltree.Element{}
	a.read(name, func(r io.Reader) error {
		document, err := xmltree.Read(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxUnpacked, consume)
		if err == nil {
			root = xmltree.Root(document)
		}
		return err
	})
	return root
}

// partName returns the form in which names are compared.
func partName(name string) string { return strings.ToLower(strings.ReplaceAll(name, `\`, "/")) }

func relationsName(part string) string {
	dir, name := path.Split(part)
	return dir + "_rels/" + name + ".rels"
}

// relations returns the relations of a part, or for "" those of the file. A missing target counts as external.
func (a *archive) relations(part string) (relations []relation) {
	for e := range a.tree(relationsName(part), nil).Named("Relationship") {
		r := relation{e.Attr("Id"), e.Attr("Type"), e.Attr("Target"), true}
		name := partName(r.target)
		if !path.IsAbs(name) {
			name = path.Join("/", path.Dir(part), name)
		}
		unescaped, _ := url.PathUnescape(name) // A name with a bad escape becomes empty, and matches no entry.
		for _, try := range []string{name, unescaped} {
			if try = strings.TrimPrefix(try, "/"); r.external && e.Attr("TargetMode") != "External" && a.entries[try] != nil {
				r.target, r.external = try, false
			}
		}
		relations = append(relations, r)
	}
	return relations
}

// only returns the relations of some kinds, in a new slice.
func only(relations []relation, kinds string) []relation {
	return slices.DeleteFunc(slices.Clone(relations), func(r relation) bool { return !r.is(kinds) })
}

// targetOf returns the part that the first relation of a kind leads to, or "".
func targetOf(relations []relation, kind string) string {
	if i := slices.IndexFunc(relations, func(r relation) bool { return r.is(kind) && !r.external }); i >= 0 {
		return relations[i].target
	}
	return ""
}

// relatedBy returns the part that an element refers to by the id of a relation, or "".
func relatedBy(relations []relation, e *xmltree.Element) string {
	for _, a := range e.Attrs {
		if i := slices.IndexFunc(relations, func(r relation) bool { return r.id == a.Value }); i >= 0 && strings.HasSuffix(a.Name, ":id") && !relations[i].external {
			return relations[i].target
		}
	}
	return ""
}

// rewritten returns the file with the XML of some parts replaced.
func (a *archive) rewritten(parts map[string]*xmltree.Element) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range a.zip.File {
		if root := parts[partName(f.Name)]; root != nil {
			addEntry(w, f.Name, xmlFile(root))
		} else if w.Copy(f) != nil {
			return nil
		}
	}
	_ = w.Close() // Writing to a bytes.Buffer cannot fail.
	return out.Bytes()
}

// addEntry adds an entry with a fixed date, so that equal content gives equal bytes.
func addEntry(w *zip.Writer, name string, data []byte) {
	if entry, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}); err == nil {
		_, _ = entry.Write(data) // Writing to a bytes.Buffer cannot fail.
	}
}

func xmlFile(root *xmltree.Element) []byte { return root.AppendMarkup([]byte(xmlDeclaration), false) }

func relationID(index int) string { return fmt.Sprintf("rId%d", index+1) }
