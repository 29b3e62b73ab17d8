package region

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync"

	"revalidate/depgraph"
)

// goRegion is every declaration of one name. Only "init" and "_" can have several.
type goRegion struct {
	place
	declarations []*goDeclaration

	once sync.Once
	sum  depgraph.Digest
}

// goDeclaration is a function or a spec, with what it takes from the rest of its file.
type goDeclaration struct {
	text    []byte
	imports []*excerpt
	// group is the doc comment and first line of the group that a spec is in.
	group *excerpt
	// repeats is the expression of a constant that has none written.
	repeats *goExpression
	// iota is the value of iota, for a constant that uses it.
	iota int

	once sync.Once
	sum  depgraph.Digest
}

// goExpression is what follows the names in a spec of constants.
type goExpression struct {
	*excerpt
	count    int
	usesIota bool
	imports  []*excerpt
}

func (d *goDeclaration) allImports() []*excerpt {
	if d.repeats != nil {
		return slices.Concat(d.imports, d.repeats.imports)
	}
	return d.imports
}

func (d *goDeclaration) digest() depgraph.Digest {
	d.once.Do(func() {
		var group, repeats depgraph.Digest
		if d.group != nil {
			group = d.group.digest
		}
		if d.repeats != nil {
			repeats = d.repeats.digest
		}
		text := depgraph.Sum(bytes.TrimSuffix(d.text, []byte("\n")))
		fields := []string{string(text[:]), string(group[:]), string(repeats[:]), strconv.Itoa(d.iota)}
		for _, e := range d.allImports() {
			fields = append(fields, string(e.digest[:]))
		}
		d.sum = depgraph.SumFields(fields...)
	})
	return d.sum
}

// appendTo writes a declaration that means alone what it does in its file. In a
// group, blank constants before it supply its expression and its iota.
func (d *goDeclaration) appendTo(out []byte) []byte {
	if d.group == nil {
		return endLine(append(out, d.text...))
	}
	out = append(out, d.group.text...)
	blanks, expression, count := "\t_", " = iota", d.iota
	if d.repeats != nil {
		blanks, expression, count = blanks+strings.Repeat(", _", d.repeats.count-1), string(d.repeats.text), max(count, 1)
	}
	for range count {
		out, expression = append(out, blanks+expression+"\n"...), ""
	}
	return append(endLine(append(out, d.text...)), ")\n"...)
}

func (g *goRegion) children() []node { return nil }

func (g *goRegion) own() (node, bool) { return g, false }

func (g *goRegion) digest() depgraph.Digest {
	g.once.Do(func() {
		fields := []string{"go"}
		for _, d := range g.declarations {
			sum := d.digest()
			fields = append(fields, string(sum[:]))
		}
		g.sum = depgraph.SumFields(fields...)
	})
	return g.sum
}

func (g *goRegion) text() []byte {
	var text []byte
	for i, d := range g.declarations {
		if i > 0 {
			text = append(text, '\n')
		}
		text = endLine(append(text, d.text...))
	}
	return text
}

// part is a Go file. Its package has a fixed name, since the real one is not in the digest.
func (g *goRegion) part() []byte {
	part := []byte("package part\n")
	written := map[string]bool{}
	for _, d := range g.declarations {
		for _, e := range d.allImports() {
			if !written[string(e.text)] {
				if len(written) == 0 {
					part = append(part, '\n')
				}
				written[string(e.text)], part = true, append(part, e.text...)
			}
		}
	}
	for _, d := range g.declarations {
		part = d.appendTo(append(part, '\n'))
	}
	return part
}
