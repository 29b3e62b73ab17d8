package region

import (
	"bytes"
	"cmp"
	"slices"

	"revalidate/internal/region/code"
	"revalidate/internal/region/markup"
	"revalidate/internal/region/outline"
)

// damager returns the format whose way of damaging applies. If the document's has none, that is a plain text format.
func (d *Document) damager() *outline.Format {
	switch {
	case d.format.Damage != nil:
		return d.format
	case code.IsSource(d.file):
		return &code.Unparsed
	}
	return &markup.Prose
}

// Build returns how to find out whether a damaged version of the document builds.
func (d *Document) Build() Build { return d.damager().Build }

// Damages returns versions of the file in which a region, or for the empty selector the whole file, means something
// else. Each still parses and still has that region. There may be none. The errors are those of [Document.Find].
func (d *Document) Damages(selector string) ([]outline.Damage, error) {
	t, err := d.target(selector)
	if err != nil {
		return nil, err
	}
	reopen := func(data []byte) outline.Node {
		damaged, _ := OpenWith(d.file.Path, data, d.file.Resolver).target(selector)
		return damaged.Node
	}
	var damages []outline.Damage
	for _, damage := range d.damager().Damage(t) {
		if len(damage.Edits) > 0 {
			damage.Data = d.edited(d.keepValid(damage.Edits, func(data []byte) bool { return reopen(data) != nil }))
		}
		repeats := func(other outline.Damage) bool { return bytes.Equal(other.Data, damage.Data) }
		if damage.Data == nil || bytes.Equal(damage.Data, d.file.Data) || slices.ContainsFunc(damages, repeats) {
			continue
		}
		if n := reopen(damage.Data); n != nil && n.Digest() != t.Node.Digest() {
			damages = append(damages, outline.Damage{What: damage.What, Data: damage.Data})
		}
	}
	return damages, nil
}

// target finds a region in a document that must parse. After an error its Node is nil.
func (d *Document) target(selector string) (t outline.Target, err error) {
	t.File = d.file
	if t.Outline, err = d.outline(); err == nil {
		t.Node, err = d.find(selector)
	}
	return t, err
}

// keepValid returns as many of the edits as leave the file valid together. It bisects, with a limited number of tries.
func (d *Document) keepValid(edits []outline.Edit, valid func([]byte) bool) []outline.Edit {
	slices.SortStableFunc(edits, func(a, b outline.Edit) int { return cmp.Compare(a.At.Start, b.At.Start) })
	var kept []outline.Edit
	tries := 32
	var try func(some []outline.Edit)
	try = func(some []outline.Edit) {
		if tries--; tries < 0 {
			return
		}
		if all := slices.Concat(kept, some); valid(d.edited(all)) {
			kept = all
		} else if half := len(some) / 2; half > 0 {
			try(some[:half])
			try(some[half:])
		}
	}
	try(edits)
	return kept
}

// edited returns the file with the sorted edits applied, except for any that overlap an earlier one.
func (d *Document) edited(edits []outline.Edit) []byte {
	src, err := d.file.Source()
	if err != nil || len(edits) == 0 {
		return nil
	}
	text, end := []byte{}, 0
	for _, e := range edits {
		if e.At.Start >= end {
			text, end = append(append(text, src.Text[end:e.At.Start]...), e.With...), e.At.End
		}
	}
	text = append(text, src.Text[end:]...)
	if reformat := d.format.Reformat; reformat != nil {
		text = reformat(src.Text, text)
	}
	return encodeLike(d.file.Data, src.Text, text)
}
