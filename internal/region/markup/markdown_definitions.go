package markup

import (
	"bytes"
	"fmt"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

// longestLabel is CommonMark's limit on the label of a link.
const longestLabel = 1000

// definitions are the link definitions and footnotes of a Markdown file. A section depends on those that it uses.
type definitions struct {
	src     *outline.Source
	byLabel map[string]*definition
	// all is the text of every definition.
	all *outline.Excerpt
}

type definition struct {
	*outline.Excerpt
	start int
	// uses holds the definitions that a footnote refers to.
	uses []*definition
}

func findDefinitions(doc *blocks) *definitions {
	d := &definitions{src: doc.src, byLabel: map[string]*definition{}}
	var all []byte
	define := func(label []byte, start int, text []byte) {
		if key := labelKey(label); d.byLabel[key] == nil {
			d.byLabel[key] = &definition{Excerpt: outline.NewExcerpt(text), start: start}
			all = append(append(all, text...), '\n')
		}
	}
	footnotesEnd := 0
	walkBlocks(doc.root, func(n ast.Node) {
		link, isLink := n.(*ast.LinkReferenceDefinition)
		if isLink && !bytes.HasPrefix(link.Label, []byte("^")) {
			define(link.Label, doc.start(n), linkDefinition(link))
			return
		}
		if !isLink && n.Kind() != ast.KindParagraph && n.Kind() != ast.KindTextBlock && n.Kind() != ast.KindHeading {
			return
		}
		for _, line := range doc.lines(n) {
			if label, ok := footnoteLabel(doc.src.Slice(line)); ok && line.Start >= footnotesEnd {
				footnotesEnd = footnoteEnd(doc.src, line.Start)
				define(label, line.Start, outline.EndLine(bytes.Clone(doc.src.Slice(doc.src.Trim(outline.Span(line.Start, footnotesEnd))))))
			}
		}
	})
	d.all = outline.NewExcerpt(all)
	for _, def := range d.byLabel {
		seen := map[*definition]bool{def: true}
		for _, used := range d.mentionedIn(def.Text) {
			if !seen[used] {
				seen[used], def.uses = true, append(def.uses, used)
			}
		}
	}
	return d
}

// linkDefinition writes a link reference definition in a canonical form.
func linkDefinition(link *ast.LinkReferenceDefinition) []byte {
	text := fmt.Appendf(nil, "[%s]: <%s>", link.Label, link.Destination)
	switch title := link.Title; {
	case len(title) == 0:
	case !bytes.ContainsRune(title, '"') || bytes.Contains(title, []byte(`\"`)):
		text = fmt.Appendf(text, ` "%s"`, title)
	case !bytes.ContainsRune(title, '\'') || bytes.Contains(title, []byte(`\'`)):
		text = fmt.Appendf(text, ` '%s'`, title)
	default:
		text = fmt.Appendf(text, ` (%s)`, title)
	}
	return append(text, '\n')
}

// footnoteLabel returns "^name" for a line that begins with "[^name]:".
func footnoteLabel(line []byte) ([]byte, bool) {
	if line = bytes.TrimLeft(line, " \t"); !bytes.HasPrefix(line, []byte("[^")) {
		return nil, false
	}
	label, rest, _ := bytes.Cut(line[1:], []byte("]"))
	return label, bytes.HasPrefix(rest, []byte(":"))
}

// footnoteEnd returns the end of the footnote that begins at start. It goes on
// to the end of its paragraph, and then for as long as lines are indented.
func footnoteEnd(src *outline.Source, start int) int {
	end, afterBlank := src.LineEnd(start), false
	for line := range bytes.Lines(src.Text[end:]) {
		content := bytes.TrimLeft(line, "> \t")
		indent := line[:len(line)-len(content)]
		indented := bytes.HasSuffix(indent, []byte("  ")) || bytes.HasSuffix(indent, []byte("\t"))
		_, isFootnote := footnoteLabel(content)
		isHeading := bytes.HasPrefix(content, []byte("#")) && bytes.HasPrefix(bytes.TrimLeft(content, "#"), []byte(" "))
		if isFootnote || !outline.IsBlank(content) && !indented && (afterBlank || isHeading) {
			break
		}
		end, afterBlank = end+len(line), outline.IsBlank(content)
	}
	return end
}

// labelKey is equal for labels that CommonMark matches. It drops the ">" marks of a quote, which appear inside a label
// that is wrapped over two lines.
func labelKey(label []byte) string {
	if bytes.ContainsRune(label, '\n') {
		var joined []byte
		for line := range bytes.Lines(label) {
			joined = append(joined, bytes.TrimLeft(line, "> \t")...)
		}
		label = joined
	}
	return util.ToLinkReference(label)
}

// mentionedIn returns the definitions whose labels are in brackets in text. It takes brackets in code for links too,
// which at worst costs a rerun.
func (d *definitions) mentionedIn(text []byte) (found []*definition) {
	for i, open := 0, -1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '[':
			open = i
		case c == ']' && open >= 0:
			if def := d.byLabel[labelKey(text[open+1:i])]; def != nil {
				found = append(found, def)
			}
			open = -1
		}
	}
	return found
}

// usedBy returns the definitions outside body that it uses, directly or through footnotes.
func (d *definitions) usedBy(body []depgraph.Span) []*outline.Excerpt {
	if len(d.byLabel) == 0 {
		return nil
	}
	var used []*definition
	seen := map[*definition]bool{}
	use := func(def *definition) {
		if !seen[def] {
			seen[def], used = true, append(used, def)
		}
	}
	// Following long chains of footnotes for every section would take quadratic time, so after a limit the section
	// depends on all of the file's definitions.
	steps := 256
	for _, s := range body {
		for _, def := range d.mentionedIn(d.src.Slice(s)) {
			use(def)
			steps += 16
		}
	}
	var needed []*outline.Excerpt
	for i := 0; i < len(used); i++ {
		if steps -= len(used[i].uses); steps < 0 {
			return []*outline.Excerpt{d.all}
		}
		for _, def := range used[i].uses {
			use(def)
		}
		if !outline.Contains(body, used[i].start) {
			needed = append(needed, used[i].Excerpt)
		}
	}
	return needed
}
