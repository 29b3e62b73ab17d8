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

// reach is the declarations that can affect a process: the functions that it executed and, transitively,
// all that those name. A function that is named but was not executed counts only by its signature.
type reach struct {
	program *program
	depths  map[decl]depth
	// traits are those of the declarations that count in full.
	traits outline.Trait
}

func (p *program) reachFrom(from ...[]decl) *reach {
	s := &reach{program: p, depths: map[decl]depth{}}
	for _, decls := range from {
		for _, d := range decls {
			s.add(d, inFull)
		}
	}
	return s
}

func (s *reach) add(d decl, how depth) {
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
			s.add(method, bySignature)
		}
	}
}

// resolve adds what a name, qualified or not, can stand for in a file.
func (s *reach) resolve(f *file, in *scope, use string) {
	qualifier, name, qualified := strings.Cut(use, ".")
	if !qualified {
		qualifier, name = ".", use
		for _, d := range in.names[name] {
			s.add(d, bySignature)
		}
	}
	for _, i := range f.Imports {
		if i.Name != qualifier && (i.Name != "" || !qualified) || s.program.nonLocal[i.Path] && standard(i.Path) {
			continue
		}
		for _, other := range s.program.imported(i.Path) {
			if cmp.Or(i.Name, other.files[0].Package) == qualifier {
				for _, d := range other.names[name] {
					s.add(d, bySignature)
				}
			}
		}
	}
}

// hasVariable reports whether one test could leave something in memory for another to find.
func (s *reach) hasVariable() bool {
	for d := range s.depths {
		if d.Kind == outline.Var && d.Name != "_" {
			return true
		}
	}
	return false
}

// variables returns the environment variables that the code may read
// where package testing does not log it: before the tests begin, or in a child.
func (s *reach) variables() (names []string) {
	for d, how := range s.depths {
		if how == inFull && s.traits&outline.ReadsEnv != 0 {
			names = append(names, strings.Fields(d.Variables)...)
		}
	}
	return names
}

// inputSets returns the inputs for all the declarations, a set for each file.
// Only those that own also has in full cover a commitment.
func (s *suite) inputSets(all, own *reach) []*depgraph.InputSet {
	byFile := map[*file][]decl{}
	for d := range all.depths {
		byFile[d.file] = append(byFile[d.file], d)
	}
	var sets []*depgraph.InputSet
	for _, in := range all.program.scopes {
		for _, f := range in.files {
			if len(byFile[f]) == 0 {
				continue
			}
			var inputs []depgraph.Input
			for _, d := range byFile[f] {
				inputs = s.appendInputs(inputs, in, d, all, own)
			}
			sets = append(sets, s.batch.sets.One(inputs))
		}
	}
	return sets
}

func (s *suite) appendInputs(inputs []depgraph.Input, in *scope, d decl, all, own *reach) []depgraph.Input {
	switch {
	case all.depths[d] == bySignature && d.Receiver != "":
		return inputs // the method set of its type stands for it
	case all.depths[d] == bySignature:
		return append(inputs, s.checker.declInput(depgraph.Fact, signatureFact, d))
	case own.depths[d] == inFull:
		inputs = append(inputs, s.checker.declInput(depgraph.Symbol, declFact, d))
	default:
		inputs = append(inputs, s.checker.declInput(depgraph.Fact, declFact, d))
	}
	address := d.file.path + "#" + d.Name
	if all.traits&outline.SeesLines != 0 && (d.Kind == outline.Func || d.Kind == outline.Var) {
		inputs = append(inputs, s.checker.declInput(depgraph.Fact, layoutFact, d))
	}
	if d.Kind == outline.Type {
		inputs = append(inputs, s.checker.scopeInput(depgraph.Facts, "methods of "+address, methodsFact, in, d.Name))
	}
	if !d.Has(outline.Startup) && len(in.startup) > 0 && in.readsVariable(d) {
		inputs = append(inputs, s.checker.scopeInput(depgraph.Fact, "place of "+address, placeFact, in, d.Name))
	}
	for _, pattern := range d.Embeds {
		inputs = append(inputs, s.checker.scopeInput(depgraph.Facts, "files embedded in "+address, embedFact, in, pattern))
	}
	return inputs
}
