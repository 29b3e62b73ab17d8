package cache

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/zeebo/xxh3"
)

// newSuffix marks a file that is being written, to be renamed into place.
const newSuffix = ".new"

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// readFile returns the payload of a file that begins with its checksum. It refuses a pipe instead of waiting on it.
func readFile(path string, key []byte) (string, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", errDamaged
	}
	var sum uint64
	var payload strings.Builder // converting bytes to a string would take twice the memory
	payload.Grow(int(info.Size()))
	h, sumErr := xxh3.New(), binary.Read(f, binary.LittleEndian, &sum)
	if _, err := io.CopyN(io.MultiWriter(&payload, h), f, info.Size()-checksumSize); sumErr != nil || err != nil || sum != checksum(key, h.Sum64()) {
		return "", errDamaged
	}
	return payload.String(), nil
}

// removeIrregular removes whatever else stands where a regular file belongs.
func removeIrregular(path string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.RemoveAll(path)
	}
	return nil
}

// replaceFile puts a payload with its checksum in place of the file at path. The caller holds a lock on that path.
func replaceFile(path string, key, payload []byte) error {
	next := path + newSuffix
	_ = os.RemoveAll(next)
	f, err := os.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	sumErr := binary.Write(f, binary.LittleEndian, checksum(key, xxh3.Hash(payload)))
	_, err = f.Write(payload)
	if err = errors.Join(sumErr, err, f.Close()); err != nil {
		_ = os.Remove(next)
		return err
	}
	_ = os.RemoveAll(path) // renaming over a file makes ext4 flush the new one to disk first
	return os.Rename(next, path)
}

// filesNewestFirst lists what can be seen in a folder.
func filesNewestFirst(dir string) (files []fs.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}
