package region

import (
	"bytes"
	"cmp"
	"slices"

	"revalidate/internal/region/outline"
)

// Mutant is a version of a source file with one small damage.
type Mutant struct {
	// What says what kind of damage it is, and Line where.
	What string
	Line int
	// Data returns the whole file, or nil if it does not parse.
	Data func() []byte
}

// Mutants returns one for each place on some lines at which the file can be damaged, in order.
func (d *Document) Mutants(onLine func(line int) bool) (mutants []Mutant) {
	t, err := d.target("")
	src, _ := d.file.Source() // it has been parsed, unless there is an error
	if err != nil {
		return nil
	}
	for _, damage := range d.damager().Damage(t) {
		for _, edit := range damage.Edits {
			line := src.Line(edit.At.Start)
			if !onLine(line) {
				continue
			}
			mutants = append(mutants, Mutant{damage.What, line, func() []byte {
				data := d.edited([]outline.Edit{edit})
				if damaged := OpenWith(d.file.Path, data, d.file.Resolver); bytes.Equal(data, d.file.Data) || damaged.Widened("") != d.Widened("") {
					return nil
				} else if _, err := damaged.target(""); err != nil {
					return nil
				}
				return data
			}})
		}
	}
	slices.SortStableFunc(mutants, func(a, b Mutant) int { return cmp.Compare(a.Line, b.Line) })
	return mutants
}
