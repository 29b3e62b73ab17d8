package cache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
)

var (
	corruptions    = flag.Int("corruptions", 150, "how many random corruptions to try")
	corruptionSeed = flag.Uint64("corruptions.seed", 1, "seed of the first corruption")
)

// The layout of bbolt's pages, as far as these tests damage it.
const (
	pageHeaderSize = 16 // id (8 bytes), type (2), count of elements (2), count of further pages (4)
	branchPage     = 0x01
	leafPage       = 0x02
	freelistPage   = 0x10
)

var native = binary.NativeEndian

// sampleStore is a store with several levels of pages, free pages and long records.
type sampleStore struct {
	dir                  string
	database, checkpoint []byte
	// histories are by unit, newest first.
	histories map[string][]*depgraph.Receipt
}

func newSampleStore(t *testing.T) *sampleStore {
	s := newStore(t)
	sample := &sampleStore{dir: s.Dir(), histories: map[string][]*depgraph.Receipt{}}
	for version := range 4 {
		var b Batch
		for i := version; i < 40; i += 1 + version {
			b = joined(b, result("c", fmt.Sprint("unit", i), version, i%7/6*5000))
		}
		b.Inconclusive = []InconclusiveRun{{Check: "d", Unit: fmt.Sprint(version), Message: "timed out"}}
		s.Save(b)
		for _, r := range b.Receipts {
			sample.histories[r.Unit] = slices.Insert(sample.histories[r.Unit], 0, r)
		}
	}
	s.Close()
	var err error
	sample.database, err = os.ReadFile(s.path(databaseFile))
	ok(t, err)
	sample.checkpoint, err = os.ReadFile(s.path(lockFile))
	ok(t, err)
	return sample
}

// survives puts a damaged database in the store. It must then yield only receipts that
// were saved, announce any loss once, and work again. It returns how many were lost.
func (sample *sampleStore) survives(t *testing.T, what string, damaged []byte, writeFirst bool) (lost int) {
	t.Helper()
	s := Open(sample.dir)
	ok(t, os.WriteFile(s.path(databaseFile), damaged, 0o600))
	ok(t, os.WriteFile(s.path(lockFile), sample.checkpoint, 0o600))
	if writeFirst {
		save(s, "new", "", 1, 0)
	}
	loaded, left := s.Load("c"), map[string][]*depgraph.Receipt{}
	for _, unit := range loaded.Units() {
		got, all := slices.Collect(loaded.History(unit)), sample.histories[unit]
		// The newest may be gone only with the whole of the last transaction, as if it had been killed.
		if len(all) > 0 && all[0].Time.Unix() == 1003 && len(got) > 0 && got[0].ID != all[0].ID {
			all = all[1:]
		}
		if len(got) > len(all) || len(all) == 0 || !reflect.DeepEqual(got, all[:len(got)]) {
			t.Fatalf("%s: %q has receipts that were not saved so: %+v", what, unit, got)
		}
		for _, r := range got {
			if log, err := s.Log(r); err != nil || depgraph.Sum(log) != r.Log {
				t.Fatalf("%s: the log of %s is %.40q, %v", what, unit, log, err)
			}
		}
		left[unit] = got
	}
	for unit, all := range sample.histories {
		lost += len(all) - len(left[unit])
	}
	fresh := result("new", "", 2, 0)
	s.Save(fresh)
	s.Close()
	if notices := s.Notices(); len(notices) > 1 || lost > 0 && len(notices) == 0 {
		t.Fatalf("%s: lost %d receipts, with notices %q", what, lost, notices)
	}

	s = Open(sample.dir)
	defer s.Close()
	summary, err := s.Inspect()
	if got := history(s, "new", ""); err != nil || !summary.Intact() || len(got) == 0 || got[0].ID != fresh.Receipts[0].ID ||
		len(s.Load("c").Units()) != len(left) || len(s.Notices()) > 0 {
		t.Fatalf("%s: afterwards %+v, error %v, %d new receipts, notices %q", what, summary, err, len(got), s.Notices())
	}
	return lost
}

func TestRandomCorruption(t *testing.T) {
	sample, size := newSampleStore(t), os.Getpagesize()
	losses := 0
	for seed := *corruptionSeed; seed < *corruptionSeed+uint64(*corruptions); seed++ {
		random, data := rand.New(rand.NewPCG(seed, 0)), slices.Clone(sample.database)
		page := func() []byte { return data[random.IntN(len(data)/size)*size:][:size] }
		switch random.IntN(8) {
		case 0:
			data = data[:random.IntN(len(data))]
		case 1:
			for range 1 + random.IntN(20) {
				data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			}
		case 2:
			clear(page())
		case 3:
			copy(page()[8:], page()[8:]) // what a power cut leaves: the right page, from another time
		case 4:
			garbage := page()[random.IntN(size):]
			for i := range garbage {
				garbage[i] = byte(random.Uint32())
			}
		case 5:
			page()[random.IntN(96)] = byte(random.IntN(len(data) / size))
		default: // headers and the first elements, where one bit does most harm
			page()[random.IntN(64)] ^= 1 << random.IntN(8)
		}
		if sample.survives(t, fmt.Sprint("-corruptions.seed=", seed), data, random.IntN(2) == 0) > 0 {
			losses++
		}
	}
	t.Logf("%d of %d corruptions lost receipts", losses, *corruptions)
}

