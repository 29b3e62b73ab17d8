package cache

import (
	"os"

	"github.com/zeebo/xxh3"

	"revalidate/internal/stamp"
	"revalidate/internal/wire"
)

// head is what the last writer left in the lock file.
type head struct {
	// transaction is the number of the last one. When its newest root page is damaged, the
	// library falls back to the one before without a word, and only this shows the loss.
	transaction uint64
	// mark is that of the database when it was last known to be sound.
	mark uint64
}

// readHead returns the zero head if there is no intact one. A loss then merely goes unannounced.
func (s *Store) readHead() head {
	data, _ := readRegular(s.path(headFile))
	payload, _ := unseal(nil, data)
	in := wire.NewReader(string(payload))
	return head{in.Fixed(), in.Fixed()}
}

func (s *Store) writeHead(h head) {
	f, err := os.OpenFile(s.path(headFile), os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer func() { _ = f.Close() }()
	var w wire.Writer
	w.Fixed(h.transaction)
	w.Fixed(h.mark)
	if n, err := f.Write(seal(nil, w)); err == nil {
		if info, err := f.Stat(); err == nil && info.Size() > int64(n) {
			_ = f.Truncate(int64(n))
		}
	}
}

// vouch notes that the database, as it now is, is sound and ends with this transaction.
func (s *Store) vouch(transaction uint64) {
	s.sound, _ = s.mark()
	s.writeHead(head{transaction, s.sound})
}

// largeDatabase is the size above which reading all of the database would slow every command.
const largeDatabase = 4 << 20

// mark returns a number that changes when the database is written to. For a large
// one it also changes when the machine restarts, which may have torn its last writes.
func (s *Store) mark() (mark uint64, large bool) {
	st, _ := stamp.Of(s.path(databaseFile))
	mark, large = st.Sum^uint64(st.Changed)^uint64(st.Size), st.Size > largeDatabase
	if large {
		boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // only Linux has one
		mark ^= xxh3.Hash(boot)
	}
	return mark, large
}

// examine returns errDamaged unless the database is sound, or was never made. It
// reads all of it if something other than a finished transaction has changed
// it, and a small one also on first use. The caller holds the lock.
func (s *Store) examine() error {
	mark, large := s.mark()
	if mark != 0 && (mark == s.sound || (large || s.sound != 0) && mark == s.readHead().mark) {
		s.sound = mark
		return nil
	}
	return s.scan(func(string, []byte, []byte) {}, func(found Summary, transaction uint64) error {
		if !found.Intact() {
			return errDamaged
		}
		// Readers may do this side by side, since they all write the same.
		if s.sound = mark; large && !s.lent {
			s.vouch(transaction)
		}
		return nil
	})
}
