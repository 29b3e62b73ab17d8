package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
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

// StoreInfo reads the whole store. Damage that it finds is repaired by Close.
func (e *Engine) StoreInfo() (result.Store, error) {
	summary, err := e.Store.Inspect()
	return result.Store{Summary: summary, Dir: e.Store.Dir(), Size: e.Store.Size(), Limit: e.limit}, err
}

// Shrink brings the store under limit, or if that is zero under its usual one, and keeps the verdicts that hold.
func (e *Engine) Shrink(ctx context.Context, limit int64) error {
	s, err := e.Status(ctx, Options{})
	if err != nil {
		return err
	}
	holding := map[depgraph.ReceiptID]bool{}
	for c := range s.Plan.All() {
		for i := range c.Units {
			if r := c.Units[i].Decision.Receipt; r != nil {
				holding[r.ID] = true
			}
		}
	}
	return e.Store.Shrink(cmp.Or(limit, e.limit), holding)
}