// TestDamagedPageStructure has the damage that would crash the library, exhaust memory or go unseen.
func TestDamagedPageStructure(t *testing.T) {
	sample, size := newSampleStore(t), os.Getpagesize()
	for what, c := range map[string]struct {
		kind   uint16
		damage func(page []byte)
	}{
		"a branch leads to itself":  {branchPage, func(page []byte) { copy(page[pageHeaderSize+8:], page[:8]) }},
		"a branch has fewer links":  {branchPage, func(page []byte) { native.PutUint16(page[10:], 1) }},
		"a leaf has fewer records":  {leafPage, func(page []byte) { native.PutUint16(page[10:], native.Uint16(page[10:])-1) }},
		"a leaf never ends":         {leafPage, func(page []byte) { native.PutUint32(page[12:], 1<<31) }},
		"a value never ends":        {leafPage, func(page []byte) { native.PutUint32(page[pageHeaderSize+12:], 1<<30) }},
		"a free page is far out":    {freelistPage, func(page []byte) { native.PutUint64(page[pageHeaderSize:], 1<<30) }},
		"the free pages never end":  {freelistPage, func(page []byte) { copy(page[10:], "\xff\xff\x00\x00\x00\x00\x00\x00\x00\x00\x10") }},
		"the free list is too long": {freelistPage, func(page []byte) { native.PutUint32(page[12:], 1<<18) }},
		"a free page is added":      {freelistPage, func(page []byte) { native.PutUint16(page[10:], native.Uint16(page[10:])+1) }},
		"the free pages are a leaf": {freelistPage, func(page []byte) { native.PutUint16(page[8:], leafPage) }},
	} {
		data := slices.Clone(sample.database)
		for page := range slices.Chunk(data[2*size:], size) {
			if native.Uint16(page[8:]) == c.kind {
				c.damage(page)
			}
		}
		if bytes.Equal(data, sample.database) {
			t.Fatalf("%s: the sample has no such page", what)
		}
		sample.survives(t, what, data, false)
		sample.survives(t, what, data, true)
	}
}

// TestDamagedBucketLength has damage that bbolt reads past, and meets only when it writes.
func TestDamagedBucketLength(t *testing.T) {
	const elementSize, valueSizeAt = 16, 12
	sample, size := newSampleStore(t), os.Getpagesize()
	for i, bucket := range allBuckets {
		for _, length := range []uint32{0, 8, 40, 1 << 17, 1 << 30} {
			data := slices.Clone(sample.database)
			for page := range slices.Chunk(data, size) {
				if bytes.HasPrefix(page[pageHeaderSize+len(allBuckets)*elementSize:], []byte(allBuckets[0])) {
					native.PutUint32(page[pageHeaderSize+i*elementSize+valueSizeAt:], length)
				}
			}
			if bytes.Equal(data, sample.database) {
				t.Fatal("the sample has no page that lists the buckets")
			}
			sample.survives(t, fmt.Sprint(bucket, length), data, false)
			sample.survives(t, fmt.Sprint(bucket, length), data, true)
		}
	}
}

func TestDamageCostsOnlyWhatItHits(t *testing.T) {
	for name, ballast := range map[string]int{"small": 0, "large": largeDatabase} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			spared := save(s, "c", "spared", 1, ballast)
			save(s, "c", "hit", 1, 0)
			save(s, "c", "hit", 2, 0)
			s = reopen(t, s)
			rewrite(t, s.path(databaseFile), func(data []byte) []byte {
				return append(bytes.ReplaceAll(data, []byte("chit2"), []byte("chit3")), 0)
			})
			// The log of the newer receipt is lost, and the older one must not take its place.
			wantHistory(t, s, "c", "hit")
			wantHistory(t, s, "c", "spared", spared)
			wantNotices(t, s, "discarded")
			s = reopen(t, s)
			wantHistory(t, s, "c", "spared", spared)
			wantNotices(t, s)
		})
	}
}

// TestDamageBehindAnUnchangedStamp is decay on the disk, in a database too large to be read through.
func TestDamageBehindAnUnchangedStamp(t *testing.T) {
	for what, damage := range map[string]func(data []byte) []byte{
		"record": func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("not traced"), []byte("was traced")) },
		"free pages": func(data []byte) []byte {
			for page := range slices.Chunk(data, os.Getpagesize()) {
				if native.Uint16(page[8:]) == freelistPage {
					native.PutUint16(page[8:], leafPage)
				}
			}
			return data
		},
	} {
		t.Run(what, func(t *testing.T) {
			s := newStore(t)
			r := save(s, "c", "", 1, largeDatabase)
			rewrite(t, s.path(databaseFile), damage)
			s.markIntact(s.readCheckpoint().transaction)
			s = reopen(t, s)
			if got := history(s, "c", ""); len(got) > 0 && !reflect.DeepEqual(got[0], r) {
				t.Fatalf("got %+v", got[0])
			}
			wantHistory(t, s, "d", "", save(s, "d", "", 1, 0))
			wantNotices(t, s, "was damaged")
		})
	}
}

