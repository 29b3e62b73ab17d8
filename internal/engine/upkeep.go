package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"revalidate/cache"
	"revalidate/depgraph"
)

const defaultStoreSize = 1 << 30

// ParseSize reads a number of bytes with an optional unit, as in "500MB" or "1.5 GiB".
func ParseSize(text string) (int64, error) {
	number := strings.TrimRight(strings.ToLower(text), "kmgtib ")
	unit := strings.TrimSuffix(strings.TrimSpace(strings.ToLower(text)[len(number):]), "b")
	base := 1000.0
	if prefix, binary := strings.CutSuffix(unit, "i"); binary || !strings.HasSuffix(strings.ToLower(text), "b") {
		base, unit = 1024, prefix
	}
	power := strings.Index(" kmgt", cmp.Or(unit, " "))
	value, err := strconv.ParseFloat(number, 64)
	if value *= math.Pow(base, float64(power)); err != nil || len(unit) > 1 || power < 0 || !(value >= 1 && value < math.MaxInt64) {
		return 0, fmt.Errorf("%q is not a size; write one like 500MB or 2GiB", text)
	}
	return int64(value), nil
}

// StoreInfo describes the store.
type StoreInfo struct {
	cache.Summary
	Dir         string
	Size, Limit int64
}

// StoreInfo reads the whole store. Damage that it finds is repaired by Close.
func (e *Engine) StoreInfo() (StoreInfo, error) {
	summary, err := e.store.Inspect()
	return StoreInfo{summary, e.store.Dir(), e.store.Size(), e.limit}, err
}

// Collect shrinks the store to limit, or if that is zero to its usual one, and keeps the verdicts that hold.
func (e *Engine) Collect(ctx context.Context, limit int64) error {
	s, _, err := e.begin(ctx, Options{})
	if err != nil {
		return err
	}
	s.end()
	standing := map[depgraph.ReceiptID]bool{}
	for _, t := range s.chosen {
		for i := range t.units {
			if r := t.units[i].decision.Receipt; r != nil {
				standing[r.ID] = true
			}
		}
	}
	return e.store.Shrink(cmp.Or(limit, e.limit), standing)
}

// Clear empties the store.
func (e *Engine) Clear() error { return e.store.Clear() }
