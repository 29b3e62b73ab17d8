package workspace

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/wire"
)

// Place is what the index keeps of a region, so that an unchanged file is not parsed again.
// Its digest is absent if the file has no such region.
type Place struct {
	Selector string
	// InFile is the digest for an input with the qualifier [depgraph.InFile].
	Digest, InFile depgraph.Digest
	StartLine      int
	Spans          []depgraph.Span
}

func (p Place) digestOf(in depgraph.Input) depgraph.Digest {
	if in.Qualifier == (depgraph.InFile{}) {
		return p.InFile
	}
	return p.Digest
}

// parsedFile holds the places that have been asked for in one version of a file.
type parsedFile struct {
	mu     sync.Mutex
	digest depgraph.Digest
	// sources are the other files and the programs that the places were made from.
	sources []depgraph.Observation
	places  []Place
	byName  map[string]int
	// pieces indexes places. It and filler are known only if hasPieces is set.
	pieces    []int
	filler    []depgraph.Span
	hasPieces bool
	dirty     bool
}

const regionTopic = "regions"

// withParsed calls fn with what is known of the current version of a file, unless it is absent.
func (v *View) withParsed(rel string, fn func(*parsedFile, entry) error) (entry, error) {
	e, err := v.file(rel)
	if err != nil || e.digest.Absent() {
		return e, err
	}
	if v.unwatched != nil && region.Costly(rel) {
		return e, errNeedsDecoder
	}
	known, ok := v.parsed.Load(rel)
	if !ok {
		known, _ = v.parsed.LoadOrStore(rel, &parsedFile{})
	}
	p := known.(*parsedFile)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.digest != e.digest {
		record, _ := v.index().lookup(regionTopic, rel, e.digest)
		p.decode(e.digest, record)
	}
	// An edit to a source must show in the stamp of a region, even if it was undone.
	changed, same := v.sourcesUnchanged(p.sources)
	if !same {
		p.decode(e.digest, "")
	}
	err = fn(p, e)
	if p.dirty {
		v.unsaved.Add(1)
		if changed, same = v.sourcesUnchanged(p.sources); !same && err == nil {
			err = fmt.Errorf("%s %w", rel, ErrChangedDuringRead)
		}
	}
	e.changed = max(e.changed, changed)
	return e, err
}

// errNeedsDecoder keeps the daemon from decoding media, which takes long, and may need a program on the client's PATH.
var errNeedsDecoder = errors.New("the daemon runs no decoder")

// recordSources records the files and programs that a document used. Decoding a binary format is slow enough to make the index worth saving.
func (v *View) recordSources(p *parsedFile, r *openDocument) {
	if p.dirty = true; len(p.places) == 0 && region.IsBinary(r.rel) {
		v.unsaved.Add(worthSaving)
	}
	p.sources = slices.Concat(p.sources, slices.DeleteFunc(r.sources(), func(o depgraph.Observation) bool { return slices.Contains(p.sources, o) }))
}

func (p *parsedFile) add(place Place) int {
	i, known := p.byName[place.Selector]
	if !known {
		i = len(p.places)
		p.byName[place.Selector], p.places = i, append(p.places, place)
	}
	return i
}

func placeOf(selector string, r region.Region) Place {
	return Place{selector, r.Digest, r.DigestInFile(), r.StartLine, r.Spans}
}

// Place returns where a region is now.
func (v *View) Place(rel, selector string) (Place, error) {
	p, _, err := v.place(rel, selector)
	return p, err
}

func (v *View) place(rel, selector string) (Place, entry, error) {
	var place Place
	e, err := v.withParsed(rel, func(p *parsedFile, e entry) error {
		if i, known := p.byName[selector]; known {
			place = p.places[i]
			return nil
		}
		opened, err := v.document(rel, e)
		if err != nil {
			return err
		}
		doc := opened.doc
		place, err = Parse(v, rel, doc, func() (Place, error) {
			r, err := doc.Find(selector)
			return placeOf(selector, r), err
		})
		if _, missing := errors.AsType[*region.NotFoundError](err); err != nil && !missing {
			return InFile(rel, err)
		}
		if why := doc.Widened(selector); why != "" {
			v.widened.Store(rel, why)
		}
		v.recordSources(p, opened)
		p.add(place)
		return nil
	})
	return place, e, err
}

