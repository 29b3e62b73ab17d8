//go:build unix

package cache

import (
	"os"

	"golang.org/x/sys/unix"
)

// abandon closes a file that the library has lost track of. Its mapping would keep the lock alive.
func abandon(f *os.File) {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
	_ = f.Close()
}
