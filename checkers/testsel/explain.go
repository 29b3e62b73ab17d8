package testsel

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// itemList has the items that tests reached in one version of the source: for each address, the sums of its items.
type itemList map[Slot][]uint32

func (c *Core) itemListName(suite string, version depgraph.Digest) string {
	return "items of " + c.check + "\x00" + suite + "\x00" + version.String()
}

// itemsOf returns the list for the source that a footprint was made from.
func (c *Core) itemsOf(w checkers.Workspace, f footprint) itemList {
	name := c.itemListName(f.suite, f.version)
	l, _ := checkers.Once(w, c, "items", name, func() (itemList, error) { return decodeItemList(w.Memos().Load(name)), nil })
	return l
}

func (l itemList) contains(item *Item) bool {
	return slices.Contains(l[Slot{item.File, item.Selector}], uint32(item.sum[0]))
}

func (l itemList) add(item *Item) {
	if at := (Slot{item.File, item.Selector}); !l.contains(item) {
		l[at] = append(l[at], uint32(item.sum[0]))
	}
}

func (l itemList) has(file string) bool {
	for at := range l {
		if at.File == file {
			return true
		}
	}
	return false
}

func (l itemList) encode() []byte {
	var w wire.Writer
	file := ""
	for _, at := range slices.SortedFunc(maps.Keys(l), compareSlots) {
		if w.Bool(at.File != file); at.File != file {
			file = at.File
			w.String(file)
		}
		w.String(at.Selector)
		w.Int(len(l[at]))
		for _, sum := range l[at] {
			w.Uint(uint64(sum))
		}
	}
	return w
}

func decodeItemList(data []byte) itemList {
	l, at := itemList{}, Slot{}
	for r := wire.NewReader(string(data)); r.More() && r.OK(); {
		if r.Bool() {
			at.File = r.String()
		}
		at.Selector = r.String()
		for range r.Count() {
			l[at] = append(l[at], uint32(r.Uint()))
		}
	}
	return l
}

// Explains implements [checkers.Explainer].
func (c *Core) Explains(in depgraph.Input) bool { return IsFootprint(in) && in.Kind == depgraph.Facts }

// Explain implements [checkers.Explainer]. It names what has changed among the items that the test reaches.
// Only if there is nothing does it name what is new or gone, since a changed item may lead to many others.
func (c *Core) Explain(ctx context.Context, w checkers.Workspace, in depgraph.Input) (reasons []depgraph.Reason) {
	var items []*Item
	f, r, err := c.follow(ctx, w, in, func(item *Item, _ bool) { items = append(items, item) })
	if err != nil {
		return nil
	}
	for _, s := range unseen(r.slots, f.saw) {
		reasons = append(reasons, depgraph.Reason{Kind: depgraph.Changed, Input: "what tests leave in " + s.slot.String()})
	}
	before := c.itemsOf(w, f)
	var others, undivided []depgraph.Reason
	files := map[string]bool{}
	for _, item := range items {
		switch at := (Slot{item.File, item.Selector}); {
		case len(before) == 0 || before.contains(item):
		case item.aspect == "bytes" && before[at] == nil && before.has(item.File):
			undivided = append(undivided, depgraph.Reason{Kind: depgraph.Changed, Input: item.File})
		case before[at] != nil:
			reasons = append(reasons, depgraph.Reason{Kind: depgraph.Changed, Input: at.address()})
		default:
			others = append(others, depgraph.Reason{Kind: depgraph.Added, Input: at.address()})
		}
		files[item.File] = true
	}
	if len(undivided) > 0 { // a syntax error hides all that its module had
		return undivided
	} else if len(reasons) > 0 {
		return reasons
	}
	gone, _ := checkers.Once(w, c, "gone", c.itemListName(f.suite, f.version), func() ([]Slot, error) { return goneFrom(w, before), nil })
	nothingNew := len(others) == 0
	for _, at := range gone {
		if nothingNew && files[at.File] || slices.ContainsFunc(f.roots, func(r Root) bool {
			return r.File == KeyOf(at.File) && (at.Selector == "" || r.Name == KeyOf(at.Selector))
		}) {
			others = append(others, depgraph.Reason{Kind: depgraph.Removed, Input: at.address()})
		}
	}
	return others
}

// goneFrom returns the addresses whose names their files no longer hold, with a missing file in place of its regions.
func goneFrom(w checkers.Workspace, before itemList) (gone []Slot) {
	texts := map[string][]byte{}
	for at := range before {
		if _, known := texts[at.File]; !known && at.Selector != "" {
			var err error
			if texts[at.File], err = w.Files().Content(at.File); err != nil {
				gone = append(gone, Slot{File: at.File})
			}
		}
		name := strings.TrimSuffix(at.Selector, ":own")
		if text := texts[at.File]; text != nil && !bytes.Contains(text, []byte(name[strings.LastIndexByte(name, '.')+1:])) {
			gone = append(gone, at)
		}
	}
	return gone
}
