package region

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"unicode/utf16"

	"revalidate/depgraph"
)

// Damage is a version of a file in which one region means something else. It
// still parses, and still has that region.
type Damage struct {
	// What says what was done, as in "conditions negated".
	What string
	Data []byte
}

// Build tells whether damaged source code still builds, which no parser can say.
type Build struct {
	// Command, if set, builds without running anything. It is started in the
	// nearest folder at or above the file that holds a file named Root.
	Command []string
	Root    string
	// Signs are what a check prints when it fails for want of a build.
	Signs []string
}

// damager is how a format spoils its regions. A format registers one in [formatOf].
type damager struct {
	// harms returns ways to spoil the target, the likeliest to be noticed first.
	// Those that break the syntax or leave the target as it was are dropped.
	harms func(target) []harm
	// tidy, if set, lays out damaged text as the original was, so that no formatter objects.
	tidy  func(original, damaged []byte) []byte
	build Build
}

// target is what is to be damaged.
type target struct {
	file
	// outline is the file's, and node the region or the outline's root. The node
	// of a line range or a marker is a passage, whatever the format.
	outline outline
	node    node
}

// covers reports whether a stretch of the text lies within the target.
func (t target) covers(at depgraph.Span) bool {
	return len(subtract([]depgraph.Span{span(at.Start, max(at.End, at.Start+1))}, t.node.where().spans)) == 0
}

// harm is one kind of damage, done all over the target: a check that looks at any part can then notice.
type harm struct {
	what string
	// edits apply to the decoded text. A format that is not text gives the whole new file as data instead.
	edits []splice
	data  []byte
}

// splice puts other text in place of a stretch.
type splice struct {
	at   depgraph.Span
	with string
}

// Build returns how to tell whether a damaged version of the document builds.
func (d *Document) Build() Build { return d.damager().build }

func (d *Document) damager() damager {
	if d.format.damage.harms != nil {
		return d.format.damage
	}
	return textDamager(d.path, d.data)
}

// Damages returns versions of the file in which the region, or with an empty
// selector the whole file, is damaged. There may be none. The errors are those of [Document.Find].
func (d *Document) Damages(selector string) ([]Damage, error) {
	o, err := d.outline()
	if err != nil {
		return nil, err
	}
	t := target{file: d.file, outline: o, node: o.root()}
	if selector != "" {
		if t.node, err = d.find(selector); err != nil {
			return nil, err
		}
	}
	// read returns the target in another version of the file, or nil if that is not intact.
	read := func(data []byte) node {
		damaged := OpenWith(d.path, data, d.resolver)
		o, err := damaged.outline()
		if err != nil {
			return nil
		}
		if selector == "" {
			return o.root()
		}
		n, _ := damaged.find(selector)
		return n
	}
	var damages []Damage
	for _, h := range d.damager().harms(t) {
		data := h.data
		if len(h.edits) > 0 {
			data = d.edited(d.fitting(h.edits, func(data []byte) bool { return read(data) != nil }))
		}
		if data == nil || bytes.Equal(data, d.data) || slices.ContainsFunc(damages, func(other Damage) bool { return bytes.Equal(other.Data, data) }) {
			continue
		}
		if n := read(data); n != nil && n.digest() != t.node.digest() {
			damages = append(damages, Damage{h.what, data})
		}
	}
	return damages, nil
}

// fitting returns as many of the edits as a few tries show to leave the file intact together.
func (d *Document) fitting(edits []splice, intact func([]byte) bool) []splice {
	slices.SortStableFunc(edits, func(a, b splice) int { return cmp.Compare(a.at.Start, b.at.Start) })
	var kept []splice
	tries := 32
	var try func(some []splice)
	try = func(some []splice) {
		if tries--; tries < 0 {
			return
		}
		if all := slices.Concat(kept, some); intact(d.edited(all)) {
			kept = all
		} else if half := len(some) / 2; half > 0 {
			try(some[:half])
			try(some[half:])
		}
	}
	try(edits)
	return kept
}

// edited returns the file with sorted edits applied, less any that overlap an earlier one.
func (d *Document) edited(edits []splice) []byte {
	src, err := d.source()
	if err != nil || len(edits) == 0 {
		return nil
	}
	text, end := []byte{}, 0
	for _, e := range edits {
		if e.at.Start >= end {
			text, end = append(append(text, src.text[end:e.at.Start]...), e.with...), e.at.End
		}
	}
	text = append(text, src.text[end:]...)
	if tidy := d.damager().tidy; tidy != nil {
		text = tidy(src.text, text)
	}
	return encodeLike(d.data, src.text, text)
}

// encodeLike undoes [Decode]: it writes text in the way that made original out of decoded.
func encodeLike(original, decoded, text []byte) []byte {
	for _, newline := range []string{"\n", "\r\n"} {
		for _, mark := range []string{"", "\ufeff"} {
			for _, encode := range []func(string) []byte{
				func(s string) []byte { return []byte(s) },
				func(s string) []byte { return pack(binary.LittleEndian, utf16.Encode([]rune(s))) },
				func(s string) []byte { return pack(binary.BigEndian, utf16.Encode([]rune(s))) },
				func(s string) []byte { return pack(binary.LittleEndian, []rune(s)) },
				func(s string) []byte { return pack(binary.BigEndian, []rune(s)) },
			} {
				write := func(text []byte) []byte {
					return encode(mark + string(bytes.ReplaceAll(text, []byte("\n"), []byte(newline))))
				}
				if bytes.Equal(write(decoded), original) {
					return write(text)
				}
			}
		}
	}
	return text // its line endings are mixed
}

func pack[T uint16 | rune](order binary.ByteOrder, units []T) []byte {
	data, _ := binary.Append(nil, order, units) // both types have a fixed size
	return data
}
