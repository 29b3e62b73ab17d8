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

// resolver is a document with what it took from outside its file. The document is of use only while that stays the same.
type resolver struct {
	view *View
	rel  string
	doc  *region.Document
	// spoiled says that it met a fault which may pass by itself.
	spoiled atomic.Bool

	mu    sync.Mutex
	drawn []depgraph.Observation
}

func (r *resolver) note(in depgraph.Input, digest depgraph.Digest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o := (depgraph.Observation{Input: in, Digest: digest}); !slices.Contains(r.drawn, o) {
		r.drawn = append(r.drawn, o)
	}
}

func (r *resolver) sources() []depgraph.Observation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.drawn)
}

func (r *resolver) File(relative string) ([]byte, error) {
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
		r.spoiled.Store(true)
	}
	return data, err
}

// stillAre reports whether sources have the digests that they had, and when the last of their files changed.
func (v *View) stillAre(sources []depgraph.Observation) (changed stamp.Time, same bool) {
	if len(sources) > 0 && v.unwatched != nil {
		v.unwatched.Store(true) // a source may lie in another folder than the input that the daemon files its answer under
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

// DrawsOn returns the other files from which the regions of a file take something, or at which that went wrong.
func (v *View) DrawsOn(rel string) (files []depgraph.Input) {
	if !region.MayDrawOnFiles(rel) {
		return nil
	}
	var sources []depgraph.Observation
	if e, err := v.tile(rel, func(p *parsedFile) { sources = p.sources }); err != nil {
		if r, err := v.document(rel, e); err == nil {
			sources = r.sources()
		}
	}
	for _, o := range sources {
		files = append(files, o.Input)
	}
	return files
}

// Exists reports whether a path leads to a file or a folder.
func (v *View) Exists(rel string) (bool, error) {
	e, err := v.file(rel)
	if err != nil || e.kind != stamp.Link {
		return !e.digest.Absent(), err
	}
	if v.commit != nil {
		s, err := v.commit.behind(rel)
		return s.kind != stamp.Absent, err
	}
	st, err := stamp.Behind(v.Absolute(rel))
	return st.Kind != stamp.Absent, err
}
