package gotest

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/outline"
	"revalidate/depgraph"
)

// A (build) unit rests on every byte of its imports, since it fails if one of those does not compile. But
// an edit to a function's body cannot break an importer in any other way. So the receipt also notes what
// the package could see of its imports, and while that is the same the package is not compiled again.

// unchanged reports whether the package in a folder passed the compiler and vet as it is now, with imports that looked the same to it.
func (b *batch) unchanged(f *folder) bool {
	same, known := b.same[f]
	if !known {
		if own, _ := b.tree.ownFolder(f.dir); own == f { // without a folder there is no receipt
			same = b.passedAsSeen(f.dir)
		}
		b.same[f] = same
	}
	return same
}

func (b *batch) passedAsSeen(dir string) bool {
	for r := range b.job.History(path.Join(dir, buildName)) {
		if b.job.Holds(r) {
			return r.Verdict == depgraph.Pass
		}
	}
	view, ok := b.tree.view(dir)
	ok = ok && !b.job.Together
	for r := range b.job.History(path.Join(dir, buildName)) {
		for o := range r.Observations() {
			if ok && r.Verdict == depgraph.Pass && o.Input == view {
				return true
			}
		}
	}
	return false
}

// standsAlone reports whether a package that compiles with its own test files also does without them.
func (f *folder) standsAlone() bool {
	tested, alone := f.scopes[internal](), f.scopes[regular]()
	return !slices.ContainsFunc(tested.decls, func(d decl) bool {
		if d.file.part != regular {
			return alone.names[d.Receiver] != nil
		}
		return slices.ContainsFunc(strings.Fields(d.Uses), func(name string) bool { return len(tested.names[name]) != len(alone.names[name]) })
	})
}

// view returns the input that notes all that compiling and vetting a folder's package can
// depend on, other than that its imports compile. It reports false if that cannot be told.
func (t tree) view(dir string) (depgraph.Input, bool) {
	in, err := checkers.Once(t.w, t.checker, "view", dir, func() (depgraph.Input, error) {
		p, err := t.program(dir)
		if err != nil || p.seesEverything() {
			return depgraph.Input{}, err
		}
		var members []depgraph.Observation
		definition := depgraph.Input{Kind: depgraph.Definition, Name: t.checker.name}
		for _, in := range append(t.checker.moduleInputs(p), t.checker.sourceInput(p.scopes[0]), definition) {
			digest, err := t.w.Digest(in)
			if members = append(members, member(in.Name, digest)); err != nil {
				return depgraph.Input{}, err
			}
		}
		digest := depgraph.NewManifest(append(members, p.visible()...)).Digest
		return t.checker.input("what it can see of its imports", fact{sort: noteFact, argument: digest.String()}), nil
	})
	return in, err == nil && in.Kind != 0
}

// seesEverything reports whether any edit to an import might fail the build of the program.
func (p *program) seesEverything() bool {
	flags := p.target.module.toolchain.flags
	if flags.unprobed != "" || flags.vet != "" && flags.vet != "off" || len(p.opaque()) > 0 || p.runsWithoutTests() {
		return true
	}
	// An import of the tested package makes a cycle, or is compiled again with that package's test files.
	tested := slices.Contains(p.closure(p.scopes[0])[1:], p.scopes[0])
	hasOwnTests := slices.ContainsFunc(p.target.files, isInternalTest)
	return tested || slices.ContainsFunc(p.scopes[2:], func(in *scope) bool {
		return hasOwnTests && slices.Contains(in.imports, p.importPaths[p.target.dir]) || slices.ContainsFunc(in.files, func(f *file) bool { return f.Broken })
	})
}

// runsWithoutTests reports whether go test starts a binary that has no test to run.
func (p *program) runsWithoutTests() bool {
	return p.target.hasTestFiles() && len(p.target.tests()) == 0
}

// visible returns the declarations of imports that the tested packages can reach by name. A function counts by its
// signature, unless importers compile its body, as with a generic one, or vet may find that it wraps Printf.
func (p *program) visible() (members []depgraph.Observation) {
	from := slices.Concat(p.scopes[0].decls, p.scopes[1].decls)
	for _, f := range p.target.files {
		for _, i := range f.Imports {
			members = append(members, member("import "+i.Path, depgraph.SumFields(strconv.Itoa(len(p.imported[i.Path])))))
			for _, in := range p.imported[i.Path] {
				if members = append(members, member("name of "+i.Path, depgraph.SumFields(in.files[0].Package))); i.Name == "." {
					from = append(from, in.decls...) // any new name may collide
				}
			}
		}
	}
	g := newGraph(p, func(d decl) bool { return d.Has(outline.Generic | outline.MayPrint) })
	type opening struct {
		in    *scope
		whole bool
	}
	opened := map[opening]bool{}
	var nodes []*node
	for reached := -1; reached < len(from); {
		reached = len(from)
		nodes, _ = g.reach(from, nil)
		for _, n := range nodes {
			// A wrapper may call any other of its package. Any assignment there can make one of an interface's method, a field or a variable.
			if o := (opening{p.scopeOf(n.file), n.Kind != outline.Func}); n.Has(outline.MayPrint) && !opened[o] {
				opened[o], from = true, append(from, slices.DeleteFunc(slices.Clone(o.in.decls), func(d decl) bool { return !o.whole && !d.Has(outline.MayPrint) })...)
			}
		}
	}
	for _, n := range nodes {
		if n.file.folder != p.target {
			item := n.items()[0]
			members = append(members, member(item.File+"#"+item.Selector, item.Digest))
		}
	}
	return members
}
