package region

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"

	"revalidate/depgraph"
)

// definitions are the link reference definitions and footnotes of a Markdown
// file. They give a section its meaning from wherever they stand.
type definitions struct {
	src     *source
	byLabel map[string]*definition
	// all is the text of every definition.
	all *excerpt
}

type definition struct {
	*excerpt
	start int
	// uses holds the definitions that a footnote refers to.
	uses []*definition
}

func findDefinitions(doc *blocks) *definitions {
	d := &definitions{src: doc.src, byLabel: map[string]*definition{}}
	var all []byte
	define := func(label []byte, start int, text []byte) {
		if key := labelKey(label); d.byLabel[key] == nil {
			d.byLabel[key] = &definition{excerpt: newExcerpt(text), start: start}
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
			if label, ok := footnoteLabel(doc.src.slice(line)); ok && line.Start >= footnotesEnd {
				footnotesEnd = footnoteEnd(doc.src, line.Start)
				define(label, line.Start, endLine(bytes.Clone(doc.src.slice(doc.src.trim(span(line.Start, footnotesEnd))))))
			}
		}
	})
	d.all = newExcerpt(all)
	for _, def := range d.byLabel {
		seen := map[*definition]bool{def: true}
		for used := range d.mentionedIn(def.text) {
			if !seen[used] {
				seen[used], def.uses = true, append(def.uses, used)
			}
		}
	}
	return d
}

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
func footnoteEnd(src *source, start int) int {
	end, afterBlank := src.lineEnd(start), false
	for line := range bytes.Lines(src.text[end:]) {
		content := bytes.TrimLeft(line, "> \t")
		indent := line[:len(line)-len(content)]
		indented := bytes.HasSuffix(indent, []byte("  ")) || bytes.HasSuffix(indent, []byte("\t"))
		_, isFootnote := footnoteLabel(content)
		isHeading := bytes.HasPrefix(content, []byte("#")) && bytes.HasPrefix(bytes.TrimLeft(content, "#"), []byte(" "))
		if isFootnote || !isBlank(content) && !indented && (afterBlank || isHeading) {
			break
		}
		end, afterBlank = end+len(line), isBlank(content)
	}
	return end
}

// labelKey is equal for labels that CommonMark matches. It drops the marks of
// a quote, which stand inside a label that is wrapped over two lines.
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

// mentionedIn yields the definitions whose labels stand in brackets in text. It
// takes brackets in code for links too, which at worst costs a rerun.
func (d *definitions) mentionedIn(text []byte) iter.Seq[*definition] {
	return func(yield func(*definition) bool) {
		open := -1
		for i := 0; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case '[':
				open = i
			case ']':
				if open >= 0 {
					if def := d.byLabel[labelKey(text[open+1:i])]; def != nil && !yield(def) {
						return
					}
				}
				open = -1
			}
		}
	}
}

// neededBy returns the definitions outside body that it uses, directly or
// through footnotes.
func (d *definitions) neededBy(body []depgraph.Span) []*excerpt {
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
	// Following a web of footnotes for every section would be quadratic, so a
	// section that leads into one depends on all of the file's definitions.
	steps := 256
	for _, s := range body {
		for def := range d.mentionedIn(d.src.slice(s)) {
			use(def)
			steps += 16
		}
	}
	var needed []*excerpt
	for i := 0; i < len(used); i++ {
		if steps -= len(used[i].uses); steps < 0 {
			return []*excerpt{d.all}
		}
		for _, def := range used[i].uses {
			use(def)
		}
		if !holds(body, used[i].start) {
			needed = append(needed, used[i].excerpt)
		}
	}
	return needed
}
