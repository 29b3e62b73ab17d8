package cache

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
)

// Format is the version of the stored records, with the hash behind their digests.
const Format = "1 " + depgraph.Algorithm

// The buckets of the database.
var (
	metaBucket     = []byte("meta")     // "format" to Format
	receiptsBucket = []byte("receipts") // check, NUL, unit to its receipts, newest first
	blobsBucket    = []byte("blobs")    // a kind and a digest to a manifest or a log
	attemptsBucket = []byte("attempts") // check, NUL, unit to its last run that gave no verdict
	formatKey      = []byte("format")
	allBuckets     = [][]byte{metaBucket, receiptsBucket, blobsBucket, attemptsBucket}
)

var (
	errDamaged = errors.New("the store is damaged")
	errFormat  = errors.New("use the revalidate that wrote it, or run `revalidate cache clear`")
)

const (
	// patience bounds the wait for the database, which others hold for milliseconds unless they are stopped.
	patience = 20 * time.Second
	// linger keeps the database open for the reads that follow one, without holding up writers.
	linger = 5 * time.Millisecond
)

// guard turns what the database library does on meeting damage, a panic or a memory fault, into an error.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%w: %v", errDamaged, r)
		}
	}()
	return fn()
}

// openDatabase opens the file at path. Writes are not synced: they survive a
// killed process, and what a power cut tears fails its checksum.
func openDatabase(path string, readOnly bool) (db *bolt.DB, err error) {
	info, err := os.Lstat(path)
	switch {
	case err == nil && (!info.Mode().IsRegular() || info.Size() == 0):
		return nil, errDamaged
	case err != nil && readOnly:
		return nil, err
	}
	err = guard(func() (err error) {
		db, err = bolt.Open(path, 0o600, &bolt.Options{ReadOnly: readOnly, NoSync: true, NoGrowSync: true, NoStatistics: true, Timeout: patience})
		return err
	})
	if _, system := errors.AsType[syscall.Errno](err); err != nil && !system && !errors.Is(err, errDamaged) {
		err = fmt.Errorf("%w: %w", errDamaged, err)
	}
	return db, err
}

// closeDatabase closes db unless a panic inside a transaction has left it locked, as Close would then hang.
func closeDatabase(db *bolt.DB) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = guard(db.Close)
	}()
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
}

// acquire takes the lock that guards the database. The library has its own,
// but polls it slowly, and it does not survive replacing the file.
func (s *Store) acquire(shared bool) (release func(), err error) {
	if err := clearWay(s.path(headFile)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(s.path(headFile))
	try := lock.TryLockContext
	if shared {
		try = lock.TryRLockContext
	}
	if _, err := try(ctx, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("another revalidate has held it for too long; is one stopped?")
	} else if err != nil && !shared { // a store that we cannot write to has no writer to wait for
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// view runs fn in a read transaction. It does nothing if nothing was ever saved.
func (s *Store) view(fn func(*bolt.Tx) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.read(fn)
	if errors.Is(err, errDamaged) {
		s.stopReading()
		s.damaged.Store(true)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		s.notice("cannot read the store in %s: %v", s.dir, err)
	}
}

func (s *Store) read(fn func(*bolt.Tx) error) error {
	if s.reading == nil {
		if _, err := os.Lstat(s.path(databaseFile)); err != nil && s.readHead() == 0 {
			return err
		}
		release, err := s.acquire(true)
		if err != nil {
			return err
		}
		db, err := openDatabase(s.path(databaseFile), true)
		if err != nil {
			if errors.Is(err, fs.ErrNotExist) && s.readHead() > 0 {
				err = errDamaged
			}
			release()
			return err
		}
		s.reading, s.release = db, release
		if err := guard(func() error { return db.View(s.checkVersion) }); err != nil {
			s.stopReading()
			return err
		}
		time.AfterFunc(linger, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.stopReading()
		})
	}
	return guard(func() error { return s.reading.View(fn) })
}

func (s *Store) stopReading() {
	if s.reading != nil {
		closeDatabase(s.reading)
		s.release()
		s.reading = nil
	}
}

// checkVersion fails for a database of another format, and notes one that has lost its latest writes.
func (s *Store) checkVersion(tx *bolt.Tx) error {
	if !tx.Writable() && uint64(tx.ID()) < s.readHead() {
		s.damaged.Store(true)
	}
	if first, _ := tx.Cursor().First(); first == nil {
		return fs.ErrNotExist // created, and killed before its first commit
	}
	for _, name := range allBuckets {
		if tx.Bucket(name) == nil {
			return errDamaged
		}
	}
	format, ok := unseal(formatKey, tx.Bucket(metaBucket).Get(formatKey))
	if !ok {
		return errDamaged
	}
	if string(format) != Format {
		return fmt.Errorf("it has format %q, and this version knows %q; %w", format, Format, errFormat)
	}
	return nil
}

// exclusively runs fn while no other process uses the database. The caller holds s.mu.
func (s *Store) exclusively(fn func() error) error {
	s.stopReading()
	if err := s.prepare(); err != nil {
		return err
	}
	release, err := s.acquire(false)
	if err != nil {
		return err
	}
	defer release()
	return fn()
}

// update runs fn in a write transaction, repairing the database first if need be.
func (s *Store) update(fn func(*bolt.Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for range 2 {
		s.repair()
		err = s.exclusively(func() error {
			db, err := openDatabase(s.path(databaseFile), false)
			if err != nil {
				return err
			}
			defer closeDatabase(db)
			return s.commit(db, fn)
		})
		if !errors.Is(err, errDamaged) {
			break
		}
		s.damaged.Store(true)
	}
	return err
}

func (s *Store) commit(db *bolt.DB, fn func(*bolt.Tx) error) error {
	var id int
	err := guard(func() error {
		return db.Update(func(tx *bolt.Tx) error {
			err := s.checkVersion(tx)
			if id = tx.ID(); errors.Is(err, fs.ErrNotExist) {
				err = initialize(tx)
			}
			if err != nil {
				return err
			}
			return fn(tx)
		})
	})
	if err == nil {
		s.writeHead(uint64(id))
	}
	return err
}

func initialize(tx *bolt.Tx) error {
	for _, name := range allBuckets {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return put(tx.Bucket(metaBucket), formatKey, []byte(Format))
}

// The head is the number of the last transaction, kept in the lock file. When
// its newest root page is damaged, the library falls back to the one before
// without a word, and only the head shows that something was lost.

func (s *Store) readHead() uint64 {
	data, _ := readRegular(s.path(headFile))
	if head, ok := unseal(nil, data); ok && len(head) == 8 {
		return binary.LittleEndian.Uint64(head)
	}
	return 0
}

func (s *Store) writeHead(id uint64) {
	if f, err := os.OpenFile(s.path(headFile), os.O_WRONLY, 0); err == nil {
		_, _ = f.Write(seal(nil, binary.LittleEndian.AppendUint64(nil, id))) // without a head, a loss merely goes unannounced
		_ = f.Close()
	}
}