// withPieces calls fn once the pieces of a file are known.
func (v *View) withPieces(rel string, fn func(*parsedFile)) (entry, error) {
	return v.withParsed(rel, func(p *parsedFile, e entry) error {
		if !p.hasPieces {
			opened, err := v.document(rel, e)
			if err != nil {
				return err
			}
			pieces, err := Parse(v, rel, opened.doc, func() (places []Place, _ error) {
				pieces, err := opened.doc.Pieces()
				for _, r := range pieces {
					places = append(places, placeOf(r.Selector, r))
				}
				return places, err
			})
			if err != nil {
				return InFile(rel, err)
			}
			v.recordSources(p, opened)
			for _, place := range pieces {
				p.pieces = append(p.pieces, p.add(place))
			}
			p.filler, p.hasPieces = opened.doc.Filler(), true
		}
		fn(p)
		return nil
	})
}

// regionsOf returns the regions of a file that a selector names: all its pieces for "*", else one or none.
func (v *View) regionsOf(rel, selector string, inFile bool) ([]Stamped, error) {
	in := depgraph.Input{Kind: depgraph.Region, Name: rel, Selector: selector}
	if inFile {
		in = in.ReadInFile()
	}
	if selector != "*" {
		r, err := v.Read(in)
		if err != nil || r.Digest.Absent() {
			return nil, err
		}
		return []Stamped{r}, nil
	}
	var parts []Stamped
	e, err := v.withPieces(rel, func(p *parsedFile) {
		for _, i := range p.pieces {
			in.Selector = p.places[i].Selector
			parts = append(parts, entry{digest: p.places[i].digestOf(in)}.stamped(in))
		}
	})
	for i := range parts {
		parts[i].Sum, parts[i].Changed = e.sum, e.changed
	}
	return parts, err
}

// Spans returns the stretches that a region or a whole file takes up.
func (v *View) Spans(in depgraph.Input) ([]depgraph.Span, error) {
	if in.Selector != "" {
		p, err := v.Place(in.Name, in.Selector)
		return p.Spans, err
	}
	var spans []depgraph.Span
	_, err := v.withPieces(in.Name, func(p *parsedFile) {
		for _, i := range p.pieces {
			spans = append(spans, p.places[i].Spans...)
		}
	})
	return spans, err
}

// Filler returns the stretches of a file that lie in no piece.
func (v *View) Filler(rel string) []depgraph.Span {
	var filler []depgraph.Span
	_, _ = v.withPieces(rel, func(p *parsedFile) { filler = p.filler }) // a file that does not parse has none
	return filler
}

func (p *parsedFile) encode() string {
	var w wire.Writer
	spans := func(list []depgraph.Span) {
		w.Int(len(list))
		for _, s := range list {
			w.Int(s.Start)
			w.Int(s.End)
		}
	}
	w.Int(len(p.places))
	for _, place := range p.places {
		w.String(place.Selector)
		w.Digest(place.Digest)
		w.Digest(place.InFile)
		w.Int(place.StartLine)
		spans(place.Spans)
	}
	w.Bool(p.hasPieces)
	w.Int(len(p.pieces))
	for _, i := range p.pieces {
		w.Int(i)
	}
	spans(p.filler)
	w.Observations(p.sources)
	return string(w)
}

// decode resets p to a version of the file and its record in the index. An empty record means that nothing is known of it.
func (p *parsedFile) decode(digest depgraph.Digest, record string) {
	r := wire.NewReader(record)
	spans := func() []depgraph.Span {
		list := make([]depgraph.Span, r.Count())
		for i := range list {
			list[i] = depgraph.Span{Start: r.Int(), End: r.Int()}
		}
		return list
	}
	count := r.Count()
	p.digest, p.dirty, p.places, p.pieces, p.byName = digest, false, nil, nil, make(map[string]int, count)
	for range count {
		p.add(Place{r.String(), r.Digest(), r.Digest(), r.Int(), spans()})
	}
	p.hasPieces = r.Bool()
	for range r.Count() {
		p.pieces = append(p.pieces, r.Int())
	}
	p.filler, p.sources = spans(), r.Observations()
}
