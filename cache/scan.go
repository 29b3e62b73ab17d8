package cache

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	bolt "go.etcd.io/bbolt"
)

// scan calls use with the intact records of the database, whose bytes are valid until use returns. The caller holds the lock.
func (s *Store) scan(use func(*inventory) error) error {
	last, unreadable := s.readCheckpoint().transaction, &inventory{Summary: Summary{FileDamaged: true}}
	db, err := openDatabase(s.path(databaseFile), true)
	switch {
	case isMissing(err) && last == 0:
		return use(&inventory{})
	case isMissing(err), errors.Is(err, errDamaged):
		return use(unreadable)
	case err != nil:
		return err
	}
	defer func() { _ = db.Close() }()
	stage, err := probe(db.Path())
	if err != nil {
		return err
	} else if stage < probeReadable {
		return use(unreadable)
	}
	return db.View(func(tx *bolt.Tx) error {
		v := &inventory{records: map[string][]record{}, transaction: uint64(tx.ID())}
		v.FileDamaged = stage < probeWellFormed || v.transaction < last
		if err := catchPanic(func() error { return readRecords(tx, v.add) }); errors.Is(err, errDamaged) {
			v = unreadable
		} else if err != nil {
			return err
		}
		return use(v)
	})
}

// readRecords visits every record. It returns errDamaged if those are not the records that were last
// written. None of them can then be used, since any might be an earlier version, with an older verdict.
func readRecords(tx *bolt.Tx, visit func(bucket string, key, value []byte)) error {
	if err := checkFormat(tx); err != nil {
		return err
	}
	room := tx.Size()
	for _, name := range allBuckets {
		b := tx.Bucket([]byte(name))
		if b == nil {
			return errDamaged
		}
		c, sum := b.Cursor(), uint64(0)
		for key, value := c.First(); key != nil; key, value = c.Next() {
			// More bytes than the file has come from a wrong length, or from a loop.
			if room -= int64(1 + len(key) + len(value)); room < 0 {
				return errDamaged
			}
			sum += storedChecksum(value)
			visit(name, key, value)
		}
		if sum != b.Sequence() {
			return errDamaged
		}
	}
	return nil
}

// bbolt trusts its pages. A wrong link can send a cursor round a loop until memory or
// the stack runs out, and Tx.Check faults in a goroutine of its own. No process survives
// either, so scan has a child process read the file first. That is called a probe.
// See TestDamagedPageStructure.

// probeArgument, followed by a path, makes any program that imports this package run as that child.
const probeArgument = "--probe-receipts-db"

// The stages of a probe. The child prints one byte on reaching each.
const (
	probeOpened     = 1 + iota // the child works, so what stops it from here on is the file's fault
	probeReadable              // readRecords comes to an end
	probeWellFormed            // the pages are in order, so that bbolt can also write to the file
)

// probe returns the last stage that a child reached on the database at path.
// An error says nothing about the file, as when the child was interrupted.
func probe(path string) (stage int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	child := exec.Command(self, probeArgument, path)
	out, err := child.Output()
	// The Go runtime exits with 2 when it crashes.
	if code := child.ProcessState.ExitCode(); code != 0 && code != 2 || !bytes.HasPrefix(out, []byte{probeOpened}) {
		return 0, fmt.Errorf("%s could not check %s: %v", self, databaseFile, err) //nolint:errorlint // the cause is not the database's
	}
	return len(out), nil
}

func init() {
	if len(os.Args) == 3 && os.Args[1] == probeArgument {
		runProbe(os.Args[2])
		os.Exit(0)
	}
}

func runProbe(path string) {
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	if err != nil {
		return
	}
	_ = db.View(func(tx *bolt.Tx) error {
		_, _ = os.Stdout.Write([]byte{probeOpened})
		go exitAbove(64<<20 + uint64(tx.Size())/4)
		err := readRecords(tx, func(string, []byte, []byte) {})
		_, _ = os.Stdout.Write([]byte{probeReadable})
		if err == nil && <-tx.Check() == nil && pagesAddUp(tx) {
			_, _ = os.Stdout.Write([]byte{probeWellFormed})
		}
		os.Exit(0) // after its first error, Check still uses the transaction
		return nil
	})
}

// exitAbove ends the process once it has taken limit more bytes of memory. bbolt keeps allocating in any loop of pages.
func exitAbove(limit uint64) {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	for limit += memory.Sys; memory.Sys < limit; runtime.ReadMemStats(&memory) {
		time.Sleep(5 * time.Millisecond)
	}
	os.Exit(0)
}

// pagesAddUp reports what Tx.Check does not: that no page reaches past the end
// of the file, and that every free page lies inside it and outside any long record.
func pagesAddUp(tx *bolt.Tx) bool {
	for id, free := 2, tx.DB().Stats().FreePageN; ; id++ {
		switch page, _ := tx.Page(id); {
		case page == nil:
			return free == 0 && int64(id)*int64(tx.DB().Info().PageSize) == tx.Size()
		case page.Type == "free":
			free--
		default:
			id += page.OverflowCount
		}
	}
}
