package workspace

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// makeLink makes a symbolic link. Most users of Windows may not, and get a junction for a folder and a copy of a file.
func makeLink(target, name string) error {
	if err := os.Symlink(target, name); !errors.Is(err, windows.ERROR_PRIVILEGE_NOT_HELD) {
		return err
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(name), target)
	}
	if info, err := os.Stat(target); err == nil && !info.IsDir() {
		return copyFile(target, name)
	}
	if err := os.Mkdir(name, 0o700); err != nil {
		return err
	}
	folder, err := os.OpenFile(name, os.O_WRONLY|windows.O_FILE_FLAG_BACKUP_SEMANTICS|windows.O_FILE_FLAG_OPEN_REPARSE_POINT, 0o700)
	if err != nil {
		return err
	}
	data := junctionTo(target)
	return errors.Join(windows.DeviceIoControl(windows.Handle(folder.Fd()), windows.FSCTL_SET_REPARSE_POINT, &data[0], uint32(len(data)), nil, 0, new(uint32), nil), folder.Close())
}

// junctionTo returns a REPARSE_DATA_BUFFER with the path that Windows follows, and an empty one for display. Each ends in a zero.
func junctionTo(target string) []byte {
	path := utf16.Encode([]rune(`\??\` + target))
	size := uint16(2 * len(path))
	data := binary.LittleEndian.AppendUint32(nil, windows.IO_REPARSE_TAG_MOUNT_POINT)
	// The length of what follows the next field, which is reserved; then the offset and length of each path.
	data, _ = binary.Append(data, binary.LittleEndian, []uint16{8 + size + 4, 0, 0, size, size + 2, 0})
	data, _ = binary.Append(data, binary.LittleEndian, append(path, 0, 0))
	return data
}
