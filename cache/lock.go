package cache

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"
)

// Lock takes the lock of this name, which all users of the store share. If it has
// to wait, it calls waiting first. The system frees the lock
// of a process that dies. In a store that cannot be written, it orders only
// the holders in this process. The only error is that ctx ended.
func (s *Store) Lock(ctx context.Context, name string, waiting func()) (unlock func(), err error) {
	known, _ := s.locks.LoadOrStore(name, make(chan struct{}, 1))
	local := known.(chan struct{})
	select {
	case local <- struct{}{}:
	default:
		waiting()
		select {
		case local <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	lock := flock.New(s.lockPath(name))
	unlock = func() {
		_ = lock.Close()
		<-local
	}
	if got, err := lock.TryLock(); got || err != nil {
		return unlock, nil
	}
	waiting()
	if _, _ = lock.TryLockContext(ctx, 5*time.Millisecond); ctx.Err() != nil {
		unlock()
		return nil, context.Cause(ctx)
	}
	return unlock, nil
}

// LockShared takes a lock that many processes can hold at once. [Store.Lock] on its name waits for them all.
func (s *Store) LockShared(name string) (unlock func()) {
	lock := flock.New(s.lockPath(name))
	_ = lock.RLock() // in a store that cannot be written, nobody else has it either
	return func() { _ = lock.Close() }
}

// TryLock is like Lock, but reports false in place of waiting.
func (s *Store) TryLock(name string) (unlock func(), ok bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	unlock, err := s.Lock(ctx, name, cancel)
	return unlock, err == nil
}

// lockPath returns the path of a lock's file, and makes its folder. If that fails, so does locking it.
func (s *Store) lockPath(name string) string {
	folder := s.path(locksFolder)
	path := filepath.Join(folder, fmt.Sprintf("%016x", xxh3.HashString(name)))
	if info, err := os.Lstat(folder); (err != nil || !info.IsDir()) && s.prepare() == nil {
		if err == nil {
			_ = os.Remove(folder)
		}
		_ = os.Mkdir(folder, 0o700)
	}
	_ = removeIrregular(path)
	return path
}

// DaemonDir returns a folder for the daemon of the workspace at root. It is not created.
func (s *Store) DaemonDir(root string) string {
	return filepath.Join(s.dir, daemonFolder, fmt.Sprintf("%016x", xxh3.HashString(root)))
}
