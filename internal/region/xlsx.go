package region

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

const (
	maxRows = 1 << 20
	// maxCellBytes bounds what is held of a workbook's cells and strings.
	maxCellBytes = 512 << 20
)

// workbook is an xlsx file.
type workbook struct {
	*openOutline
	archive *archive
	sheets  []*sheet
	strings []string
	// formats has the number format of each cell style.
	formats []string
	// names has the formulas of the defined names, by their names in lower case.
	names map[string][]string
	from1904,
	// uncomputed says that the writer asks for every formula to be computed, so its stored values mean nothing.
	uncomputed bool
	held int
	// everything digests all cells and names.
	everything func() depgraph.Digest
}

// sheet holds its cells packed, a string for each row that has any.
type sheet struct {
	name, part string
	index      int
	rows       []packedRow
	width      int
	// rest is all but the cells, such as merges, charts and comments, and layout the rows that are hidden.
	rest   *officePart
	layout []byte
	// shared has the formulas that are written once for many cells.
	shared map[string]cell
	last   int
}

type packedRow struct {
	number int
	cells  string
}

// cell counts its row and column from 0.
type cell struct {
	row, column int
	// kind is 'n' for a number, 's' for a string, 'b', 'e' or 'd' as in the file, and 0 if there is no value.
	kind           byte
	value, formula string
	format         string
}

func parseWorkbook(f file) (outline, error) {
	a, root, err := openArchive(f.data, "an xlsx workbook", "workbook")
	if err != nil {
		return nil, err
	}
	isSet := func(value string) bool { return value == "1" || value == "true" }
	w := &workbook{archive: a, names: map[string][]string{}, from1904: isSet(root.child("workbookPr").attr("date1904"))}
	w.uncomputed = isSet(root.child("calcPr").attr("fullCalcOnLoad")) || root.child("calcPr").attr("calcMode") == "manual"
	relations, err := a.relations(a.main)
	if err == nil {
		err = w.readStrings(targetOf(relations, "sharedStrings"))
	}
	if err == nil {
		err = w.readFormats(targetOf(relations, "styles"))
	}
	if err != nil {
		return nil, err
	}
	read := map[string]bool{}
	for e := range root.child("sheets").named("sheet") {
		s := &sheet{name: e.attr("name"), part: relatedBy(relations, e), index: len(w.sheets), shared: map[string]cell{}, layout: []byte(strings.TrimPrefix(e.attr("state"), "visible"))}
		if s.part == "" || s.name == "" || read[s.part] || w.sheet(s.name) != nil {
			return nil, faultf("the sheet %q is missing from the archive, or is there twice; save the file again", brief(s.name))
		}
		if err := w.readSheet(s); err != nil {
			return nil, err
		}
		w.sheets, read[s.part] = append(w.sheets, s), true
	}
	var names []string
	for e := range root.child("definedNames").named("definedName") {
		name := strings.ToLower(e.attr("name"))
		w.names[name], names = append(w.names[name], e.content()), append(names, e.attr("name")+"\t"+e.content()+"\t"+e.attr("localSheetId"))
	}
	slices.Sort(names)
	macros := slices.DeleteFunc(relations, func(r relation) bool { return !r.is("vbaProject") || r.external })
	if err := a.load(macros); err != nil {
		return nil, err
	}
	for _, r := range macros {
		names = append(names, "macros\t"+a.parts[r.target].sum.String())
	}
	w.outline(strings.Join(names, "\n"))
	return w, nil
}

func (w *workbook) hold(size int) error {
	if w.held += size + 32; w.held > maxCellBytes {
		return beyondLimit("the cells come to more than %d MiB", maxCellBytes>>20)
	}
	return nil
}

func (w *workbook) readStrings(part string) error {
	if part == "" {
		return nil
	}
	_, err := w.archive.tree(part, func(e *element) (bool, error) {
		if e.local() != "si" {
			return false, nil
		}
		w.strings = append(w.strings, richText(e))
		return true, w.hold(len(w.strings[len(w.strings)-1]))
	})
	return err
}

// richText returns a string without its looks and phonetic guides.
func richText(e *element) string {
	var text strings.Builder
	for _, kid := range e.kids {
		if kid.local() == "t" {
			text.WriteString(kid.content())
		} else if kid.local() == "r" {
			text.WriteString(kid.child("t").content())
		}
	}
	return unescapeCell(text.String())
}

// unescapeCell undoes Excel's escapes, such as _x000D_.
func unescapeCell(text string) string {
	const size = len("_x0000_")
	if !strings.Contains(text, "_x") {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if rest := text[i:]; len(rest) >= size && strings.HasPrefix(rest, "_x") && rest[size-1] == '_' {
			if code, err := strconv.ParseUint(rest[2:size-1], 16, 16); err == nil && (code < 0xd800 || code > 0xdfff) {
				out.WriteRune(rune(code))
				i += size - 1
				continue
			}
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

func (w *workbook) readFormats(part string) error {
	if part == "" {
		return nil
	}
	styles, err := w.archive.tree(part, nil)
	custom := map[string]string{}
	for e := range styles.child("numFmts").named("numFmt") {
		custom[e.attr("numFmtId")] = e.attr("formatCode")
	}
	for e := range styles.child("cellXfs").named("xf") {
		code := cmp.Or(custom[e.attr("numFmtId")], builtInFormat(e.attr("numFmtId")))
		if strings.EqualFold(code, "general") {
			code = ""
		}
		w.formats = append(w.formats, code)
	}
	return err
}

// sheet finds one as a formula would: in any case, and with or without quotes.
func (w *workbook) sheet(name string) *sheet {
	if len(name) > 2 && name[0] == '\'' && name[len(name)-1] == '\'' {
		name = strings.ReplaceAll(name[1:len(name)-1], "''", "'")
	}
	if i := slices.IndexFunc(w.sheets, func(s *sheet) bool { return strings.EqualFold(s.name, name) }); i >= 0 {
		return w.sheets[i]
	}
	return nil
}
