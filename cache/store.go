// Package cache keeps receipts, their logs and the file index in a folder.
//
// Several processes may use one store at once. Whatever goes wrong with it
// costs a rerun and never yields a receipt that was not written: every record
// carries a checksum, and trouble is reported through [Store.Notices] while
// the caller goes on as if the record were not there.
package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
)

// The files of a store.
const (
	databaseFile = "receipts.db"
	headFile     = "receipts.lock"
	indexPrefix  = "index"
	locksFolder  = "locks"
	daemonFolder = "daemon"
	notesFolder  = "notes"

	conversationsFolder = "conversations"
)

// Store is a folder of receipts. It is safe for concurrent use.
type Store struct {
	dir     string
	prepare func() error
	// lender, if set, is the store that has what this one lacks, and lent says that this is one.
	lender    *Store
	lent      bool
	damaged   atomic.Bool
	manifests sync.Map // depgraph.Digest to *depgraph.Manifest
	turns     sync.Map // lock name to chan struct{}

	mu      sync.Mutex // held while the database is in use
	reading *database  // kept open for a moment after a read
	release func()
	sound   uint64 // the mark of the database when it was last found so
	// beyondRepair says that the database is damaged and could not be rewritten.
	beyondRepair bool

	noticeMu sync.Mutex
	notices  []string
}

// Open returns the store in dir. Nothing is created until something is saved.
func Open(dir string) *Store {
	s := &Store{dir: dir}
	s.prepare = sync.OnceValue(s.create)
	return s
}

// Borrow has the store fall back on the receipts of the one in dir, which it never changes. Call it before all else.
func (s *Store) Borrow(dir string) {
	s.lender = &Store{dir: dir, lent: true, prepare: func() error { return fs.ErrPermission }}
}

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

// NotesDir returns a folder for what users write down, which the store never
// reads, shrinks or clears. If create is set, the folder is made.
func (s *Store) NotesDir(create bool) (dir string, err error) {
	if dir = s.path(notesFolder); !create {
		return dir, nil
	}
	if err := s.prepare(); err != nil {
		return dir, err
	}
	return dir, os.MkdirAll(dir, 0o700)
}

// Close repairs any damage that was met, and lets go of the database.
func (s *Store) Close() {
	if s.lender != nil {
		s.lender.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopReading(); !s.lent {
		s.repair()
	}
}

// Notices returns what the store could not read or save, each said once.
func (s *Store) Notices() []string {
	s.noticeMu.Lock()
	defer s.noticeMu.Unlock()
	return slices.Clone(s.notices)
}

func (s *Store) notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	s.noticeMu.Lock()
	defer s.noticeMu.Unlock()
	if !slices.Contains(s.notices, text) {
		s.notices = append(s.notices, text)
	}
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

// create makes the folder, private and ignored by git. A folder that holds
// other things is somebody's own, so its mode and ignore rules are left alone.
func (s *Store) create() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !ownFile(e.Name()) }) {
		return err
	}
	if info, err := os.Stat(s.dir); err == nil && info.Mode().Perm()&0o077 != 0 {
		_ = os.Chmod(s.dir, info.Mode().Perm()&0o700) // fails in a folder of another user, where each file's mode still guards it
	}
	const ignoreAll = "*\n"
	ignore := s.path(".gitignore")
	if data, _ := readRegular(ignore); string(data) == ignoreAll {
		return nil
	}
	if err := clearWay(ignore); err != nil {
		return err
	}
	return os.WriteFile(ignore, []byte(ignoreAll), 0o600)
}

func ownFile(name string) bool {
	return isIndex(name) || slices.Contains([]string{".gitignore", databaseFile, databaseFile + newSuffix, headFile, locksFolder, daemonFolder, notesFolder, conversationsFolder}, name)
}

// newSuffix marks a file that is being written, to be renamed into place.
const newSuffix = ".new"

// readRegular is os.ReadFile, but refuses a pipe instead of waiting on it.
func readRegular(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errDamaged
	}
	return os.ReadFile(path)
}

// clearWay removes whatever stands where a regular file of the store belongs.
func clearWay(path string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.RemoveAll(path)
	}
	return nil
}

// Clear removes every receipt, log and index.
func (s *Store) Clear() error {
	if _, err := os.Stat(s.dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exclusively(func() error {
		s.damaged.Store(false)
		s.beyondRepair = false
		s.manifests.Clear()
		s.writeHead(head{})
		return errors.Join(os.RemoveAll(s.path(databaseFile)), os.RemoveAll(s.path(databaseFile+newSuffix)), s.removeIndexes(0))
	})
}

// Size returns the bytes that the store takes on disk.
func (s *Store) Size() int64 {
	var size int64
	entries, _ := os.ReadDir(s.dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && ownFile(e.Name()) && info.Mode().IsRegular() {
			size += info.Size()
		}
	}
	return size
}
