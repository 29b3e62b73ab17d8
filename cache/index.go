package cache

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// An index is one flat file for each workspace, replaced whole. Loading it is
// on the path of every run, and a read with one checksum is the quickest there is.

func (s *Store) indexPath(root string) string {
	if filepath.Dir(s.dir) == root {
		return s.path(indexPrefix)
	}
	return s.path(fmt.Sprintf("%s-%016x", indexPrefix, xxh3.HashString(root)))
}

func isIndex(name string) bool {
	rest, ok := strings.CutPrefix(strings.TrimSuffix(name, newSuffix), indexPrefix)
	return ok && (rest == "" || len(rest) == 17 && strings.Trim(rest[1:], "0123456789abcdef") == "")
}

// LoadIndex returns the file index that was saved for the workspace at root, or "".
func (s *Store) LoadIndex(root string) string {
	data, err := readRegular(s.indexPath(root))
	if err != nil && !errors.Is(err, errDamaged) {
		return ""
	}
	index, ok := unseal(nil, data)
	if !ok {
		s.notice("the file index was damaged: discarded it, and read the files again")
		_ = os.RemoveAll(s.indexPath(root))
	}
	return unsafe.String(unsafe.SliceData(index), len(index)) // nothing else refers to data
}

// SaveIndex keeps a file index. An index only saves time, so a failure goes unreported.
func (s *Store) SaveIndex(root string, index []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := s.indexPath(root)
	_ = s.exclusively(func() error {
		_ = os.RemoveAll(path + newSuffix)
		f, err := os.OpenFile(path+newSuffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, headErr := f.Write(binary.LittleEndian.AppendUint64(nil, checksum(nil, index)))
		_, err = f.Write(index)
		if err = errors.Join(headErr, err, f.Close()); err == nil {
			// Renaming over a file makes ext4 flush the new one to disk first.
			_ = os.RemoveAll(path)
			return os.Rename(path+newSuffix, path)
		}
		return os.Remove(path + newSuffix)
	})
}

// removeIndexes keeps the newest indexes that together fit in room.
func (s *Store) removeIndexes(room int64) error {
	entries, err := os.ReadDir(s.dir)
	var indexes []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && isIndex(e.Name()) {
			indexes = append(indexes, info)
		}
	}
	slices.SortFunc(indexes, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range indexes {
		if room -= info.Size() + 1; room < 0 {
			err = errors.Join(err, os.RemoveAll(s.path(info.Name())))
		}
	}
	return err
}
