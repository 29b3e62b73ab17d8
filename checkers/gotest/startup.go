package gotest

import (
	"maps"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/outline"
)

// Start-up ends before any test writes a variable, so a test does not read one just because start-up code names it.
// But start-up can leave a second way to a variable: a pointer in another one, a closure, a goroutine.

// startupWork is what some start-up code does with variables.
type startupWork struct {
	// named are all that it names, touched those that it sets or hands on, and captured those that a closure may hold.
	named, touched, captured []decl
	// escapes says that it may go on during the tests, or give any of them to a package that keeps it.
	escapes bool
}

func (s *source) workOf(code []decl) (w startupWork) {
	for _, d := range code {
		if w.escapes = w.escapes || d.Has(outline.Goes|outline.TearsDown) || s.changes.callsOut(d); d.Kind == outline.Var && s.changes.isMutable(d) {
			w.touched = append(w.touched, d)
		}
		for use := range strings.FieldsSeq(d.Uses) {
			named, _ := s.resolve(d.file, use)
			for _, v := range named {
				if v.Kind == outline.Var && d.Has(outline.HasClosure) {
					w.captured = append(w.captured, v)
				} else if v.Kind == outline.Var {
					w.named = append(w.named, v)
				}
			}
		}
		for _, slot := range s.changes.of(d) {
			if slot.variable.Decl != nil {
				w.touched = append(w.touched, slot.variable)
			}
		}
	}
	return w
}

// exposed returns the variables that a test may use without naming them, given the functions that ran at start-up.
func (s *source) exposed(ran []decl) []decl {
	isRun, isNamed, exposed := map[decl]bool{}, map[decl]bool{}, map[decl]bool{}
	mark := func(set map[decl]bool, decls []decl) {
		for _, d := range decls {
			set[d] = true
		}
	}
	mark(isRun, ran)
	hasRun := func(d decl) bool { return isRun[d] }
	// Each piece is an initialiser, an init function or TestMain, with the code that it ran.
	var pieces []startupWork
	for _, d := range s.startup {
		code := s.follow([]decl{d}, hasRun)
		mark(isNamed, code)
		pieces = append(pieces, s.workOf(code))
	}
	// Any piece may have called the methods, and the functions that none names.
	common := s.workOf(s.follow(slices.DeleteFunc(slices.Clone(ran), func(d decl) bool { return isNamed[d] && d.Receiver == "" }), hasRun))
	opaque := len(s.opaque()) > 0
	for _, w := range append(pieces, common) {
		mark(exposed, w.captured)
		if touched := slices.Concat(w.touched, common.touched); w.escapes || common.escapes || opaque {
			mark(exposed, slices.Concat(touched, w.named))
		} else if len(slices.Compact(slices.Clone(touched))) > 1 {
			mark(exposed, touched)
		}
	}
	return slices.Collect(maps.Keys(exposed))
}

// inUse returns the variables that a test can reach once start-up is over, given the functions that ran then and those that ran later.
func (s *source) inUse(atStartup, later []decl) map[*node]bool {
	var key strings.Builder
	for _, d := range atStartup {
		key.WriteString(d.file.path + "#" + d.Selector() + "\x00")
	}
	exposed, _ := checkers.Once(s.tree.w, s.tree.checker, "exposed in "+s.target.dir, key.String(), func() ([]decl, error) { return s.exposed(atStartup), nil })
	nodes, _ := s.reach(later, exposed)
	used := map[*node]bool{}
	for _, n := range nodes {
		if n.Kind == outline.Var {
			used[n] = true
		}
	}
	return used
}
