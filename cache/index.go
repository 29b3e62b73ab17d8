package cache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"
)

// indexPath returns where a workspace's file index is kept. Every run loads all of
// it, so it is one file with one checksum, which is quicker to read than the database.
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
	index, err := readFile(s.indexPath(root), nil)
	if errors.Is(err, errDamaged) {
		s.notice("the file index was damaged: discarded it, and read the files again")
		_ = os.RemoveAll(s.indexPath(root))
	}
	return index
}

// SaveIndex keeps a file index. An index only saves time, so a failure goes unreported.
func (s *Store) SaveIndex(root string, index []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.exclusively(func() error { return replaceFile(s.indexPath(root), nil, index) })
}

// removeIndexes keeps the newest indexes that together fit in room.
func (s *Store) removeIndexes(room int64) (err error) {
	for _, info := range filesNewestFirst(s.dir) {
		if !isIndex(info.Name()) {
			continue
		}
		if room -= info.Size() + 1; room < 0 {
			err = errors.Join(err, os.RemoveAll(s.path(info.Name())))
		}
	}
	return err
}
