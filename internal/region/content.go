package region

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"

	"revalidate/internal/region/code"
	"revalidate/internal/region/data"
	"revalidate/internal/region/markup"
	"revalidate/internal/region/outline"
)

// Text returns a region of this document as text that ends with a newline.
func (d *Document) Text(r Region) []byte { return r.node.Text() }

// Cut returns a region of this document, with all that it depends on, as a file with the given extension.
func (d *Document) Cut(r Region) (part []byte, extension string, err error) {
	part, err = r.node.Part()
	return part, cmp.Or(d.format.PartExtension, path.Ext(d.file.Path)), err
}

// Part returns the file that [Document.Cut] does, or nothing if it cannot be made.
func (d *Document) Part(r Region) []byte {
	part, _ := r.node.Part()
	return part
}

// Identify writes bytes that are equal for two regions only if their content is, for hashing with a stronger hash.
func (d *Document) Identify(w io.Writer, r Region) {
	if c, ok := r.node.(*outline.Computed); ok && c.Identify != nil {
		c.Identify(w)
		return
	}
	text := d.Text(r)
	fmt.Fprintf(w, "%d:%s%s", len(text), text, d.Part(r))
}

// Measure returns the measures of a region, if it is a picture, sound, video or a scene.
func (d *Document) Measure(r Region) (Measures, bool) {
	if c, ok := r.node.(*outline.Computed); ok && c.Measure != nil {
		return c.Measure(), true
	}
	return Measures{}, false
}

// Values returns a region of JSON, YAML or TOML as JSON: one value, or one for each document of a YAML file that has
// several. For other formats it returns none.
func (d *Document) Values(r Region) []data.Value { return data.Values(r.node) }

// Widened says why a symbol stands for the whole file, or "" if it does not. The empty selector asks about all symbols.
func (d *Document) Widened(selector string) string {
	if IsLines(selector) || strings.HasPrefix(selector, outline.MarkerPrefix) || code.Language(d.file.Path) == nil {
		return ""
	}
	o, _ := d.outline()
	return code.Widened(o)
}

// CodeBlocks returns the content of the fenced blocks in some Markdown.
func CodeBlocks(markdown []byte) []string { return markup.CodeBlocks(markdown) }
