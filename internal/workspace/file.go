package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"revalidate/depgraph"
	"revalidate/internal/parallel"
	"revalidate/internal/stamp"
)

// settled reports whether any later edit is sure to alter the stamp. An edit
// within the same clock tick would not, and neither would the rest of a write
// that is still under way, since a write is stamped when it begins.
func settled(st stamp.Stamp) bool { return st.Sum != 0 && settlesAt(st) < stamp.Now() }

// settlesAt returns the time from which a stamp counts as settled.
func settlesAt(st stamp.Stamp) stamp.Time {
	const margin, perByte = 20 * time.Millisecond, 10 * time.Nanosecond
	if st.Kind == stamp.Folder {
		return st.Changed.Latest()
	}
	return st.Changed.Latest() + stamp.Time(margin+time.Duration(st.Size)*perByte)
}

// IndexNewFiles indexes the files that were too new for it when they were read, if that needs only a short
// wait. The no-op after a run then has nothing to read or to save.
func (w *Workspace) IndexNewFiles() {
	const maxWait = stamp.Time(30 * time.Millisecond)
	v, limit := w.View(), stamp.Now()+maxWait
	for rel, when := range w.tooNew.Range {
		if w.tooNew.Delete(rel); when.(stamp.Time) < limit {
			stamp.WaitPast(when.(stamp.Time) | 1) // an odd time is not taken for one that was rounded to whole seconds
			_, _ = v.file(rel.(string))           // the next run meets any error again
		}
	}
}

// file returns the current entry for a relative path.
func (v *View) file(rel string) (entry, error) {
	if rel == "" {
		return entry{digest: kindDigest(stamp.Folder), kind: stamp.Folder}, nil
	}
	if v.commit != nil {
		return v.commit.file(rel)
	}
	dir, name := Split(rel)
	l, err := v.list(dir)
	if err != nil {
		return entry{}, err
	}
	i, found := search(l.entries, name)
	if !found && runtime.GOOS == "linux" {
		return entry{}, nil
	}
	e := entry{name: name} // elsewhere, the name may be there in another case
	if found {
		l.mu.Lock()
		e = l.entries[i]
		l.mu.Unlock()
	}
	if !v.needsStat(l, &e) {
		return e, nil
	}
	e.epoch = v.epoch.Load()
	st, err := stamp.Of(v.Absolute(rel))
	if err == nil {
		err = v.refresh(&e, dir, st)
	}
	if err == nil && found {
		l.mu.Lock()
		v.put(l, i, e)
		l.mu.Unlock()
	}
	return e, err
}

