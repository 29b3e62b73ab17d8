package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

var (
	errDamaged = errors.New("the store is damaged")
	errPanic   = fmt.Errorf("%w", errDamaged) // damage that made bbolt panic
	errBusy    = errors.New("another revalidate has held it for too long; is one stopped?")
)

const (
	// lockTimeout bounds the wait for the database, which others hold for milliseconds unless they are stopped.
	lockTimeout = 20 * time.Second
	// keepOpen is how long the database stays open for the reads that follow one. Writers wait meanwhile.
	keepOpen = 5 * time.Millisecond
)

// catchPanic turns what bbolt does on meeting damage, a panic or a memory fault, into errPanic.
func catchPanic(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%w: %v", errPanic, r)
		}
	}()
	return fn()
}

// openDatabase opens the file at path. Writes are not synced: they survive a
// killed process, and what a power cut leaves half written fails its checksum.
func openDatabase(path string, readOnly bool) (db *bolt.DB, err error) {
	info, err := os.Lstat(path)
	switch {
	case err == nil && (!info.Mode().IsRegular() || info.Size() == 0):
		return nil, errDamaged
	case err != nil && readOnly:
		return nil, err
	}
	err = catchPanic(func() (err error) {
		db, err = bolt.Open(path, 0o600, &bolt.Options{ReadOnly: readOnly, NoSync: true, NoGrowSync: true, NoStatistics: true, Timeout: lockTimeout})
		return err
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errBusy
	} else if _, system := errors.AsType[syscall.Errno](err); err != nil && !system {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return db, err
}

// lockDatabase takes the lock that guards the database. bbolt has its own,
// but polls it slowly, and it does not survive replacing the file.
func (s *Store) lockDatabase(shared bool) (unlock func(), err error) {
	path, flags := s.path(lockFile), os.O_CREATE|os.O_RDONLY
	if runtime.GOOS == "windows" { // there, a lock would keep even its holder from the checkpoint in that file
		path = s.path(windowsLockFile)
	}
	if s.isFallback {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			return nil, fs.ErrNotExist
		}
		flags = os.O_RDONLY
	} else if err := removeIrregular(path); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(path, flock.SetFlag(flags))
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

// withRepair runs try. If that meets damage, it repairs the database and runs try again. The caller holds s.mu.
func (s *Store) withRepair(try func() error) error {
	err := try()
	if errors.Is(err, errDamaged) && !s.isFallback {
		s.damaged.Store(true)
		if s.repair(); !s.unusable {
			return try()
		}
	}
	return err
}

// view runs fn in a read transaction, perhaps twice. It does nothing if nothing was ever saved.
func (s *Store) view(fn func(*bolt.Tx) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unusable {
		return
	}
	if err := s.withRepair(func() error { return s.read(fn) }); s.isFallback {
		s.unusable = err != nil
	} else if err != nil && !errors.Is(err, errDamaged) && !isMissing(err) {
		s.notice("cannot read the store in %s: %v", s.dir, err)
	}
}

// read runs fn in a read transaction, and leaves the database open for a moment. The caller holds s.mu.
func (s *Store) read(fn func(*bolt.Tx) error) error {
	if s.reading == nil {
		if err := s.startReading(); err != nil {
			s.stopReading()
			return err
		}
		time.AfterFunc(keepOpen, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.stopReading()
		})
	}
	return catchPanic(func() error { return s.reading.View(fn) })
}

func (s *Store) startReading() (err error) {
	if _, err := os.Lstat(s.path(databaseFile)); err != nil && s.readCheckpoint().transaction == 0 {
		return err
	}
	if s.unlock, err = s.lockDatabase(true); err != nil {
		return err
	}
	if err := s.verify(); err != nil {
		return err
	}
	if s.reading, err = openDatabase(s.path(databaseFile), true); err != nil {
		return err
	}
	return catchPanic(func() error { return s.reading.View(checkFormat) })
}

func (s *Store) stopReading() {
	if s.reading != nil {
		_ = s.reading.Close()
	}
	if s.unlock != nil {
		s.unlock()
	}
	s.reading, s.unlock = nil, nil
}

// exclusively runs fn while no other process uses the database. The caller holds s.mu.
func (s *Store) exclusively(fn func() error) error {
	s.stopReading()
	if err := s.prepare(); err != nil {
		return err
	}
	unlock, err := s.lockDatabase(false)
	if err != nil {
		return err
	}
	defer unlock()
	return fn()
}

// update runs fn in a write transaction, perhaps twice. It makes or repairs the database first if need be.
func (s *Store) update(fn func(*bolt.Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repair()
	return s.withRepair(func() error { return s.exclusively(func() error { return s.commit(fn) }) })
}

func (s *Store) commit(fn func(*bolt.Tx) error) error {
	_, err := os.Lstat(s.path(databaseFile))
	if isMissing(err) {
		err = s.rebuild(math.MaxInt64, nil)
	} else {
		err = s.verify()
	}
	if err != nil {
		return err
	}
	transaction, err := transact(s.path(databaseFile), func(tx *bolt.Tx) error {
		if err := checkFormat(tx); err != nil {
			return err
		}
		return cmp.Or(tx.ForEach(rewriteIfInline), fn(tx))
	})
	if err == nil {
		s.markIntact(transaction)
	}
	return err
}

// rewriteIfInline has bbolt write a small bucket anew from its records. It would
// otherwise copy the bucket by a stored length, which no scan can see or check.
func rewriteIfInline(_ []byte, b *bolt.Bucket) error {
	if b.Root() != 0 {
		return nil
	}
	return b.SetSequence(b.Sequence())
}

// transact opens the database at path for one write transaction, and returns the number of that.
func transact(path string, fn func(*bolt.Tx) error) (transaction uint64, err error) {
	var started *bolt.Tx
	db, err := openDatabase(path, false)
	if err == nil {
		err = catchPanic(func() error {
			return db.Update(func(tx *bolt.Tx) error {
				started, transaction = tx, uint64(tx.ID())
				return fn(tx)
			})
		})
	}
	// After a panic in opening or in rolling back, bbolt holds its locks for good. Close would hang, and nobody could read the file.
	if errors.Is(err, errPanic) && (started == nil || started.DB() != nil) {
		_ = os.Remove(path)
	} else if db != nil {
		_ = db.Close()
	}
	return transaction, err
}
