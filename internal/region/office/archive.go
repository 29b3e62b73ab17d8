package office

import (
	"archive/zip"
	"bytes"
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
	// An archive may unpack to maxRatio times its size, or to MaxSize if that is more.
	maxRatio = 100
)

const (
	relationshipTypes = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	xmlDeclaration    = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
)

// archive is an Office file: a zip archive of parts that refer to each other. It is not changed once the file is
// parsed.
type archive struct {
	zip *zip.Reader
	// entries and types are keyed by name in lower case. The content type for an extension is under that extension,
	// with its dot.
	entries map[string]*zip.File
	types   map[string]string
	// main is the name of the main part, root its root element, and mainRelations its relations.
	main          string
	root          *xmltree.Element
	mainRelations []relation
	// parts holds the parts that [archive.load] has read, by name.
	parts map[string]*officePart
}

// relation is a relationship, which is a reference from one part to another or to something outside the file.
type relation struct {
	id, kind, target string
	external         bool
}

// is reports whether the last word of the relation's type is in a list.
func (r relation) is(kinds string) bool { return outline.InList(kinds, path.Base(r.kind)) }

// openArchive reads an Office file whose main part must have the given root element. want describes the type for
// errors.
func openArchive(data []byte, want, rootName string) (*archive, error) {
	a, err := readArchive(data, want)
	if err != nil {
		return nil, err
	}
	if a.entries["mimetype"] != nil {
		return nil, outline.Errorf(0, "the file is not %s but an OpenDocument file; save it in the format of Office", want)
	}
	top, err := a.relations("")
	if err != nil {
		return nil, err
	}
	if a.main = targetOf(top, "officeDocument"); a.main == "" {
		return nil, outline.Errorf(0, "the file is a zip archive but not %s; save it again", want)
	}
	if a.root, err = a.tree(a.main, nil); err != nil {
		return nil, err
	} else if a.root.LocalName() != rootName {
		return nil, outline.Errorf(0, "the file is not %s but an Office %s; rename it", want, outline.Shorten(a.root.LocalName()))
	}
	a.mainRelations, err = a.relations(a.main)
	return a, err
}

func readArchive(data []byte, want string) (*archive, error) {
	switch {
	case bytes.HasPrefix(data, []byte(outline.CompoundFile)) && bytes.Contains(data, []byte("E\x00n\x00c\x00r\x00y\x00p\x00t\x00")):
		return nil, outline.Errorf(0, "the file is encrypted; save a copy without a password")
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
		name := strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))
		switch {
		case f.Flags&1 != 0:
			return nil, outline.Errorf(0, "the file is encrypted; save a copy without a password")
		case f.UncompressedSize64 > room:
			return nil, outline.LimitErrorf(0, "the archive unpacks to more than %d times its size, or %d GiB", maxRatio, maxUnpacked>>30)
		case a.entries[name] != nil:
			return nil, outline.Errorf(0, "the archive holds %s twice; save the file again", outline.Shorten(f.Name))
		}
		a.entries[name], room = f, room-f.UncompressedSize64
	}
	if a.entries["[content_types].xml"] == nil {
		return a, nil
	}
	types, err := a.tree("[content_types].xml", nil)
	for e := range types.All() {
		if name := e.Attr("PartName"); name != "" {
			a.types[strings.ToLower(strings.TrimPrefix(name, "/"))] = e.Attr("ContentType")
		} else if extension := e.Attr("Extension"); extension != "" {
			a.types["."+strings.ToLower(extension)] = e.Attr("ContentType")
		}
	}
	return a, err
}

// read passes the content of an entry to use, and names the entry in any error.
func (a *archive) read(name string, use func(io.Reader) error) error {
	if a.entries[name] == nil {
		return outline.Errorf(0, "the part %s is missing; save the file again", outline.Shorten(name))
	}
	r, err := a.entries[name].Open()
	if err == nil {
		defer func() { _ = r.Close() }()
		err = use(r)
	}
	if syntax, ok := errors.AsType[*outline.SyntaxError](err); ok {
		return outline.Errorf(0, "in %s: %s", outline.Shorten(name), syntax.Message)
	} else if err != nil {
		return outline.Errorf(0, "the part %s is damaged (%v); save the file again", outline.Shorten(name), err)
	}
	return nil
}

func (a *archive) bytes(name string) (data []byte, err error) {
	err = a.read(name, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

// tree returns the root element of a part. See [xmltree.Read] for consume.
func (a *archive) tree(name string, consume func(*xmltree.Element) (bool, error)) (root *xmltree.Element, err error) {
	err = a.read(name, func(r io.Reader) error {
		document, err := xmltree.Read(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxUnpacked, consume)
		if err == nil {
			root = xmltree.Root(document)
		}
		return err
	})
	return root, err
}

func relationsName(part string) string {
	dir, name := path.Split(part)
	return dir + "_rels/" + name + ".rels"
}

// relations returns the relations of a part, or for the empty name those of the file. A target that is missing counts
// as external.
func (a *archive) relations(part string) ([]relation, error) {
	if a.entries[relationsName(part)] == nil {
		return nil, nil
	}
	list, err := a.tree(relationsName(part), nil)
	var relations []relation
	for e := range list.Named("Relationship") {
		r := relation{e.Attr("Id"), e.Attr("Type"), e.Attr("Target"), true}
		name := strings.ToLower(strings.ReplaceAll(r.target, `\`, "/"))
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
	return relations, err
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
	changed := map[*zip.File]*xmltree.Element{}
	for name, root := range parts {
		changed[a.entries[name]] = root
	}
	for _, f := range a.zip.File {
		if root := changed[f]; root != nil {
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
