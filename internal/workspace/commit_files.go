package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/zeebo/xxh3"

	"revalidate/depgraph"
	"revalidate/internal/parallel"
	"revalidate/internal/region"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace/git"
)

func (c *Commit) file(rel string) (entry, error) {
	dir, name := Split(rel)
	l, err := c.list(dir)
	i, found := search(l.entries, name)
	if !found {
		return entry{}, err
	}
	entries, err := c.files(l, []int{i})
	if err != nil {
		return entry{}, err
	}
	return entries[0], nil
}

func (c *Commit) files(l listing, places []int) ([]entry, error) {
	f, _ := c.folder(l.path) // it has been listed
	entries := make([]entry, len(places))
	var failure firstError
	parallel.Each(len(places), 128, func(n int) {
		var err error
		entries[n] = l.entries[places[n]]
		entries[n].digest, err = c.digest(destination{kind: entries[n].kind, tree: f.tree, index: places[n]})
		failure.set(err)
	})
	return entries, failure.err
}

// digest returns what the disk would give for the entry at a destination.
func (c *Commit) digest(s destination) (depgraph.Digest, error) {
	switch {
	case s.outside != "":
		var e entry
		st, err := stamp.Follow(s.outside)
		if err == nil {
			err = read(&e, s.outside, st)
		}
		return e.digest, err
	case s.kind == stamp.File:
		content, err := c.blobDigest(s.tree, s.index)
		return withMode(content, stamp.Stamp{Executable: s.tree.entries[s.index].Mode == git.Executable && runtime.GOOS != "windows"}), err
	case s.kind != stamp.Link:
		return kindDigest(s.kind), nil
	}
	target, err := s.tree.target(s.index)
	if err == nil {
		s, err = c.locate(s.tree, s.tree.entries[s.index].Name, true)
	}
	if err != nil {
		return depgraph.Digest{}, err
	}
	behind, err := c.digest(s)
	return linkDigest(filepath.FromSlash(target), behind), err
}

// blobTopic is the topic under which the index keeps a tree's digests, by its folder and its id. Blobs never change, so these stay valid.
const blobTopic = "blobs"

// blobDigest digests a file's bytes as a checkout would write them. Most files are
// on disk as they were committed, and reading them there is far quicker than asking git.
func (c *Commit) blobDigest(t *tree, i int) (depgraph.Digest, error) {
	t.mu.Lock()
	if t.digests == nil {
		c.loadDigests(t)
	}
	digest := t.digests[i]
	t.mu.Unlock()
	if !digest.Absent() {
		return digest, nil
	}
	e := t.entries[i]
	abs := c.absolute(Join(t.path, e.Name))
	if digest, same := hashAsBlob(abs, e.ID); same {
		t.mu.Lock()
		t.digests[i] = digest
		t.mu.Unlock()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unsaved[t] = true
		return digest, nil
	}
	h := xxh3.New()
	var pointer strings.Builder
	if t.checksOutAs(e, abs, h) {
		return h.Sum128().Bytes(), nil
	}
	err := t.repo.Read(e.ID, func(size int64, content io.Reader) error {
		if size <= git.MaxPointer {
			content = io.TeeReader(content, &pointer)
		}
		_, err := io.Copy(h, content)
		return err
	})
	if f, _, openErr := openRegular(abs); openErr == nil {
		defer f.Close()
		if large := xxh3.New(); t.repo.IsLFSPointer(pointer.String(), Join(t.inner, e.Name), io.TeeReader(f, large)) {
			h = large
		}
	}
	return h.Sum128().Bytes(), err
}

// checksOutAs reports whether the file at abs is the entry with the line endings and the $Id$ of a checkout, and if so writes it to w.
func (t *tree) checksOutAs(e git.Entry, abs string, w io.Writer) bool {
	f, _, err := openRegular(abs)
	if err != nil {
		return false
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, region.MaxSize+1))
	if err != nil || len(data) > region.MaxSize {
		return false
	}
	path := Join(t.inner, e.Name)
	plain := t.repo.WithoutIdent(t.root().id, e.ID, path, data)
	if !e.ID.IsBlobOf(plain) && !t.repo.WritesWithCRLF(e.ID, path, plain) {
		return false
	}
	_, err = w.Write(data)
	return err == nil
}

