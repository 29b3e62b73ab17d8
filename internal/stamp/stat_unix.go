//go:build unix

package stamp

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// umask can be read only by setting it, which is safe while no other goroutine makes files.
var umask = func() int {
	mask := unix.Umask(0)
	unix.Umask(mask)
	return mask
}()

// Umask returns the permission bits that new files do not get.
func Umask() uint16 { return uint16(umask) }

// Of stats path without following a link at its end. A path that does not exist is no error.
func Of(path string) (Stamp, error) { return stat(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW) }

// Follow is like Of, but follows links. A dangling or looping link is absent.
func Follow(path string) (Stamp, error) { return stat(unix.AT_FDCWD, path, 0) }

// Dir is an open folder. A stat by name within it saves the kernel from resolving the whole path.
type Dir struct{ fd int }

// OpenDir opens the folder at path.
func OpenDir(path string) (Dir, error) {
	fd, err := open(path, unix.O_DIRECTORY)
	return Dir{fd}, err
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
	s := Stamp{Changed: Time(st.Ctim.Nano()), Size: st.Size, Kind: Special, User: st.Uid, Group: st.Gid, Mode: uint16(st.Mode & 0o7777)}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		s.Kind, s.Executable, s.HardLinked = File, st.Mode&0o100 != 0, st.Nlink > 1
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

// Reader is a file opened for reading, without the set-up that package os spends on each.
type Reader struct{ fd int }

// Open opens the file at path. It does not block if a pipe has taken the file's place.
func Open(path string) (Reader, error) {
	fd, err := open(path, unix.O_NONBLOCK)
	return Reader{fd}, err
}

func (r Reader) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(r.fd, p)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

// Stamp stats the open file.
func (r Reader) Stamp() (Stamp, error) {
	var st unix.Stat_t
	err := unix.Fstat(r.fd, &st)
	return fromStat(&st), err
}

// Close releases the file.
func (r Reader) Close() { _ = unix.Close(r.fd) }

// IsLocked reports whether an error says that another process keeps all others from reading a file, which none can here.
func IsLocked(error) bool { return false }

func open(path string, flags int) (int, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|flags, 0)
		if err == nil {
			return fd, nil
		}
		if !errors.Is(err, unix.EINTR) {
			return -1, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}
