package report

import (
	"fmt"
	"strings"

	"revalidate/cache"
	"revalidate/internal/result"
)

// Store describes the store.
func (p *Printer) Store(info result.Store) error {
	object := func() any {
		return struct {
			Header
			OK       bool   `json:"ok"`
			Dir      string `json:"dir"`
			Format   string `json:"format"`
			Bytes    int64  `json:"bytes"`
			Limit    int64  `json:"limit_bytes"`
			Units    int    `json:"units"`
			Receipts int    `json:"receipts"`
			Logs     int    `json:"logs"`
			Damaged  int    `json:"damaged"`
		}{p.Header(), info.Intact(), info.Dir, cache.Format, info.Size, info.Limit, info.Units, info.Receipts, info.Logs, info.Damaged}
	}
	return p.print(object, func(b *strings.Builder) {
		fmt.Fprintf(b, "%s: %s for %s, %s; %s of %s\n", Plain(info.Dir),
			Count(info.Receipts, "receipt"), Count(info.Units, "unit"), Count(info.Logs, "log"), size(info.Size), size(info.Limit))
	})
}

func size(bytes int64) string {
	value, unit := float64(bytes), "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value < 1024 {
			break
		}
		value, unit = value/1024, next
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + unit
}
