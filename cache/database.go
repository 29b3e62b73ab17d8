package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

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
	allBuckets     = [][]byte{attemptsBucket, blobsBucket, metaBucket, receiptsBucket} // sorted
)

var (
	errDamaged = errors.New("the store is damaged")
	errFormat  = errors.New("use the revalidate that wrote it, or run `revalidate cache clear`")
	errBusy    = errors.New("another revalidate has held it for too long; is one stopped?")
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

// database is an open database with its file.
type database struct {
	*bolt.DB
	file *os.File
}

// openDatabase opens the file at path. Writes are not synced: they survive a
// killed process, and what a power cut tears fails its checksum.
func openDatabase(path string, readOnly bool) (*database, error) {
	info, err := os.Lstat(path)
	switch {
	case err == nil && (!info.Mode().IsRegular() || info.Size() == 0):
		return nil, errDamaged
	case err != nil && readOnly:
		return nil, err
	}
	db := &database{}
	err = guard(func() (err error) {
		db.DB, err = bolt.Open(path, 0o600, &bolt.Options{
			ReadOnly: readOnly, NoSync: true, NoGrowSync: true, NoStatistics: true, Timeout: patience,
			OpenFile: func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
				db.file, err = os.OpenFile(name, flag, mode)
				return db.file, err
			},
		})
		return err
	})
	switch _, system := errors.AsType[syscall.Errno](err); {
	case err == nil:
		return db, nil
	case errors.Is(err, errDamaged):
		abandon(db.file)
	case errors.Is(err, bolterrors.ErrTimeout):
		err = errBusy
	case !system:
		err = fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil, err
}

// close gives up if a panic inside a transaction has left db locked, as Close would then hang.
func (db *database) close() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = guard(db.Close)
	}()
	select {
	case <-closed:
	case <-time.After(time.Second):
		abandon(db.file)
	}
}

// acquire takes the lock that guards the database. The library has its own,
// but polls it slowly, and it does not survive replacing the file.
func (s *Store) acquire(shared bool) (release func(), err error) {
	flags := os.O_CREATE | os.O_RDONLY
	if info, err := os.Lstat(s.path(headFile)); s.lent && (err != nil || !info.Mode().IsRegular()) {
		return nil, fs.ErrNotExist
	} else if s.lent {
		flags = os.O_RDONLY
	} else if err := clearWay(s.path(headFile)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(s.path(headFile), flock.SetFlag(flags))
	try := lock.TryLockContext
	if shared {
		try = lock.TryRLockContext
	}
	if _, err := try(ctx, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, errBusy
	} else if err != nil && !shared { // a store that we cannot write to has no writer to wait for
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// view runs fn in a read transaction. It does nothing if nothing was ever saved.
// After meeting damage it repairs the database, and runs fn again on what is left.
func (s *Store) view(fn func(*bolt.Tx) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.beyondRepair {
		return
	}
	err := s.read(fn)
	if s.lent {
		s.beyondRepair = err != nil
		return
	}
	if errors.Is(err, errDamaged) {
		s.damaged.Store(true)
		if s.repair(); !s.beyondRepair {
			err = s.read(fn)
		}
	}
	if err != nil && !errors.Is(err, errDamaged) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		s.notice("cannot read the store in %s: %v", s.dir, err)
	}
}

func (s *Store) read(fn func(*bolt.Tx) error) error {
	if s.reading == nil {
		if _, err := os.Lstat(s.path(databaseFile)); err != nil && s.readHead().transaction == 0 {
			return err
		}
		release, err := s.acquire(true)
		if err != nil {
			return err
		}
		if err = s.examine(); err == nil {
			s.reading, err = openDatabase(s.path(databaseFile), true)
		}
		if err != nil {
			release()
			return err
		}
		s.release = release
		if err := guard(func() error { return s.reading.View(checkVersion) }); err != nil {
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
		s.reading.close()
		s.release()
		s.reading = nil
	}
}

// checkVersion fails for a database of another format.
func checkVersion(tx *bolt.Tx) error {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return errDamaged
	}
	format, ok := unseal(formatKey, meta.Get(formatKey))
	if !ok {
		return errDamaged
	}
	return checkFormat(string(format))
}

func checkFormat(format string) error {
	if format != Format {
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
		err = s.exclusively(func() error { return s.commit(fn) })
		if !errors.Is(err, errDamaged) {
			break
		}
		s.damaged.Store(true)
	}
	return err
}

func (s *Store) commit(fn func(*bolt.Tx) error) error {
	if err := s.examine(); err != nil {
		return err
	}
	// Made aside and renamed, so that neither a full disk nor a kill leaves half a database.
	if _, err := os.Lstat(s.path(databaseFile)); errors.Is(err, fs.ErrNotExist) {
		if err := s.replace(func(next string) (uint64, error) { return writeDatabase(next, nil) }); err != nil {
			return err
		}
	}
	db, err := openDatabase(s.path(databaseFile), false)
	if err != nil {
		return err
	}
	defer db.close()
	var id int
	err = guard(func() error {
		return db.Update(func(tx *bolt.Tx) error {
			if err := checkVersion(tx); err != nil {
				return err
			}
			id = tx.ID()
			return fn(tx)
		})
	})
	if err == nil {
		s.vouch(uint64(id))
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
