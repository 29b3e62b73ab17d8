// Package names finds what a test of Python or JavaScript can notice, by following names from the functions that it executed.
//
// It knows no types and no grammar. A driver divides each module into parts, and says which names each part binds
// and mentions. A mention of ".x" then reaches every part named x in the modules and classes that the test can get hold of.
package names

import (
	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Module is the outline of one source file.
type Module struct {
	// Opaque says why the module could not be divided. Tests then depend on every byte of it.
	Opaque string
	// Parts are in the order of the source, with a class before its members.
	Parts []Part
}

// Part is a statement at the top level or in a class. A statement that binds several names is a part for each.
type Part struct {
	// Name is the name that it binds, if any. Selector is that of the region which holds it, or else the same as Name.
	Name, Selector string
	// Owner is one more than the index of its class, and 0 at the top level.
	Owner  int
	Traits Trait
	// Head is what is evaluated when the module is loaded. Body is that of a function. Notes
	// are what only reflection can read: a docstring, or annotations.
	Head, Body, Notes Aspect
	// Imports are the modules that it loads with its own, in the words that the language's Resolve reads.
	Imports []string
	// Extents say where its functions are, in numbers that only the driver reads.
	Extents []int
}

// Aspect is some of the text of a part. Its digest is absent if there is no such text.
type Aspect struct {
	Digest depgraph.Digest
	// Uses is what it mentions, with spaces between:
	//
	//	x    a name of its own module
	//	.x   a member of any module or class: an attribute, an imported name, a word in a string
	//	&x   besides one of these, that x is used as a value, and not just called or asked for a member
	//	x@p  any of these, if the workspace has a folder or a module p
	//	^x   besides, that this value may be a module
	//	?x   besides, that all it does with x is to ask whether x contains something
	//	!p   code from outside the workspace, unless that has a folder or a module p
	//
	// and the constants below.
	Uses string
}

// These uses stand for reflection.
const (
	AnyMember     = "*member"  // it computes the name of a member, of any class that the test can get hold of
	MemberAsValue = "*value"   // besides, it hands that member on
	AnyOwnMember  = "*self"    // it computes the name of a member of its own class, or of one derived from that
	AnyOwnName    = "*own"     // it computes a name of its own module
	AnyName       = "*name"    // it computes a name of any module that the test loaded
	AnyNotes      = "*notes"   // it reads docstrings or annotations
	AnyClass      = "*class"   // it gets from an instance to its class, or to the notes of that
	ChangesState  = "*changes" // running it may change something that it did not make
	ChangesSystem = "*system"  // besides, that may be state of the process which no variable of the project leads to
)

// Trait is a set of facts about a part.
type Trait uint

// The traits.
const (
	Effect         Trait = 1 << iota // loading it matters to all who load its module
	Calls                            // loading it runs code, so it is an Effect if what it mentions ChangesState or is Mutable
	Mutable                          // it is a variable whose value can be changed in place
	MayFail                          // loading it may raise an error
	EvaluatesNotes                   // so may its notes, which are evaluated then
	Class                            // it has members
	Function                         // it is a function or a method
	Implicit                         // it counts with its class or module, though nothing mentions it
	Constructor                      // it is a method that making an instance calls
	Protocol                         // it is a method that only the runner calls by a computed name
	Alias                            // it is an import, so its value is that of what it mentions
	Exposed                          // it is handed to other code, such as a decorator, which may read its notes
	Foreign                          // it imports, or derives from, code that may use any member by a name of its own
	Loads                            // it is an Effect if a module that it imports has any, directly or through others
	Forwards                         // it exports all the names of the modules that it imports, and so counts when one of those is mentioned
	Anonymous                        // it has functions but no region of its own, and a Name that no code can mention
)

// Has reports whether the part has any of the traits.
func (p *Part) Has(t Trait) bool { return p.Traits&t != 0 }

// RootName returns the name by which a root says that the part was executed.
func (p *Part) RootName() string {
	if p.Has(Anonymous) {
		return p.Name
	}
	return p.Selector
}

// Address returns the selector of the region that is the part alone, without any members.
func (p *Part) Address() string {
	if p.Has(Class) {
		return p.Selector + ":own"
	}
	return p.Selector
}

func (m *Module) encode() string {
	var w wire.Writer
	w.String(m.Opaque)
	w.Int(len(m.Parts))
	for _, p := range m.Parts {
		w.String(p.Name)
		w.String(p.Selector)
		w.Int(p.Owner)
		w.Int(int(p.Traits))
		for _, a := range []Aspect{p.Head, p.Body, p.Notes} {
			w.Digest(a.Digest)
			w.String(a.Uses)
		}
		w.Strings(p.Imports)
		w.Int(len(p.Extents))
		for _, n := range p.Extents {
			w.Int(n)
		}
	}
	return string(w)
}

func decode(record string) *Module {
	r := wire.NewReader(record)
	aspect := func() Aspect { return Aspect{r.Digest(), r.String()} }
	m := &Module{Opaque: r.String()}
	m.Parts = make([]Part, r.Count())
	for i := range m.Parts {
		p := Part{Name: r.String(), Selector: r.String(), Owner: r.Int(), Traits: Trait(r.Int()), Head: aspect(), Body: aspect(), Notes: aspect(), Imports: r.Strings()}
		for range r.Count() {
			p.Extents = append(p.Extents, r.Int())
		}
		m.Parts[i] = p
	}
	if !r.OK() {
		return &Module{Opaque: "its stored outline is damaged"}
	}
	return m
}
