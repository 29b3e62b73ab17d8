package gotest

import (
	"cmp"
	"strings"

	"revalidate/checkers/gotest/internal/outline"
	"revalidate/depgraph"
)

// depth is how much of a declaration matters to a process.
type depth uint8

const (
	bySignature depth = iota + 1
	inFull
)

// sight is the declarations that can bear on a process: the functions that it
// executed, and all that those name, in turn. A function that is named but was
// not executed counts only by its signature.
type sight struct {
	program *program
	depths  map[decl]depth
	// traits are those of the declarations that count in full.
	traits outline.Trait
}

func (p *program) sight(from ...[]decl) *sight {
	s := &sight{program: p, depths: map[decl]depth{}}
	for _, decls := range from {
		for _, d := range decls {
			s.see(d, inFull)
		}
	}
	return s
}

func (s *sight) see(d decl, how depth) {
	in := s.program.scopeOf(d.file)
	if d.Kind != outline.Func {
		how = inFull
	}
	if s.depths[d] >= how {
		return
	}
	s.depths[d] = how
	uses := d.SignatureUses
	if how == inFull {
		uses, s.traits = d.Uses, s.traits|d.Traits
	}
	for use := range strings.FieldsSeq(uses) {
		if use[0] != '.' {
			s.resolve(d.file, in, use)
		}
	}
	if d.Kind == outline.Type {
		for _, method := range in.methodSet(d.Name) {
			s.see(method, bySignature)
		}
	}
}

// resolve sees what a name, qualified or not, can stand for in a file.
func (s *sight) resolve(f *file, in *scope, use string) {
	qualifier, name, qualified := strings.Cut(use, ".")
	if !qualified {
		qualifier, name = ".", use
		for _, d := range in.names[name] {
			s.see(d, bySignature)
		}
	}
	for _, i := range f.Imports {
		if i.Name != qualifier && (i.Name != "" || !qualified) || s.program.foreign[i.Path] && standard(i.Path) {
			continue
		}
		for _, other := range s.program.imported(i.Path) {
			if cmp.Or(i.Name, other.files[0].Package) == qualifier {
				for _, d := range other.names[name] {
					s.see(d, bySignature)
				}
			}
		}
	}
}

// seesVariable reports whether one test could leave something in memory for another to find.
func (s *sight) seesVariable() bool {
	for d := range s.depths {
		if d.Kind == outline.Var && d.Name != "_" {
			return true
		}
	}
	return false
}

// variables returns the environment variables that the code in sight may read
// where package testing does not log it: before the tests begin, or in a child.
func (s *sight) variables() (names []string) {
	for d, how := range s.depths {
		if how == inFull && s.traits&outline.ReadsEnv != 0 {
			names = append(names, strings.Fields(d.Variables)...)
		}
	}
	return names
}

// groups returns the inputs for what is in sight, a group for each file. They
// cover for a commitment only what is also in the sight that is given as own.
func (b *batch) groups(s, own *sight) []*depgraph.InputSet {
	byFile := map[*file][]decl{}
	for d := range s.depths {
		byFile[d.file] = append(byFile[d.file], d)
	}
	var groups []*depgraph.InputSet
	for _, in := range s.program.scopes {
		for _, f := range in.files {
			if len(byFile[f]) == 0 {
				continue
			}
			var inputs []depgraph.Input
			for _, d := range byFile[f] {
				inputs = b.appendInputs(inputs, in, d, s, own)
			}
			groups = append(groups, b.sets.One(inputs))
		}
	}
	return groups
}

func (b *batch) appendInputs(inputs []depgraph.Input, in *scope, d decl, s, own *sight) []depgraph.Input {
	switch {
	case s.depths[d] == bySignature && d.Receiver != "":
		return inputs // the method set of its type stands for it
	case s.depths[d] == bySignature:
		return append(inputs, b.declInput(depgraph.Fact, signatureFact, d))
	case own.depths[d] == inFull:
		inputs = append(inputs, b.declInput(depgraph.Symbol, declFact, d))
	default:
		inputs = append(inputs, b.declInput(depgraph.Fact, declFact, d))
	}
	address := d.file.path + "#" + d.Name
	if s.traits&outline.SeesLines != 0 && (d.Kind == outline.Func || d.Kind == outline.Var) {
		inputs = append(inputs, b.declInput(depgraph.Fact, layoutFact, d))
	}
	if d.Kind == outline.Type {
		inputs = append(inputs, b.scopeInput(depgraph.Facts, "methods of "+address, methodsFact, in, d.Name))
	}
	if !d.Has(outline.Startup) && len(in.startup) > 0 && in.readsVariable(d) {
		inputs = append(inputs, b.scopeInput(depgraph.Fact, "place of "+address, placeFact, in, d.Name))
	}
	for _, pattern := range d.Embeds {
		inputs = append(inputs, b.scopeInput(depgraph.Facts, "files embedded in "+address, embedFact, in, pattern))
	}
	return inputs
}