// files returns the current entries at the given places in a listing.
func (v *View) files(l listing, places []int) ([]entry, error) {
	if v.commit != nil {
		return v.commit.files(l, places)
	}
	entries, current := make([]entry, len(places)), true
	l.mu.Lock()
	for n, i := range places {
		entries[n] = l.entries[i]
		current = current && !v.needsStat(l, &entries[n])
	}
	l.mu.Unlock()
	if current {
		return entries, nil
	}
	epoch := v.epoch.Load()
	dir, err := stamp.OpenDir(v.Absolute(l.path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	var failure firstError
	parallel.Each(len(entries), 32, func(n int) {
		if e := &entries[n]; v.needsStat(l, e) {
			st, err := dir.Of(e.name)
			if err == nil {
				err = v.refresh(e, l.path, st)
			}
			failure.set(err)
			e.epoch = epoch
		}
	})
	if failure.err != nil {
		return nil, failure.err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for n, i := range places {
		v.put(l, i, entries[n])
	}
	return entries, nil
}

// refresh brings e up to date, given its stamp on disk.
func (v *View) refresh(e *entry, dir string, st stamp.Stamp) error {
	if e.linked = st.HardLinked || st.Kind == stamp.Link; e.linked {
		v.markUnwatched()
	}
	if st.Kind == stamp.Link {
		return v.refreshLink(e, v.Absolute(Join(dir, e.name)), st)
	}
	e.permissions = v.unusualPermissions(st)
	if e.settled && e.sum == st.Sum {
		e.changed = st.Changed
		return nil
	}
	rel := Join(dir, e.name)
	if st.Kind == stamp.File && st.Sum != 0 && !settled(st) {
		v.tooNew.Store(rel, settlesAt(st))
	}
	return read(e, v.Absolute(rel), st)
}

// read digests what is at abs, which had the stamp st a moment ago. A folder is
// digested as a folder, whatever it holds, and a pipe or device is never opened.
func read(e *entry, abs string, st stamp.Stamp) error {
	if st.Kind != stamp.File {
		e.digest, e.sum, e.changed, e.settled = kindDigest(st.Kind), 0, 0, false
		return nil
	}
	digest, after, trusted, err := hashFile(abs, st)
	if stamp.IsLocked(err) { // as an editor's database is. No check can read it either, but one may have before it was locked.
		digest, after, trusted = depgraph.SumFields("locked", fmt.Sprint(st.Size, st.Changed)), st, false
	} else if err != nil {
		return err
	}
	// The stamp from after the read is the one to report: an edit during the read then shows in it.
	e.digest, e.sum, e.changed, e.settled = digest, after.Sum, after.Changed, trusted && after.Sum == st.Sum
	return nil
}

func (v *View) refreshLink(e *entry, abs string, link stamp.Stamp) error {
	behind, err := stamp.Follow(abs)
	if err != nil {
		return err
	}
	e.permissions = v.unusualPermissions(behind)
	mix := func(sum uint64) uint64 { return link.Sum*31 + sum }
	if behind.Kind == stamp.File && e.settled && e.sum == mix(behind.Sum) {
		e.changed = max(link.Changed, behind.Changed)
		return nil
	}
	target, err := os.Readlink(abs)
	if err == nil {
		err = read(e, abs, behind)
	}
	e.digest = linkDigest(target, e.digest)
	e.sum, e.changed, e.settled = mix(e.sum), max(e.changed, link.Changed), err == nil && e.settled && settled(link)
	return err
}

func linkDigest(target string, behind depgraph.Digest) depgraph.Digest {
	return depgraph.SumFields("link", target, string(behind[:]))
}

func kindDigest(kind stamp.Kind) depgraph.Digest {
	if kind == stamp.Absent {
		return depgraph.Digest{}
	}
	// No content hashes to this, so a folder cannot be taken for a file.
	return depgraph.Digest{15: byte(kind)}
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// hashFile digests a file's bytes and executable bit as a stream. It had the stamp st a moment ago.
// trusted says that any edit since then is sure to alter that stamp.
func hashFile(abs string, st stamp.Stamp) (digest depgraph.Digest, after stamp.Stamp, trusted bool, err error) {
	f, err := stamp.Open(abs)
	if errors.Is(err, fs.ErrNotExist) {
		return digest, after, false, nil
	}
	if err != nil {
		return digest, after, false, err
	}
	defer f.Close()
	buf := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buf)

	trusted = settled(st) && f.ExposeWrites()
	n, err := f.Read(buf[:])
	switch {
	case errors.Is(err, io.EOF), err == nil && int64(n) == st.Size && n < len(buf):
		digest = depgraph.Sum(buf[:n])
	case err == nil:
		h := xxh3.New()
		_, _ = h.Write(buf[:n])
		// A file that grows without end must not keep us reading. Its stamp will show that it changed.
		if _, err = io.CopyBuffer(h, io.LimitReader(f, st.Size+int64(len(buf))), buf[:]); err == nil {
			digest = h.Sum128().Bytes()
			break
		}
		fallthrough
	default:
		return digest, after, false, &fs.PathError{Op: "read", Path: abs, Err: err}
	}
	after, err = f.Stamp()
	return withMode(digest, after), after, trusted, err
}

func withMode(content depgraph.Digest, st stamp.Stamp) depgraph.Digest {
	if st.Executable {
		content[0] ^= 1
	}
	return content
}

// firstError keeps one error from work done in parallel.
type firstError struct {
	once sync.Once
	err  error
}

func (f *firstError) set(err error) {
	if err != nil {
		f.once.Do(func() { f.err = err })
	}
}

func pathExists(abs string) bool {
	st, err := stamp.Of(abs)
	return err == nil && st.Kind != stamp.Absent
}

// Exists reports whether a path leads to a file or a folder.
func (v *View) Exists(rel string) (bool, error) {
	e, err := v.file(rel)
	if err != nil || e.kind != stamp.Link {
		return !e.digest.Absent(), err
	}
	kind, err := v.followedKind(rel)
	return kind != stamp.Absent, err
}

// IsLink reports whether a path is a symbolic link.
func (v *View) IsLink(rel string) bool {
	e, _ := v.file(rel) // the error comes again when it is read
	return e.kind == stamp.Link
}

// followedKind returns the kind of what a path leads to, through all links.
func (v *View) followedKind(rel string) (stamp.Kind, error) {
	if v.commit != nil {
		d, err := v.commit.follow(rel)
		return d.kind, err
	}
	v.markUnwatched()
	st, err := stamp.Follow(v.Absolute(rel))
	return st.Kind, err
}

func (v *View) leadsToFolder(rel string) bool {
	kind, _ := v.followedKind(rel) // the error comes again when it is read
	return kind == stamp.Folder
}
