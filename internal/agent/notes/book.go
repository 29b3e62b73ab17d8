package notes

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/cache"
	"revalidate/internal/workspace"
)

const (
	formatVersion = 1
	extension     = ".json"
	idBytes       = 4
	maxFileSize   = 1 << 20
)

// book is the notes of one workspace: a file for each, which appears whole and
// is never rewritten. So writers need no lock, and damage stays in its file.
//
// It lies in the workspace even if the store is elsewhere. A shared store is
// disposable, and knows a workspace only by a path that another may take over.
type book struct{ home *cache.Store }

func bookOf(ws *workspace.Workspace) book { return book{cache.Open(ws.Absolute(workspace.StoreName))} }

func (b book) dir() string {
	dir, _ := b.home.NotesDir(false) // only making it can fail
	return dir
}

func (b book) path(id string) string { return filepath.Join(b.dir(), id+extension) }

func isID(id string) bool { return len(id) == 2*idBytes && strings.Trim(id, "0123456789abcdef") == "" }

// add saves a note and gives it its id.
func (b book) add(n *note) error {
	data, err := json.MarshalIndent(n, "", "  ")
	if err != nil {
		return err
	}
	dir, err := b.home.NotesDir(true)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, "draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(append(data, '\n'))
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	for {
		var id [idBytes]byte
		_, _ = rand.Read(id[:]) // it never fails
		n.id = hex.EncodeToString(id[:])
		// A link, unlike a rename, never replaces another note.
		err := os.Link(draft.Name(), b.path(n.id))
		if err == nil {
			return nil
		}
		if _, err := os.Lstat(b.path(n.id)); err != nil { // the file system has no links
			return os.Rename(draft.Name(), b.path(n.id))
		}
	}
}

// ids lists the notes, readable or not.
func (b book) ids() ([]string, error) {
	entries, err := os.ReadDir(b.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name(), extension); ok && isID(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// read returns the notes, newest first, and a sentence for each that it could not read and has left as it is.
func (b book) read() (all []*note, unread []string) {
	ids, err := b.ids()
	if err != nil {
		unread = append(unread, fmt.Sprintf("the notes cannot be listed: %v", err))
	}
	for _, id := range ids {
		switch n, err := readNote(b.path(id)); {
		case errors.Is(err, fs.ErrNotExist): // removed meanwhile
		case err != nil:
			unread = append(unread, fmt.Sprintf("%s/%s/%s cannot be read: %v; mend it, or run: revalidate note --remove %s",
				workspace.StoreName, filepath.Base(b.dir()), id+extension, err, id))
		default:
			n.id, all = id, append(all, n)
		}
	}
	slices.SortFunc(all, func(a, b *note) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.id, b.id)) })
	return all, unread
}

func readNote(path string) (*note, error) {
	if info, err := os.Lstat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, errors.New("it is not a regular file of a note's size")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decode(data)
}

func decode(data []byte) (*note, error) {
	// The version comes first, since another one's fields may have other types.
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	if head.Version != formatVersion {
		return nil, fmt.Errorf("it has format %d, and this version of revalidate reads format %d", head.Version, formatVersion)
	}
	var n note
	if err := json.Unmarshal(data, &n); err != nil {
		return nil, err
	}
	if err := n.validate(); err != nil {
		what, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New(what)
	}
	if _, err := n.Time.UTC().MarshalJSON(); err != nil {
		return nil, errors.New("its time is out of range")
	}
	return &n, nil
}

func (b book) remove(id string) error { return os.RemoveAll(b.path(id)) }
