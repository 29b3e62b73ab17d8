package testcode

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Code returns the file without the tests that Rust has among its code. Only its declarations can be used.
func (f *File) Code() *File {
	code := *f
	code.Decls = slices.DeleteFunc(slices.Clone(f.Decls), func(d *Decl) bool { return d.forTests })
	return &code
}

// testItems returns the outermost declarations that are only for tests, one for each item.
func (f *File) testItems() []*Decl {
	items := slices.DeleteFunc(slices.Clone(f.Decls), func(d *Decl) bool { return !d.forTests || d.Group != nil && d.Group.forTests })
	return slices.CompactFunc(items, func(a, b *Decl) bool { return a.item == b.item })
}

type splice struct {
	start, end int
	with       string
}

// WithOldTests returns a Rust file with the tests of an earlier version in place of its own, and with the doc comments in which an example
// was changed or removed. docs says that there were such. The tests of a module that is gone are gone with it, and so are an item's examples.
func WithOldTests(before, now *File) (text []byte, docs bool) {
	if !before.Parsed || !now.Parsed {
		return now.text, false
	}
	var splices []splice
	is, replaced := now.byKey(), map[string]bool{}
	for _, d := range before.testItems() {
		at := len(now.text)
		if d.Group != nil && is[d.Group.key()] == nil {
			continue
		} else if d.Group != nil {
			at = is[d.Group.key()][0].end - len("}")
		}
		replaced[strings.Join(d.Path(), "\x00")] = d.Name != "" && d.Kind != Import
		splices = append(splices, splice{at, at, "\n" + string(before.text[d.item[0]:d.item[1]]) + "\n"})
	}
	for _, d := range now.Decls {
		if d.forTests || replaced[strings.Join(d.Path(), "\x00")] {
			splices = append(splices, splice{now.docsAbove(d.item[0]), d.item[1], ""})
		}
	}
	return withOldExamples(before, now, splices)
}

// WithOldExamples is [WithOldTests] for the doc comments alone.
func WithOldExamples(before, now *File) (text []byte, docs bool) {
	if !before.Parsed || !now.Parsed {
		return now.text, false
	}
	return withOldExamples(before, now, nil)
}

// withOldExamples also makes some other changes.
func withOldExamples(before, now *File, splices []splice) (text []byte, docs bool) {
	restore := func(was string, start, end int) {
		kept := rustExamples().FindAllString(withoutIndent(string(now.text[start:end])), -1)
		if slices.ContainsFunc(rustExamples().FindAllString(withoutIndent(was), -1), func(example string) bool { return !slices.Contains(kept, example) }) {
			splices, docs = append(splices, splice{start, end, was}), true
		}
	}
	was, inner := before.Code().byKey(), innerDocs().FindIndex(now.text)
	restore(string(innerDocs().Find(before.text)), inner[0], inner[1])
	for key, decls := range now.Code().byKey() {
		for i, d := range decls[:min(len(decls), len(was[key]))] {
			old := was[key][i]
			restore(string(before.text[before.docsAbove(old.item[0]):old.item[0]]), now.docsAbove(d.item[0]), d.item[0])
		}
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	end := 0
	for _, s := range splices {
		if s.start >= end {
			text, end = append(append(text, now.text[end:s.start]...), s.with...), s.end
		}
	}
	return append(text, now.text[end:]...), docs
}

// OnlyTests returns a Rust file without its code. It and the modules in it see what their parents have. Every line keeps its number.
func (f *File) OnlyTests() []byte {
	const seeParent = " #[allow(unused_imports)] use super::*; "
	var text []byte
	var keep func(group *Decl)
	end, items := 0, f.testItems()
	put := func(from, to int, with string) {
		text = append(append(text, bytes.Repeat([]byte("\n"), bytes.Count(f.text[end:from], []byte("\n")))...), with...)
		end = to
	}
	keep = func(group *Decl) {
		for _, d := range f.Decls {
			switch {
			case d.Group != group:
			case slices.Contains(items, d):
				put(d.item[0], d.item[1], string(f.text[d.item[0]:d.item[1]]))
			case d.Kind == Group && !d.forTests && slices.Contains(d.tokens, "mod"):
				put(d.start, d.start, "mod "+d.Name+" {")
				keep(d)
				put(d.end, d.end, "}")
			}
		}
		text = append(text, seeParent...)
	}
	keep(nil)
	return text
}

// TestModules returns the names of the modules for tests that a Rust file has in other files.
func (f *File) TestModules() (names []string) {
	for _, d := range f.testItems() {
		if d.Kind == Statement && d.Name != "" && slices.Contains(d.tokens, "mod") {
			names = append(names, d.Name)
		}
	}
	return names
}

var (
	rustExamples = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)```.*?```") })
	// innerDocs matches the comments and attributes at the top of a file, up to the end of the module's doc comment.
	innerDocs = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A(?:(?:(?://.*|#!.*|\s*)\n)*//!.*\n)?`) })
)

func withoutIndent(text string) string { return strings.Join(strings.Fields(text), " ") }

// docsAbove returns where the doc comment begins that ends at an offset, or else that offset.
func (f *File) docsAbove(at int) int {
	for {
		before := strings.TrimRight(string(f.text[max(0, at-4096):at]), " \t\n")
		line := before[strings.LastIndexByte(before, '\n')+1:]
		if !strings.HasPrefix(strings.TrimSpace(line), "///") {
			return at
		}
		at = max(0, at-4096) + len(before) - len(strings.TrimSpace(line))
	}
}
