//go:build unix

package stamp

import (
	"encoding/binary"
	"errors"
	"io/fs"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// Of stats path without following a link at its end. A path that does not exist is no error.
func Of(path string) (Stamp, error) { return stat(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW) }

// Behind is like Of, but follows links. A dangling or looping link is absent.
func Behind(path string) (Stamp, error) { return stat(unix.AT_FDCWD, path, 0) }

// Dir is an open folder. Stating by name within it spares the kernel the walk to it.
type Dir struct{ fd int }

// OpenDir opens the folder at path.
func OpenDir(path string) (Dir, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err == nil {
			return Dir{fd}, nil
		}
		if !errors.Is(err, unix.EINTR) {
			return Dir{}, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// Of stats a name in the folder without following a link.
func (d Dir) Of(name string) (Stamp, error) { return stat(d.fd, name, unix.AT_SYMLINK_NOFOLLOW) }

// Close releases the folder.
func (d Dir) Close() { _ = unix.Close(d.fd) }

func stat(dir int, path string, flags int) (Stamp, error) {
	var st unix.Stat_t
	for {
		err := unix.Fstatat(dir, path, &st, flags)
		switch {
		case err == nil:
			return fromStat(&st), nil
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ELOOP), errors.Is(err, unix.ENAMETOOLONG):
			return Stamp{}, nil
		default:
			return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
		}
	}
}

func fromStat(st *unix.Stat_t) Stamp {
	s := Stamp{Changed: Time(st.Ctim.Nano()), Size: st.Size, Kind: Special}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		s.Kind, s.Executable = File, st.Mode&0o100 != 0
	case unix.S_IFDIR:
		s.Kind = Folder
	case unix.S_IFLNK:
		s.Kind = Link
	}
	var buf [40]byte
	binary.LittleEndian.PutUint64(buf[0:], st.Ino)
	binary.LittleEndian.PutUint64(buf[8:], uint64(st.Size))
	binary.LittleEndian.PutUint64(buf[16:], uint64(st.Mode))
	binary.LittleEndian.PutUint64(buf[24:], uint64(st.Mtim.Nano()))
	binary.LittleEndian.PutUint64(buf[32:], uint64(s.Changed))
	s.Sum = xxh3.Hash(buf[:]) | 1
	return s
}
