// Package stamp reads the file metadata that tells whether a file may have changed, and the clock
// that the file system takes its times from. It stats and reads files, takes brief leases on them, has their
// dirty pages written back, reads that clock and sleeps. It changes no file.
package stamp

import (
	"io/fs"
	"time"
)

// Kind is the type of a directory entry.
type Kind uint8

// The kinds of entry. Special covers pipes, sockets and devices, which are never opened.
const (
	Absent Kind = iota
	File
	Folder
	Link
	Special
)

// KindOf returns the kind of entry that has the given mode.
func KindOf(mode fs.FileMode) Kind {
	switch {
	case mode.IsRegular(), mode.Type() == fs.ModeIrregular: // the latter on Windows, for a file that OneDrive or the like provides
		return File
	case mode.IsDir():
		return Folder
	case mode&fs.ModeSymlink != 0:
		return Link
	}
	return Special
}

// Stamp is what a stat call says about a path.
type Stamp struct {
	// Sum mixes inode, size, mode, modification time and change time. Users
	// cannot set the change time, so an edit with its time put back alters Sum.
	// It is zero for an absent path, and on Windows.
	Sum     uint64
	Changed Time
	Size    int64
	// User and Group own it, and Mode has its permission bits.
	User, Group uint32
	Mode        uint16
	Kind        Kind
	Executable  bool
	// HardLinked says that a file has other names, by hard links.
	HardLinked bool
}

// Time is a moment on the file system's clock, in nanoseconds since 1970.
type Time int64

// Latest returns the last moment at which a change stamped t may have
// happened. File systems that keep whole seconds round down by up to two.
func (t Time) Latest() Time {
	if t != 0 && t%Time(time.Second) == 0 {
		return t + Time(2*time.Second)
	}
	return t
}

// longestWait bounds WaitPast. A time further ahead comes from another machine's
// clock, and waiting would not help.
const longestWait = 3 * time.Second

// WaitPast waits until a new change would be stamped later than t, and returns the time then.
func WaitPast(t Time) Time {
	t = t.Latest()
	for {
		now := Now()
		ahead := time.Duration(t - now)
		if ahead < 0 || ahead > longestWait {
			return now
		}
		time.Sleep(max(ahead/4, 200*time.Microsecond))
	}
}
