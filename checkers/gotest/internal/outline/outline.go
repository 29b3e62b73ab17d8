// Package outline reduces a Go file to what test selection needs: its imports,
// and for each declaration a digest and the names that it mentions. It touches nothing.
package outline

import (
	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// File is the outline of one source file.
type File struct {
	Package string
	// Constraints are its build constraint lines, and Debug its //go:debug lines.
	Constraints, Debug string
	// Broken is set if it does not parse. It then has only what could be made out.
	Broken bool
	// Opaque names what lets code reach other code without naming it in Go, if anything does.
	Opaque string
	// Linked lists the import paths that its //go:linkname directives point into.
	Linked  []string
	Imports []Import
	Decls   []Decl
}

// Import is an import, with the name that the file gives it, if it gives one.
type Import struct{ Name, Path string }

// Kind is the keyword of a declaration.
type Kind uint8

// The kinds of declaration. A method is a Func with a receiver.
const (
	Func Kind = iota
	Type
	Const
	Var
)

// Trait is a set of things that a declaration does.
type Trait uint

// The traits.
const (
	Test         Trait = 1 << iota // go test runs it, if it is in a test file
	Startup                        // it runs in every process and may have effects: init, or an initialiser that calls or can panic
	Main                           // it is TestMain
	TearsDown                      // it is a TestMain that does more after the tests than to exit
	SeesLines                      // it spells out a line number, or asks for them elsewhere than in AskLines
	ReadsEnv                       // it reads environment variables
	ComputesEnv                    // it reads one whose name is no literal
	ListsEnv                       // it reads them in a way that package testing does not log
	Spawns                         // it starts a process
	Goes                           // it starts a goroutine
	CountsAllocs                   // it measures allocations
	Alias                          // it is another name for a type
	OnPointer                      // it is a method with a pointer receiver
	Generic                        // it is a function with type parameters
	MayPrint                       // it has, or names a function type with, parameters that may be those of Printf
	HasClosure                     // it has a function literal
	NamesSource                    // it spells the name of a Go file that is not test data, or parses a folder of them
)

// Decl is one top-level name.
type Decl struct {
	Kind           Kind
	Name, Receiver string
	Traits         Trait
	// Digest covers its tokens, its directives and the imports that it uses, but
	// no other comment and no layout. Signature is the same for a function less
	// its body. Layout covers the line of each token.
	Digest, Signature, Layout depgraph.Digest
	// Uses is what it mentions, with spaces between: "name", "qualifier.Name"
	// and, for any selector, ".Name". SignatureUses leaves out a function's body.
	Uses, SignatureUses string
	// Members are the fields and interface methods that it declares, and the selectors that it does not call.
	Members string
	// Variables are its string literals that may name environment variables.
	Variables string
	// Embeds are the patterns of its //go:embed directives.
	Embeds []string
	// Body is the offset past a function's opening brace, or zero, and Line that brace's line.
	Body, Line int
	// T is the name of a test's parameter, and Parallel the offset past its statement T.Parallel(). Either may be zero.
	T        string
	Parallel int
	// AskLines are the offsets of the statements in a function that ask for line numbers, in order.
	AskLines []int
	// Changes has the names whose values it may change, with spaces between. Each follows a
	// mark: Stores, Calls, or a digit that says how many indexes deep the part is that it hands to other code.
	Changes string
	// Levels bounds how deep maps and slices nest in its value, or in a function's results.
	// The levels of the deepest name in Parts are to be added. Unbounded stands for anything else that can be changed in place.
	Levels int
	Parts  string
}

// Selector returns the selector of the declaration's region.
func (d *Decl) Selector() string {
	if d.Receiver != "" {
		return d.Receiver + "." + d.Name
	}
	return d.Name
}

// Has reports whether the declaration has any of the traits.
func (d *Decl) Has(t Trait) bool { return d.Traits&t != 0 }

// Encode returns the outline in the form that Decode reads.
func (f *File) Encode() string {
	var w wire.Writer
	for _, s := range []string{f.Package, f.Constraints, f.Debug, f.Opaque} {
		w.String(s)
	}
	w.Bool(f.Broken)
	w.Strings(f.Linked)
	w.Int(len(f.Imports))
	for _, i := range f.Imports {
		w.String(i.Name)
		w.String(i.Path)
	}
	w.Int(len(f.Decls))
	for _, d := range f.Decls {
		for _, n := range []int{int(d.Kind), int(d.Traits), d.Body, d.Line, d.Parallel, d.Levels} {
			w.Int(n)
		}
		for _, s := range []string{d.Name, d.Receiver, d.Uses, d.SignatureUses, d.Members, d.Variables, d.T, d.Changes, d.Parts} {
			w.String(s)
		}
		w.Digest(d.Digest)
		w.Digest(d.Signature)
		w.Digest(d.Layout)
		w.Strings(d.Embeds)
		w.Int(len(d.AskLines))
		for _, offset := range d.AskLines {
			w.Int(offset)
		}
	}
	return string(w)
}

// Decode reads what Encode wrote, and reports whether it was whole.
func Decode(record string) (*File, bool) {
	r := wire.NewReader(record)
	f := &File{Package: r.String(), Constraints: r.String(), Debug: r.String(), Opaque: r.String(), Broken: r.Bool(), Linked: r.Strings()}
	f.Imports = make([]Import, r.Count())
	for i := range f.Imports {
		f.Imports[i] = Import{r.String(), r.String()}
	}
	f.Decls = make([]Decl, r.Count())
	for i := range f.Decls {
		f.Decls[i] = Decl{
			Kind: Kind(r.Int()), Traits: Trait(r.Int()), Body: r.Int(), Line: r.Int(), Parallel: r.Int(), Levels: r.Int(),
			Name: r.String(), Receiver: r.String(), Uses: r.String(), SignatureUses: r.String(), Members: r.String(), Variables: r.String(),
			T: r.String(), Changes: r.String(), Parts: r.String(),
			Digest: r.Digest(), Signature: r.Digest(), Layout: r.Digest(), Embeds: r.Strings(),
		}
		for range r.Count() {
			f.Decls[i].AskLines = append(f.Decls[i].AskLines, r.Int())
		}
	}
	return f, r.OK() && !r.More()
}
