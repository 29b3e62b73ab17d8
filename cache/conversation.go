package cache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"
)

// The store keeps this many conversations, for this long after their last change.
const (
	keptConversations = 64
	conversationLife  = 30 * 24 * time.Hour
)

// Conversation is the records that hooks keep of one conversation with an agent.
// Clearing the store leaves them, since an agent could otherwise clear it to end a turn unchecked.
type Conversation struct {
	store *Store
	key   string
}

// Conversation returns the records under a name. Nothing is created until one is saved.
func (s *Store) Conversation(name string) Conversation {
	return Conversation{s, fmt.Sprintf("%016x", xxh3.HashString(name))}
}

// LockName returns the name of one of the conversation's locks, for [Store.Lock]. kind is one of a few words, and of any text.
// Conversations share a bounded set of names, since a lock's file can never be removed safely.
func (c Conversation) LockName(kind, of string) string {
	return fmt.Sprintf("conversation\x00%s\x00%x", kind, xxh3.HashString(c.key+of)%4096)
}

func (c Conversation) path(record string) string {
	return filepath.Join(c.store.dir, conversationsFolder, c.key+"."+record)
}

// recordsLock is held shared to read a record, and alone to replace one.
// A record is missing for a moment while it is replaced, and Windows replaces none that is open.
const recordsLock = "conversation records"

// Load returns a record, or nil if it is missing or damaged.
func (c Conversation) Load(record string) []byte {
	if _, err := os.Lstat(c.store.path(conversationsFolder)); err != nil {
		return nil // taking the lock would make the store
	}
	defer c.store.LockShared(recordsLock)()
	payload, err := readFile(c.path(record), []byte(record))
	if err != nil {
		return nil
	}
	return []byte(payload)
}

// Save replaces a record.
func (c Conversation) Save(record string, payload []byte) error {
	path := c.path(record)
	if _, err := os.Lstat(path); err != nil {
		if err := errors.Join(c.store.prepare(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
			return err
		}
		defer c.removeOld()
	}
	lock := flock.New(c.store.lockPath(recordsLock))
	_ = lock.Lock() // where that fails, so does the writing
	defer func() { _ = lock.Close() }()
	return replaceFile(path, []byte(record), payload)
}

// removeOld removes the other conversations that are too old, or too many. What cannot be removed is tried again next time.
func (c Conversation) removeOld() {
	folder := c.store.path(conversationsFolder)
	kept := map[string]bool{c.key: true}
	for _, info := range filesNewestFirst(folder) {
		key, _, _ := strings.Cut(info.Name(), ".")
		if kept[key] || len(kept) < keptConversations && time.Since(info.ModTime()) < conversationLife {
			kept[key] = true
		} else {
			_ = os.RemoveAll(filepath.Join(folder, info.Name()))
		}
	}
}
