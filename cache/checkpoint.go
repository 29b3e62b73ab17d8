package cache

import (
	"io"
	"os"

	"github.com/zeebo/xxh3"

	"revalidate/internal/stamp"
	"revalidate/internal/wire"
)

// checkpoint describes the database as it was when last known to be intact. The lock file holds it.
type checkpoint struct {
	// transaction is the number of the last one. If the record of that transaction is
	// damaged, bbolt silently falls back to the one before, and only this shows the loss.
	transaction uint64
	fingerprint uint64
}

// readCheckpoint returns the zero checkpoint if there is no intact one.
func (s *Store) readCheckpoint() checkpoint {
	payload, _ := readFile(s.path(lockFile), nil)
	in := wire.NewReader(payload)
	return checkpoint{in.Fixed(), in.Fixed()}
}

// writeCheckpoint writes in place, since others hold or await a lock on the file. A failure only costs a scan.
func (s *Store) writeCheckpoint(c checkpoint) {
	var w wire.Writer
	w.Fixed(c.transaction)
	w.Fixed(c.fingerprint)
	if f, err := os.OpenFile(s.path(lockFile), os.O_WRONLY, 0); err == nil {
		n, _ := f.Write(withChecksum(nil, w))
		_ = f.Truncate(int64(n))
		_ = f.Close()
	}
}

// markIntact notes that the database, as it is, has no damage and ends with this transaction.
func (s *Store) markIntact(transaction uint64) {
	s.intact, _ = stamp.Of(s.path(databaseFile))
	if !s.isFallback {
		s.writeCheckpoint(checkpoint{transaction, s.fingerprint(s.intact)})
	}
}

// largeDatabase is the size above which hashing the database would slow every command.
const largeDatabase = 1 << 20

// fingerprint hashes a small database. For a large one it takes the file's stamp and
// the machine's boot id, since a restart may have lost some of the last writes.
func (s *Store) fingerprint(st stamp.Stamp) uint64 {
	if st.Size > largeDatabase {
		boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // only Linux has one
		return st.Sum ^ uint64(st.Changed) ^ uint64(st.Size) ^ xxh3.Hash(boot)
	}
	h := xxh3.New()
	if f, err := os.Open(s.path(databaseFile)); err == nil {
		_, _ = io.CopyN(h, f, st.Size) // a failure gives another hash, which costs a scan
		_ = f.Close()
	}
	return h.Sum64()
}

// verify returns errDamaged unless the database is intact, or was never made. It scans
// one that anything but a finished transaction has changed. The caller holds the lock.
func (s *Store) verify() error {
	st, _ := stamp.Of(s.path(databaseFile))
	if st.Kind == stamp.File && (st == s.intact || s.fingerprint(st) == s.readCheckpoint().fingerprint) {
		s.intact = st
		return nil
	}
	return s.scan(func(v *inventory) error {
		if !v.Intact() {
			return errDamaged
		}
		s.markIntact(v.transaction) // readers may do this side by side, since they all write the same
		return nil
	})
}