func openRegular(abs string) (f stamp.Reader, size int64, err error) {
	st, _ := stamp.Of(abs)
	if st.Kind != stamp.File {
		return f, 0, os.ErrNotExist
	}
	f, err = stamp.Open(abs)
	return f, st.Size, err
}

// hashAsBlob digests the bytes of the file at abs, and reports whether they are the blob's.
func hashAsBlob(abs string, blob git.ID) (depgraph.Digest, bool) {
	f, size, err := openRegular(abs)
	if err != nil {
		return depgraph.Digest{}, false
	}
	defer f.Close()
	buf := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buf)
	if size < int64(len(buf)) {
		n, _ := io.ReadFull(f, buf[:size]) // what is cut short is not the blob
		return depgraph.Sum(buf[:n]), blob.IsBlobOf(buf[:n])
	}
	ours, gits := xxh3.New(), blob.BlobHash(size)
	_, _ = io.CopyBuffer(io.MultiWriter(ours, gits), io.LimitReader(f, size), buf[:])
	return ours.Sum128().Bytes(), git.ID(gits.Sum(nil)) == blob
}

func (c *Commit) loadDigests(t *tree) {
	t.digests = make([]depgraph.Digest, len(t.entries))
	rel, inside := c.Rel(t.path)
	record, _ := c.disk.index().lookup(blobTopic, rel, depgraph.SumFields(string(t.id)))
	for i := 0; inside && i < len(t.digests) && record != ""; i++ {
		record = record[copy(t.digests[i][:], record):]
	}
}

func (c *Commit) saveDigests(t *tree) {
	if rel, inside := c.Rel(t.path); inside {
		var record strings.Builder
		for _, d := range t.digests {
			record.Write(d[:])
		}
		c.disk.save(blobTopic, rel, depgraph.SumFields(string(t.id)), record.String())
	}
}

func (c *Commit) content(rel string, e entry) ([]byte, error) {
	// Only the disk has a file as a checkout converts it. Its bytes are used only if they have this digest.
	if data, err := c.disk.View().content(rel, e); err == nil {
		return data, nil
	}
	s, err := c.follow(rel)
	if err != nil {
		return nil, err
	}
	if s.kind != stamp.File || s.tree == nil {
		return nil, fmt.Errorf("%s is not a regular file at %.12s", rel, c.ID)
	}
	text, err := s.tree.repo.Text(s.tree.entries[s.index].ID, int64(sizeLimit(rel)))
	if err != nil {
		return nil, fmt.Errorf("%s at %.12s: %w", rel, c.ID, err)
	}
	return []byte(text), nil
}

// Records reports whether the commit holds an input. It does not hold a
// variable, git's own state, or a program outside the work tree.
func (c *Commit) Records(in depgraph.Input) bool {
	switch in.Kind {
	case depgraph.File, depgraph.Stat, depgraph.Region, depgraph.Glob, depgraph.Output, depgraph.Listing:
		return true
	case depgraph.Program:
		_, inside := c.fromTop(c.disk.View().programPath(in.Name))
		return inside && in.Qualifier == nil
	default:
		return false
	}
}

// read returns the entry for an input that is not in the workspace, but may be in its repository.
func (c *Commit) read(in depgraph.Input) (entry, error) {
	if !c.Records(in) {
		return entry{}, errors.New("no commit records it")
	}
	fromTop, _ := c.fromTop(c.disk.View().programPath(in.Name))
	s, err := c.locate(c.top, fromTop, true)
	if err != nil || s.kind != stamp.Folder || s.tree == nil {
		digest, digestErr := c.digest(s)
		return entry{digest: digest}, errors.Join(err, digestErr)
	}
	names := make([]string, len(s.tree.entries))
	for i, e := range s.tree.entries {
		names[i] = e.Name
	}
	return entry{digest: namesDigest(names)}, nil
}
