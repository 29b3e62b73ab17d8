package testcode

import (
	"slices"
	"strings"
)

// Pruner takes out of some files the declarations that keep them from compiling or loading, so that their other tests can run.
// The files are those that share their top-level names: a Go package, or one module. Every line keeps its number.
type Pruner struct {
	Files []*File
	// Why has the error for whose sake each declaration was taken out.
	Why map[*Decl]string
}

// Prune takes out what an error at a line is in, and all that uses it. Of a Python or Rust import it takes only the
// names for which missing is true, if there are any. It reports whether anything was left to take out there.
func (p *Pruner) Prune(f *File, line int, message string, missing func(name string) bool) bool {
	var found []*Decl
	for _, d := range f.Decls {
		if d.Line <= line && line <= d.EndLine {
			if len(found) > 0 && found[0].start != d.start && (d.Kind != Import || found[0].item != d.item || f.language != rust) { // it lies within the last
				found = nil
			}
			found = append(found, d)
		}
	}
	found = slices.DeleteFunc(found, func(d *Decl) bool { return p.has(d) })
	if some := slices.DeleteFunc(slices.Clone(found), func(d *Decl) bool { return !missing(d.Name) }); len(some) > 0 && (f.language == python || f.language == rust) {
		found = some
	}
	for _, d := range found {
		p.takeOut(f, d, message)
	}
	return len(found) > 0
}

func (p *Pruner) has(d *Decl) bool {
	_, pruned := p.Why[d]
	return pruned
}

func (p *Pruner) takeOut(f *File, d *Decl, message string) {
	if p.has(d) {
		return
	}
	if p.Why == nil {
		p.Why = map[*Decl]string{}
	}
	p.Why[d] = message
	// The compiler names each use of a Go import or method itself.
	binds := d.Name != "" && d.Kind != Test && (f.language != goLanguage || d.Kind != Import && !d.isMethod) && (f.language != javaScript && f.language != rust || d.Kind != Group)
	if d.Group != nil && (d.Kind == Statement && f.language != rust || d.Kind == Helper && f.language == python && !d.isFunction) { // the tests of its group rest on it without naming it
		p.takeOut(f, d.Group, message)
	}
	for _, in := range p.Files {
		for _, other := range in.Decls {
			if other.Group == d || binds && other.Kind != Import && (other.forTests || !d.forTests) && other.usesName(d.Name, d.isMethod) {
				p.takeOut(in, other, message)
			}
		}
	}
}

// usesName reports whether a declaration has a name by itself or, with asMember, after a dot.
func (d *Decl) usesName(name string, asMember bool) bool {
	for i, token := range d.tokens {
		if token == name && asMember == (i > 0 && d.tokens[i-1] == ".") {
			return true
		}
	}
	return false
}

// Text returns a file without what was taken out.
func (p *Pruner) Text(f *File) []byte {
	var text []byte
	end := 0
	for _, d := range f.Decls {
		from, to, with := d.start, d.end, [...]string{goLanguage: "", python: "pass", javaScript: ";", rust: ""}[f.language]
		if from < end || !p.has(d) && !p.unusedImport(f, d) {
			continue
		}
		// Python can import a name twice, so one that stays takes the place of one that goes.
		if i := slices.IndexFunc(f.Decls, func(other *Decl) bool { return other.start == d.start && !p.has(other) }); i >= 0 && d.Kind == Import && f.language == python {
			from, to, with = d.binding[0], d.binding[1], string(f.text[f.Decls[i].binding[0]:f.Decls[i].binding[1]])
		}
		if from >= end {
			if f.language == rust && d.Kind != Import {
				from = max(end, f.docsAbove(from))
			}
			text = append(append(text, f.text[end:from]...), with+strings.Repeat("\n", strings.Count(string(f.text[from:to]), "\n"))...)
			end = to
		}
	}
	return append(text, f.text[end:]...)
}

// unusedImport reports whether only declarations that were taken out used an import of a Go file.
func (p *Pruner) unusedImport(f *File, d *Decl) (unused bool) {
	if f.language != goLanguage || d.Kind != Import {
		return false
	}
	for _, other := range f.Decls {
		if other.Kind != Import && other.usesName(d.Name, false) {
			if unused = p.has(other); !unused {
				return false
			}
		}
	}
	return unused
}