func TestMissingRecordIsAMissAndANotice(t *testing.T) {
	s := newStore(t)
	r := save(s, "c", "", 1, 0)
	ok(t, s.update(func(tx *bolt.Tx) error {
		return remove(tx.Bucket([]byte(blobsBucket)), blobKey(manifestBlob, r.Shared[0].Digest))
	}))
	s = reopen(t, s)
	wantHistory(t, s, "c", "")
	s.Close()
	wantNotices(t, s, "discarded 1 record")
}

func TestLossIsNoticedAfterARebuildOrADamagedCheckpoint(t *testing.T) {
	for name, before := range map[string]func(*Store){
		"rebuild": func(s *Store) { ok(t, s.Shrink(1<<30, nil)) },
		"checkpoint": func(s *Store) {
			ok(t, os.WriteFile(s.path(lockFile), bytes.Repeat([]byte("garbage"), 100), 0o600))
			save(s, "c", "", 2, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			save(s, "c", "", 1, 0)
			before(s)
			s = reopen(t, s)
			ok(t, os.Remove(s.path(databaseFile)))
			wantHistory(t, s, "c", "")
			wantNotices(t, s, "discarded all")
		})
	}
}

// TestIntactDatabaseIsNeverTakenForDamaged has bbolt split, merge, free and reuse pages.
func TestIntactDatabaseIsNeverTakenForDamaged(t *testing.T) {
	s, random := newStore(t), rand.New(rand.NewPCG(1, 0))
	for step := range 60 {
		var b Batch
		for range random.IntN(200) {
			unit := fmt.Sprintf("%0200d", random.IntN(400))
			if step%20 < 10 {
				b.Inconclusive = append(b.Inconclusive, InconclusiveRun{Check: "c", Unit: unit, Log: make([]byte, random.IntN(6000))})
			} else {
				b = joined(b, result("c", unit, step, random.IntN(100)))
			}
		}
		s.Save(b)
		if summary, err := s.Inspect(); err != nil || !summary.Intact() {
			t.Fatalf("step %d: %+v, %v", step, summary, err)
		}
	}
}

func TestIntactDatabaseOpensWholeAfterACopy(t *testing.T) {
	for name, ballast := range map[string]int{"small": 0, "large": largeDatabase} {
		for _, withCheckpoint := range []bool{true, false} {
			t.Run(fmt.Sprint(name, withCheckpoint), func(t *testing.T) {
				s, copied := newStore(t), newStore(t)
				r := save(s, "c", "", 1, ballast)
				ok(t, os.CopyFS(copied.Dir(), os.DirFS(s.Dir())))
				if !withCheckpoint {
					ok(t, os.Remove(copied.path(lockFile)))
				}
				wantHistory(t, copied, "c", "", r)
				wantHistory(t, copied, "c", "", save(copied, "c", "", 2, 0), r)
				copied.Close()
				wantNotices(t, copied)
			})
		}
	}
}

// TestDamageByAnOldPage puts back one page at a time as it was several transactions ago, which a power cut can do.
func TestDamageByAnOldPage(t *testing.T) {
	s, size := newStore(t), os.Getpagesize()
	var old, current []byte
	for version := range 5 {
		s.Save(joined(result("c", "a", version, 0), result("c", "b", version, 0), result("c", "c", version, 0)))
		data, err := os.ReadFile(s.path(databaseFile))
		ok(t, err)
		if current = data; version == 2 {
			old = data
		}
	}
	checkpoint, err := os.ReadFile(s.path(lockFile))
	ok(t, err)
	newest, losses := result("c", "a", 4, 0).Receipts[0], 0
	for at := 2 * size; at < len(current); at += size {
		for page := range slices.Chunk(old[2*size:], size) {
			if !bytes.Contains(page, unitKey("c", "a")) || !bytes.Contains(current[at:at+size], unitKey("c", "a")) {
				continue
			}
			s = reopen(t, s)
			ok(t, os.WriteFile(s.path(databaseFile), slices.Concat(current[:at+8], page[8:], current[at+size:]), 0o600))
			ok(t, os.WriteFile(s.path(lockFile), checkpoint, 0o600))
			if got := history(s, "c", "a"); len(got) == 0 {
				losses++
				wantNotices(t, s, "discarded")
			} else if got[0].ID != newest.ID {
				t.Fatalf("the receipt of %v took the place of the newest", got[0].Time)
			}
		}
	}
	if losses == 0 {
		t.Error("no page that is in use was replaced")
	}
}

func TestProbeThatCannotOpenTheFileGivesNoVerdict(t *testing.T) {
	if stage, err := probe(t.TempDir()); err == nil || errors.Is(err, errDamaged) {
		t.Errorf("probe = %d, %v", stage, err)
	}
}
