// Package testcode reads the source of tests in Go, Python, JavaScript and Rust: which tests a file has, what they
// assert, and how two versions of the file differ. It touches no file, clock or variable.
package testcode

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/internal/region"
	"revalidate/internal/region/syntax"
)

// File is one version of a source file.
type File struct {
	// Parsed is false if the file is no source code, or if its syntax is wrong or unknown. It then has no declarations.
	Parsed bool
	// Decls are in the order of the source, with a group before its members.
	Decls []*Decl

	text     []byte
	language language
	// assertionMacros counts the macros that a Rust file defines under the names of the standard assertions.
	assertionMacros int
}

type language uint8

const (
	goLanguage language = iota + 1
	python
	javaScript
	rust
)

// Kind says what a declaration is.
type Kind uint8

// The kinds of declaration.
const (
	Test      Kind = iota
	Group          // a class or a `describe`, without its members
	Helper         // a function, variable or type, which matters only to code that names it
	Import         // one imported name
	Statement      // anything else, which may matter to every test of the file
	Startup        // Go's `init` and TestMain, which matter to every test of the package
)

// Decl is a test, or a statement outside the tests.
type Decl struct {
	Kind Kind
	// Name is a test's name or title, which may have a [depgraph.Wildcard], or the name that the declaration binds. Group holds it, unless that is nil.
	Name  string
	Group *Decl
	// Line and EndLine count from 1.
	Line, EndLine int
	// Notes are its docstring, its decorators and the comment above it.
	Notes string
	// Subtests are those that a Go test names in its source.
	Subtests []*Decl
	// Skips says that it is marked never to run, and Inverted that it is marked to pass if it fails. Only hides the other tests of its file.
	Skips, Inverted, Only bool

	start, end int
	// binding is where an import has its name.
	binding [2]int
	// tokens are its source without comments, docstring or layout, and offsets says where each is.
	tokens  []string
	offsets []int
	// additions has the end of each row of a table and of each plain assertion, by its start. To add one takes nothing from a test.
	additions map[int]int
	// statements has the start of each that is directly in a test's body, and tail counts the tokens after the last.
	statements []int
	tail       int
	// keys are the names of its keyword arguments, and the keys of its literals.
	keys []string
	// asserts says that it can fail by a statement of its own. calls are the calls that can be reached.
	asserts bool
	calls   []call
	// bypasses counts the ways in which a Rust test can pass without its assertions.
	bypasses int
	// inherits says that a class may get tests from another, and isMethod that only a value's type leads to a function.
	inherits, isFunction, isMethod bool
	// forTests says that Rust compiles it only for tests. item is where its statement is, with the attributes.
	forTests bool
	item     [2]int
}

// Parse reads a file, by the extension of its name.
func Parse(name string, data []byte) *File {
	text, err := region.Decode(data)
	f := &File{text: text}
	if l := syntax.Of(name); err != nil {
		return f
	} else if path.Ext(name) == ".go" {
		f.language = goLanguage
		f.readGo()
	} else if l != nil && slices.Contains([]string{"Python", "JavaScript", "TypeScript", "Rust"}, l.Name) {
		f.readTree(l)
	}
	return f
}

// Tests returns the declarations that are tests.
func (f *File) Tests() []*Decl {
	return slices.DeleteFunc(slices.Clone(f.Decls), func(d *Decl) bool { return d.Kind != Test })
}

// Imports reports whether the file imports one of some modules or packages.
func (f *File) Imports(modules ...string) bool {
	return slices.ContainsFunc(f.Decls, func(d *Decl) bool { return d.Kind == Import && slices.Contains(modules, d.tokens[0]) })
}

// Path returns the names of the groups around a declaration, and then its own.
func (d *Decl) Path() []string {
	if d == nil {
		return nil
	}
	return append(d.Group.Path(), d.Name)
}

// AllNotes returns the notes of a declaration with those of the groups around it.
func (d *Decl) AllNotes() string {
	if d == nil {
		return ""
	}
	return d.Group.AllNotes() + d.Notes + "\n"
}

// Skipped reports whether the declaration, or a group around it, is marked never to run or to be expected to fail.
// In Rust, a panic is something that a test can be about.
func (d *Decl) Skipped() bool {
	return d != nil && (d.Skips || d.Inverted && !d.forTests || d.Group.Skipped())
}

// Sum identifies what a declaration says, whatever its comments and its layout. It is a SHA-256, since approvals have it.
func (d *Decl) Sum() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(d.tokens, "\x00"))))
}

// Mentions reports whether a word is in a declaration's code or strings.
func (d *Decl) Mentions(word string) bool {
	return slices.ContainsFunc(d.tokens, func(token string) bool {
		return token == word || strings.Contains(token, word) && slices.Contains(wordPattern().FindAllString(token, -1), word)
	})
}

// Deprecations counts the names and strings in some declarations that speak of deprecation.
func Deprecations(decls ...*Decl) (count int) {
	for _, d := range decls {
		count += strings.Count(strings.ToLower(strings.Join(d.tokens, " ")), "deprecat")
	}
	return count
}

// IsFunction reports whether a declaration is a function or a method.
func (d *Decl) IsFunction() bool { return d.isFunction }

// Keys returns the names of a declaration's keyword arguments, and the keys of its literals.
func (d *Decl) Keys() []string { return d.keys }

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_$]+`) })

// Words returns the words in the file's code and strings.
func (f *File) Words() map[string]bool {
	words := map[string]bool{}
	for _, d := range f.Decls {
		for _, word := range wordPattern().FindAllString(strings.Join(d.tokens, " "), -1) {
			words[word] = true
		}
	}
	return words
}

func (d *Decl) addToken(text string, offset int) {
	d.tokens, d.offsets = append(d.tokens, text), append(d.offsets, offset)
}

func (d *Decl) mayAdd(start, end int) {
	if d.additions == nil {
		d.additions = map[int]int{}
	}
	d.additions[start] = end
}

func (f *File) add(d *Decl, start, end int) *Decl {
	d.start, d.end = start, end
	f.Decls = append(f.Decls, d)
	return d
}

// numberLines sets the lines of all declarations from their offsets.
func (f *File) numberLines() {
	var breaks []int
	for at, c := range f.text {
		if c == '\n' {
			breaks = append(breaks, at)
		}
	}
	for _, outer := range f.Decls {
		for _, d := range append([]*Decl{outer}, outer.Subtests...) {
			first, _ := slices.BinarySearch(breaks, d.start)
			last, _ := slices.BinarySearch(breaks, d.end-1)
			d.Line, d.EndLine = first+1, last+1
		}
	}
	f.Parsed = true
}
