// Package cache keeps receipts, their logs, memos and the file index in a folder, called the store.
//
// It touches the files in that folder, reads those of a fallback store, and uses the clock
// for timeouts and to expire conversations. To check a database that may be damaged, it
// starts this program as a child process. It reads no variable and uses no network.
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
	"time"

	bolt "go.etcd.io/bbolt"

	"revalidate/internal/stamp"
)

// The files of a store.
const (
	databaseFile    = "receipts.db"
	lockFile        = "receipts.lock"
	windowsLockFile = "windows.lock"
	saltFile        = "salt"
	indexPrefix     = "index"
	locksFolder     = "locks"
	daemonFolder    = "daemon"
	notesFolder     = "notes"

	conversationsFolder = "conversations"
)

// Store is a folder of receipts. It is safe for concurrent use.
type Store struct {
	dir     string
	prepare func() error // makes the folder, once
	// fallback, if set, is read for what this store lacks. A store that isFallback is never changed.
	fallback   *Store
	isFallback bool
	damaged    atomic.Bool // set when damage was met, until it is repaired
	manifests  sync.Map    // depgraph.Digest to *depgraph.Manifest
	// unsavedFiles are where failures are noted that could not be saved, and unsaved reads them once.
	unsavedFiles []string
	unsaved      func() map[string]time.Time
	locks        sync.Map // a lock's name to a chan struct{}, which is full while this process holds it

	mu       sync.Mutex  // held while the database is in use
	reading  *bolt.DB    // kept open for a moment after a read
	unlock   func()      // releases the lock that goes with reading
	intact   stamp.Stamp // of the database when it was last known to have no damage
	unusable bool        // the database is damaged and could not be rewritten

	noticeMu sync.Mutex
	notices  []string
}

// Open returns the store in dir. Nothing is created until something is saved.
func Open(dir string) *Store {
	s := &Store{dir: dir}
	s.prepare, s.unsaved = sync.OnceValue(s.create), sync.OnceValue(s.readUnsaved)
	return s
}

// SetFallback makes the store in dir this one's fallback: it is read for the receipts
// and memos that this one lacks, and never changed. Call it before any other method.
func (s *Store) SetFallback(dir string) {
	s.fallback = Open(dir)
	s.fallback.isFallback = true
}

// Create makes the store's folder, and reports whether that was missing.
func (s *Store) Create() bool {
	_, err := os.Lstat(s.dir)
	return err != nil && s.prepare() == nil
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

// Close repairs any damage that was met, and closes the database.
func (s *Store) Close() {
	if s.fallback != nil {
		s.fallback.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopReading()
	s.repair()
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
// other things belongs to the user, so its mode and ignore rules are left alone.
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
	if err := removeIrregular(ignore); err != nil {
		return err
	}
	if data, _ := os.ReadFile(ignore); string(data) == ignoreAll {
		return nil
	}
	return os.WriteFile(ignore, []byte(ignoreAll), 0o600)
}

func ownFile(name string) bool {
	return isIndex(name) || slices.Contains([]string{".gitignore", databaseFile, databaseFile + newSuffix, lockFile, windowsLockFile, saltFile, locksFolder, daemonFolder, notesFolder, conversationsFolder}, name)
}

// Clear removes every receipt, log, memo and index.
func (s *Store) Clear() error {
	if _, err := os.Stat(s.dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exclusively(func() error {
		s.damaged.Store(false)
		s.unusable = false
		s.manifests.Clear()
		s.writeCheckpoint(checkpoint{})
		return errors.Join(os.RemoveAll(s.path(databaseFile)), os.RemoveAll(s.path(databaseFile+newSuffix)), s.removeIndexes(0))
	})
}

// Size returns the bytes that the store takes on disk.
func (s *Store) Size() (size int64) {
	for _, info := range filesNewestFirst(s.dir) {
		if ownFile(info.Name()) && info.Mode().IsRegular() {
			size += info.Size()
		}
	}
	return size
}
