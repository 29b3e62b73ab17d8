package cache

import (
	"errors"
	"fmt"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Merge adds the receipts, logs and memos of the store in dir, which it does not change. A folder without a
// database adds nothing, since a shard may have had nothing to do. Damaged records are left out, with a notice.
func (s *Store) Merge(dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder; name the stores, as REVALIDATE_CACHE or a checkout's .revalidate", dir)
	}
	other := Open(dir)
	other.isFallback = true
	if own, err := os.Stat(s.path(databaseFile)); err == nil {
		if theirs, err := os.Stat(other.path(databaseFile)); err == nil && os.SameFile(own, theirs) {
			return nil
		}
	}
	if unlock, err := other.lockDatabase(true); err == nil {
		defer unlock()
	} else if !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("the store in %s: %w", dir, err)
	}
	var saving error
	err := other.scan(func(v *inventory) error {
		if v.decode(); !v.Intact() {
			s.notice("the store in %s is damaged, so some of its receipts were left out", dir)
		} else if v.records == nil {
			s.notice("%s has no %s, so it added nothing", dir, databaseFile)
		}
		if v.records != nil {
			saving = s.update(v.addTo)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the store in %s: %w", dir, err)
	}
	return saving
}

// addTo writes what the database lacks of an inventory.
func (v *inventory) addTo(tx *bolt.Tx) error {
	blobs, receipts := tx.Bucket([]byte(blobsBucket)), tx.Bucket([]byte(receiptsBucket))
	added := map[string][]byte{}
	for key, payload := range v.blobs {
		old, known := checked([]byte(key), blobs.Get([]byte(key)))
		if !known || len(old) == 0 || key[0] == memoBlob && decodeMemo(string(payload)).Time.After(decodeMemo(string(old)).Time) {
			added[key] = payload
		}
	}
	theirs := map[string][]string{}
	for _, e := range v.entries {
		if e.key != "" {
			theirs[e.key] = append(theirs[e.key], e.encoded)
		}
	}
	histories := make(map[string][]byte, len(theirs))
	for key, records := range theirs {
		stored, _ := checked([]byte(key), receipts.Get([]byte(key)))
		var ours []string
		for in := wire.NewReader(string(stored)); in.More(); {
			ours = append(ours, in.String())
		}
		histories[key] = mergeHistories(ours, records)
	}
	return errors.Join(putAll(blobs, added), putAll(receipts, histories))
}

// mergeHistories returns the encoded receipts of a unit from two stores, newest first. The clocks of two machines do not show which
// of two runs is to stand, so a failure that is the newest in its store, and unknown to the other, comes before all.
func mergeHistories(ours, theirs []string) (merged wire.Writer) {
	type entry struct {
		*depgraph.Receipt
		record string
		first  bool
	}
	var all []entry
	for _, side := range [][2][]string{{ours, theirs}, {theirs, ours}} {
		for i, record := range side[0] {
			if r := decodeReceipt("", "", record, func(depgraph.Digest) *depgraph.Manifest { return &depgraph.Manifest{} }); r != nil {
				all = append(all, entry{r, record, i == 0 && r.Verdict == depgraph.Fail && !slices.Contains(side[1][min(1, len(side[1])):], record)})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b entry) int {
		switch {
		case a.first == b.first:
			return b.Time.Compare(a.Time)
		case a.first:
			return -1
		}
		return 1
	})
	kept := map[depgraph.ReceiptID]bool{}
	for _, e := range all {
		if !kept[e.ID] && len(kept) < receiptsPerUnit {
			kept[e.ID] = true
			merged.String(e.record)
		}
	}
	return merged
}
