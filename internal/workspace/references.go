package workspace

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/stamp"
)

// openDocument is a parsed file, with the other files and programs that it used. It is valid only while those stay the same.
type openDocument struct {
	view   *View
	rel    string
	digest depgraph.Digest
	doc    *region.Document
	// transientError says that reading it met an error that may not recur, so it must not be reused.
	transientError atomic.Bool

	mu   sync.Mutex
	used []depgraph.Observation
}

func (r *openDocument) note(in depgraph.Input, digest depgraph.Digest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o := (depgraph.Observation{Input: in, Digest: digest}); !slices.Contains(r.used, o) {
		r.used = append(r.used, o)
	}
}

func (r *openDocument) sources() []depgraph.Observation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.used)
}

// File returns the content of a file that the document refers to, and records that it was used.
func (r *openDocument) File(relative string) ([]byte, error) {
	rel := path.Join(path.Dir(r.rel), relative)
	if path.IsAbs(relative) || rel == ".." || strings.HasPrefix(rel, "../") || strings.Contains(relative, ":") {
		return nil, fmt.Errorf("%w: %s lies outside the workspace", region.ErrBroken, relative)
	}
	e, err := r.view.file(rel)
	var data []byte
	if r.note(depgraph.Input{Kind: depgraph.File, Name: rel}, e.digest); err == nil && e.digest.Absent() {
		return nil, fmt.Errorf("%w: %s does not exist", region.ErrBroken, rel)
	} else if err == nil {
		data, err = r.view.content(rel, e)
	}
	if err != nil {
		r.transientError.Store(true)
	}
	return data, err
}

// sourcesUnchanged reports whether sources have the digests that they had, and when the last of their files changed.
func (v *View) sourcesUnchanged(sources []depgraph.Observation) (changed stamp.Time, same bool) {
	if len(sources) > 0 {
		v.markUnwatched() // a source may lie in another folder than the input that the daemon caches its digest under
	}
	for _, o := range sources {
		e, err := v.source(o.Input)
		if err != nil || e.digest != o.Digest {
			return 0, false
		}
		if o.Input.Kind == depgraph.File {
			changed = max(changed, e.changed)
		}
	}
	return changed, true
}

func (v *View) source(in depgraph.Input) (entry, error) {
	if in.Kind == depgraph.File {
		return v.file(in.Name)
	}
	return v.program(in.Name) // a commit is decoded by the program that is here now
}

// ReferencedFiles returns the other files that the regions of a file use, including those that could not be read.
func (v *View) ReferencedFiles(rel string) (files []depgraph.Input) {
	if !region.MayDrawOnFiles(rel) {
		return nil
	}
	var sources []depgraph.Observation
	if e, err := v.withPieces(rel, func(p *parsedFile) { sources = p.sources }); err != nil {
		if r, err := v.document(rel, e); err == nil {
			sources = r.sources()
		}
	}
	for _, o := range sources {
		files = append(files, o.Input)
	}
	return files
}
