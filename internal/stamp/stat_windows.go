package stamp

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Of stats path without following a link at its end. A path that does not exist is no error.
func Of(path string) (Stamp, error) {
	return stat(path, windows.FILE_FLAG_OPEN_REPARSE_POINT, os.Lstat)
}

// Follow is like Of, but follows links.
func Follow(path string) (Stamp, error) { return stat(path, 0, os.Stat) }

// Umask returns nothing, since stamps have no permission bits here.
func Umask() uint16 { return 0 }

// Dir is a folder in which names are looked up.
type Dir struct{ path string }

// OpenDir opens the folder at path.
func OpenDir(path string) (Dir, error) { return Dir{path}, nil }

// Of stats a name in the folder without following a link.
func (d Dir) Of(name string) (Stamp, error) { return Of(d.path + `\` + name) }

// Close releases the folder.
func (Dir) Close() {}

// stat opens the path, since only a handle gives the change time. byName is for what cannot be opened, such as the page file.
func stat(path string, flags uint32, byName func(string) (fs.FileInfo, error)) (Stamp, error) {
	r, err := open(path, windows.FILE_READ_ATTRIBUTES, flags)
	if err == nil {
		defer r.Close()
		return r.Stamp()
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, windows.ERROR_INVALID_NAME) || errors.Is(err, windows.ERROR_CANT_RESOLVE_FILENAME) {
		return Stamp{}, nil
	}
	return fromInfo(byName(path))
}

// fromInfo leaves Sum zero, so every file is read on every run: Windows need not update a file's times until its writer closes it.
func fromInfo(info fs.FileInfo, err error) (Stamp, error) {
	if err != nil {
		return Stamp{}, err
	}
	return Stamp{Changed: Time(info.ModTime().UnixNano()), Size: info.Size(), Kind: KindOf(info.Mode())}, nil
}

// Reader is a file opened for reading.
type Reader struct{ f *os.File }

// Open opens the file at path. Unlike os.Open, it lets an editor rename or remove the file meanwhile.
func Open(path string) (Reader, error) { return open(path, windows.GENERIC_READ, 0) }

// IsLocked reports whether an error says that another process keeps all others from reading a file.
func IsLocked(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

func open(path string, access, flags uint32) (Reader, error) {
	name, err := windows.UTF16PtrFromString(path)
	var handle windows.Handle
	if err == nil {
		const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
		handle, err = windows.CreateFile(name, access, shareAll, nil, windows.OPEN_EXISTING, flags|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	}
	if err != nil {
		return Reader{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return Reader{os.NewFile(uintptr(handle), path)}, nil
}

func (r Reader) Read(p []byte) (int, error) { return r.f.Read(p) }

// Stamp stats the open file. It takes the change time where the file system has one, since copying a file keeps its modification time.
func (r Reader) Stamp() (Stamp, error) {
	st, err := fromInfo(r.f.Stat())
	var basic struct { // FILE_BASIC_INFO
		_, _, _, changed windows.Filetime
		_                uint64
	}
	failed := windows.GetFileInformationByHandleEx(windows.Handle(r.f.Fd()), windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if cmp.Or(err, failed) == nil && basic.changed != (windows.Filetime{}) {
		st.Changed = Time(basic.changed.Nanoseconds())
	}
	return st, err
}

// Close releases the file.
func (r Reader) Close() { _ = r.f.Close() }
