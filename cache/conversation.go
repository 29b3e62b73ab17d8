package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// The store keeps this many conversations, for this long after their last change.
const (
	keptConversations = 64
	conversationLife  = 30 * 24 * time.Hour
)

// Conversation is the records that hooks keep of one conversation with an agent.
// Clearing the store leaves them, or that would be a way to end a turn unchecked.
type Conversation struct {
	store *Store
	key   string
}

// Conversation returns the records under a name. Nothing is created until one is saved.
func (s *Store) Conversation(name string) Conversation {
	return Conversation{s, fmt.Sprintf("%016x", xxh3.HashString(name))}
}

// LockName returns the name under which [Store.Lock] orders the hooks of the conversation.
// There are only so many, since a lock's file can never be removed safely.
func (c Conversation) LockName() string { return "conversation\x00" + c.key[:3] }

func (c Conversation) path(record string) string {
	return filepath.Join(c.store.dir, conversationsFolder, c.key+"."+record)
}

// Load returns a record, or nil if it is missing or damaged.
func (c Conversation) Load(record string) []byte {
	data, _ := readRegular(c.path(record))
	if payload, ok := unseal([]byte(record), data); ok {
		return payload
	}
	return nil
}

// Save replaces a record. The caller holds the conversation's lock.
func (c Conversation) Save(record string, payload []byte) error {
	path := c.path(record)
	if _, err := os.Lstat(path); err != nil {
		if err := errors.Join(c.store.prepare(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
			return err
		}
		defer c.forgetOthers()
	}
	_ = os.RemoveAll(path + newSuffix)
	if err := os.WriteFile(path+newSuffix, seal([]byte(record), payload), 0o600); err != nil {
		_ = os.Remove(path + newSuffix)
		return err
	}
	// Renaming over a file makes ext4 flush the new one to disk first.
	_ = os.RemoveAll(path)
	return os.Rename(path+newSuffix, path)
}

// forgetOthers removes the conversations that are too old, or too many.
func (c Conversation) forgetOthers() {
	folder := c.store.path(conversationsFolder)
	entries, _ := os.ReadDir(folder) // what cannot be removed now is tried again
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	kept := map[string]bool{c.key: true}
	for _, info := range files {
		key, _, _ := strings.Cut(info.Name(), ".")
		if kept[key] || len(kept) < keptConversations && time.Since(info.ModTime()) < conversationLife {
			kept[key] = true
		} else {
			_ = os.RemoveAll(filepath.Join(folder, info.Name()))
		}
	}
}
