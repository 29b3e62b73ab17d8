package region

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
)

// Limits on an archive, which are looked at before anything in it is unpacked.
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

// archive is an Office file: a zip of parts that name each other. It is not changed once the file is parsed.
type archive struct {
	zip *zip.Reader
	// entries and types are by name in lower case. A type that goes by extension is under that, with its dot.
	entries map[string]*zip.File
	types   map[string]string
	main    string
	parts   map[string]*officePart
}

// relation is what one part says of another, or of something outside.
type relation struct {
	id, kind, target string
	external         bool
}

func (r relation) is(kinds string) bool { return among(kinds, path.Base(r.kind)) }

// openArchive reads an Office file whose main part must have this root element, and returns that.
func openArchive(data []byte, want, rootName string) (*archive, *element, error) {
	a, err := readArchive(data, want)
	if err != nil {
		return nil, nil, err
	}
	if a.entries["mimetype"] != nil {
		return nil, nil, faultf("the file is not %s but an OpenDocument file; save it in the format of Office", want)
	}
	top, err := a.relations("")
	if err != nil {
		return nil, nil, err
	}
	if a.main = targetOf(top, "officeDocument"); a.main == "" {
		return nil, nil, faultf("the file is a zip archive but not %s; save it again", want)
	}
	main, err := a.tree(a.main, nil)
	if err == nil && main.local() != rootName {
		err = faultf("the file is not %s but an Office %s; rename it", want, brief(main.local()))
	}
	return a, main, err
}

func readArchive(data []byte, want string) (*archive, error) {
	switch {
	case bytes.HasPrefix(data, []byte(compoundFile)) && bytes.Contains(data, []byte("E\x00n\x00c\x00r\x00y\x00p\x00t\x00")):
		return nil, faultf("the file is encrypted; save a copy without a password")
	case !bytes.HasPrefix(data, []byte("PK")):
		return nil, misnamed(data, want)
	case bytes.Count(data, []byte("PK\x01\x02")) > maxEntries:
		return nil, beyondLimit("the archive has more than %d entries", maxEntries)
	}
	z, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, faultf("the file is cut short or damaged (%v); save it again", err)
	}
	a := &archive{zip: z, entries: map[string]*zip.File{}, types: map[string]string{}, parts: map[string]*officePart{}}
	room := uint64(min(maxUnpacked, max(MaxSize, maxRatio*len(data))))
	for _, f := range z.File {
		name := strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))
		switch {
		case f.Flags&1 != 0:
			return nil, faultf("the file is encrypted; save a copy without a password")
		case f.UncompressedSize64 > room:
			return nil, beyondLimit("the archive unpacks to more than %d times its size, or %d GiB", maxRatio, maxUnpacked>>30)
		case a.entries[name] != nil:
			return nil, faultf("the archive holds %s twice; save the file again", brief(f.Name))
		}
		a.entries[name], room = f, room-f.UncompressedSize64
	}
	if a.entries["[content_types].xml"] == nil {
		return a, nil
	}
	types, err := a.tree("[content_types].xml", nil)
	for e := range types.all() {
		if name := e.attr("PartName"); name != "" {
			a.types[strings.ToLower(strings.TrimPrefix(name, "/"))] = e.attr("ContentType")
		} else if extension := e.attr("Extension"); extension != "" {
			a.types["."+strings.ToLower(extension)] = e.attr("ContentType")
		}
	}
	return a, err
}

// read hands use the content of an entry, and names the entry in any error.
func (a *archive) read(name string, use func(io.Reader) error) error {
	if a.entries[name] == nil {
		return faultf("the part %s is missing; save the file again", brief(name))
	}
	r, err := a.entries[name].Open()
	if err == nil {
		defer func() { _ = r.Close() }()
		err = use(r)
	}
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		return faultf("in %s: %s", brief(name), syntax.Message)
	} else if err != nil {
		return faultf("the part %s is damaged (%v); save the file again", brief(name), err)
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

// tree returns the root element of a part. See [readXML] for take.
func (a *archive) tree(name string, take func(*element) (bool, error)) (root *element, err error) {
	err = a.read(name, func(r io.Reader) error {
		document, err := readXML(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxUnpacked, take)
		if err == nil {
			root = rootElement(document)
		}
		return err
	})
	return root, err
}

func relationsName(part string) string {
	dir, name := path.Split(part)
	return dir + "_rels/" + name + ".rels"
}

// relations returns those of a part, or with no name those of the file. A part that is missing counts as external.
func (a *archive) relations(part string) ([]relation, error) {
	if a.entries[relationsName(part)] == nil {
		return nil, nil
	}
	list, err := a.tree(relationsName(part), nil)
	var relations []relation
	for e := range list.named("Relationship") {
		r := relation{e.attr("Id"), e.attr("Type"), e.attr("Target"), true}
		name := strings.ToLower(strings.ReplaceAll(r.target, `\`, "/"))
		if !path.IsAbs(name) {
			name = path.Join("/", path.Dir(part), name)
		}
		unescaped, _ := url.PathUnescape(name) // what is not escaped properly names nothing
		for _, try := range []string{name, unescaped} {
			if try = strings.TrimPrefix(try, "/"); r.external && e.attr("TargetMode") != "External" && a.entries[try] != nil {
				r.target, r.external = try, false
			}
		}
		relations = append(relations, r)
	}
	return relations, err
}

// targetOf returns the first part that is related in this way, or "".
func targetOf(relations []relation, kind string) string {
	if i := slices.IndexFunc(relations, func(r relation) bool { return r.is(kind) && !r.external }); i >= 0 {
		return relations[i].target
	}
	return ""
}

// relatedBy returns the part that an element names by the id of a relation, or "".
func relatedBy(relations []relation, e *element) string {
	for _, a := range e.attrs {
		if i := slices.IndexFunc(relations, func(r relation) bool { return r.id == a.value }); i >= 0 && strings.HasSuffix(a.name, ":id") && !relations[i].external {
			return relations[i].target
		}
	}
	return ""
}

// rewritten returns the file with other XML in some of its parts.
func (a *archive) rewritten(parts map[string]*element) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	changed := map[*zip.File]*element{}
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
	_ = w.Close() // a bytes.Buffer takes all
	return out.Bytes()
}

func addEntry(w *zip.Writer, name string, data []byte) {
	if entry, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}); err == nil {
		_, _ = entry.Write(data) // a bytes.Buffer takes all
	}
}

func xmlFile(root *element) []byte { return root.appendMarkup([]byte(xmlDeclaration), false) }

func relationID(index int) string { return fmt.Sprintf("rId%d", index+1) }
