package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/stamp"
)

// ErrMoving says that a file changed between two steps of reading it.
var ErrMoving = errors.New("changed while it was being read")

// Document returns a file, parsed on demand.
func (v *View) Document(rel string) (*region.Document, error) {
	e, err := v.file(rel)
	if err != nil {
		return nil, err
	}
	return v.document(rel, e)
}

func (v *View) document(rel string, e entry) (*region.Document, error) {
	if doc := v.recent.get(rel, e.digest); doc != nil {
		return doc, nil
	}
	data, err := v.content(rel, e)
	if err != nil {
		return nil, err
	}
	doc := region.Open(rel, data)
	v.recent.put(rel, e.digest, doc)
	return doc, nil
}

// Content returns the bytes of a file, which are those that its digest in this view stands for.
func (v *View) Content(rel string) ([]byte, error) {
	e, err := v.file(rel)
	if err != nil {
		return nil, err
	}
	return v.content(rel, e)
}

func (v *View) content(rel string, e entry) ([]byte, error) {
	if v.commit != nil {
		return v.commit.content(rel, e)
	}
	abs := v.Absolute(rel)
	st, err := stamp.Behind(abs)
	switch {
	case err != nil:
		return nil, err
	case st.Kind == stamp.Absent && !e.digest.Absent() && e.kind != stamp.Link:
		return nil, fmt.Errorf("%s %w", rel, ErrMoving)
	case st.Kind != stamp.File:
		return nil, fmt.Errorf("%s is not a regular file, so it has no regions", rel)
	case st.Size > region.MaxSize:
		return nil, fmt.Errorf("%s is over %d MiB, too large to look into; name the whole file instead", rel, region.MaxSize>>20)
	}
	f, err := stamp.Open(abs)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, st.Size)
	if _, err := io.ReadFull(f, data); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read %s: %w", rel, err)
	}
	digest := withMode(depgraph.Sum(data), st)
	if target, err := os.Readlink(abs); err == nil {
		digest = linkDigest(target, digest)
	}
	if digest != e.digest {
		return nil, fmt.Errorf("%s %w", rel, ErrMoving)
	}
	return data, nil
}

// FileError is a fault at a line of a file.
type FileError struct {
	File    string
	Line    int
	Message string
}

func (e *FileError) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// InFile ties an error of package region to the file that it is about.
func InFile(rel string, err error) error {
	if syntax, ok := errors.AsType[*region.SyntaxError](err); ok {
		return &FileError{rel, syntax.Line, syntax.Message}
	}
	return &FileError{File: rel, Message: err.Error()}
}

// recentDocuments keeps the last few parsed files, so that asking for one region after another parses once.
type recentDocuments struct {
	mu    sync.Mutex
	next  int
	slots [8]struct {
		rel    string
		digest depgraph.Digest
		doc    *region.Document
	}
}

func (r *recentDocuments) get(rel string, digest depgraph.Digest) *region.Document {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.slots {
		if s.rel == rel && s.digest == digest {
			return s.doc
		}
	}
	return nil
}

func (r *recentDocuments) put(rel string, digest depgraph.Digest, doc *region.Document) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.slots[r.next%len(r.slots)]
	s.rel, s.digest, s.doc = rel, digest, doc
	r.next++
}
