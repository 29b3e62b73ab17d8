// Package notes keeps what the author of unfinished work wrote down, and says whether receipts back it.
//
// It reads and writes the notes folder of the workspace, and reads files and receipts through the
// engine. It runs no check, and takes the time from the engine's request.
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
	"time"
	"unicode/utf8"

	"revalidate/cache"
	"revalidate/internal/report"
	"revalidate/internal/workspace"
)

// Kind says what a note is for.
type Kind string

// The kinds of note.
const (
	Next          Kind = "next"
	Failure       Kind = "failure"
	Uncertainty   Kind = "uncertainty"
	Rollback      Kind = "rollback"
	Understanding Kind = "understanding"
	Done          Kind = "done"
	Evidence      Kind = "evidence"
)

// Kinds lists the kinds, with the one that a reader needs most first.
func Kinds() []Kind {
	return []Kind{Next, Failure, Uncertainty, Rollback, Understanding, Done, Evidence}
}

// KindNames returns the kinds as a list for a message.
func KindNames() string {
	return strings.Join(report.Map(Kinds(), func(kind Kind) string { return string(kind) }), ", ")
}

// note is the content of one file.
type note struct {
	Version  int       `json:"version"`
	Time     time.Time `json:"time"`
	Kind     Kind      `json:"kind"`
	Text     string    `json:"text"`
	Receipts []string  `json:"receipts,omitempty"`
	About    []subject `json:"about,omitempty"`

	id string // the file's name, less its extension
}

// subject is an address with the digest that it had when the note was written.
type subject struct {
	Address string `json:"address"`
	Digest  string `json:"digest"`
}

const (
	maxText       = 16 << 10
	maxReferences = 32
)

// validate refuses what no note may hold, whether it is being written or read.
func (n *note) validate() error {
	switch {
	case n.Kind == "":
		return errors.New("a note needs a kind\nchoose one of: " + KindNames())
	case !slices.Contains(Kinds(), n.Kind):
		return fmt.Errorf("%q is not a kind of note\nchoose one of: %s", n.Kind, KindNames())
	case strings.TrimSpace(n.Text) == "":
		return errors.New("the note has no text")
	case len(n.Text) > maxText:
		return fmt.Errorf("the note has %d bytes, and the limit is %d\nsplit it, or put the text in a file and make the note about that", len(n.Text), maxText)
	case !utf8.ValidString(n.Text):
		return errors.New("the note's text is not UTF-8\nconvert it, for example with iconv")
	case len(n.Receipts) > maxReferences || len(n.About) > maxReferences:
		return fmt.Errorf("a note can name %d receipts and %[1]d addresses\nsplit it, or name a folder or a glob", maxReferences)
	}
	return nil
}

const (
	formatVersion = 1
	extension     = ".json"
	idBytes       = 4
	maxFileSize   = 1 << 20
)

// folder holds the notes of one workspace, one file for each. A file is created atomically
// and never rewritten, so writers need no lock, and a damaged file affects no other note.
//
// It lies in the workspace even if the store is elsewhere. A shared store may be
// deleted, and identifies a workspace only by its path, which another workspace may have later.
type folder struct{ store *cache.Store }

func folderOf(ws *workspace.Workspace) folder {
	return folder{cache.Open(ws.Absolute(workspace.StoreName))}
}

func (f folder) dir() string {
	dir, _ := f.store.NotesDir(false) // it can fail only if asked to create the folder
	return dir
}

func (f folder) path(id string) string { return filepath.Join(f.dir(), id+extension) }

func isID(id string) bool { return len(id) == 2*idBytes && strings.Trim(id, "0123456789abcdef") == "" }

// add saves a note and gives it its id.
func (f folder) add(n *note) error {
	data, err := json.MarshalIndent(n, "", "  ")
	if err != nil {
		return err
	}
	dir, err := f.store.NotesDir(true)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, "draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.Write(append(data, '\n'))
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	for {
		var id [idBytes]byte
		_, _ = rand.Read(id[:]) // it never fails
		n.id = hex.EncodeToString(id[:])
		// A link, unlike a rename, never replaces another note.
		err := os.Link(temp.Name(), f.path(n.id))
		if err == nil {
			return nil
		}
		if _, err := os.Lstat(f.path(n.id)); err != nil { // the file system has no links
			return os.Rename(temp.Name(), f.path(n.id))
		}
	}
}

// ids lists the notes, readable or not.
func (f folder) ids() ([]string, error) {
	entries, err := os.ReadDir(f.dir())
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

// read returns the notes, newest first, and a message for each file that it could not read.
func (f folder) read() (all []*note, unread []string) {
	ids, err := f.ids()
	if err != nil {
		unread = append(unread, fmt.Sprintf("the notes cannot be listed: %v", err))
	}
	for _, id := range ids {
		switch n, err := readNote(f.path(id)); {
		case errors.Is(err, fs.ErrNotExist): // another process has removed it
		case err != nil:
			unread = append(unread, fmt.Sprintf("%s/%s/%s cannot be read: %v; mend it, or run: revalidate note --remove %s",
				workspace.StoreName, filepath.Base(f.dir()), id+extension, err, id))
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

func (f folder) remove(id string) error { return os.RemoveAll(f.path(id)) }
