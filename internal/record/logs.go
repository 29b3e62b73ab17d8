package record

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/failtext"
)

// rootMark stands for the workspace's path in stored logs and findings, so that each checkout reads its own.
const rootMark = "\x00root\x00"

// markRoot returns text as it is stored.
func markRoot(text, root string) string {
	if filepath.Dir(root) == root {
		return text
	}
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, root)
		if b.WriteString(before); !found {
			return b.String()
		}
		// It may only begin a longer name, as /src/app does /src/app2.
		if next, _ := utf8.DecodeRuneInString(after); unicode.IsLetter(next) || unicode.IsDigit(next) || next == '-' || next == '_' {
			b.WriteString(root)
		} else {
			b.WriteString(rootMark)
		}
		text = after
	}
}

// Log returns the output behind a receipt, as it reads in the workspace at root.
func Log(store *cache.Store, r *depgraph.Receipt, root string) ([]byte, error) {
	log, err := store.Log(r)
	return bytes.ReplaceAll(log, []byte(rootMark), []byte(root)), err
}

// Findings returns a copy of a receipt's findings, as they read in the workspace at root.
func Findings(r *depgraph.Receipt, root string) []depgraph.Finding {
	findings := slices.Clone(r.Findings)
	for i := range findings {
		findings[i].Message = strings.ReplaceAll(findings[i].Message, rootMark, root)
	}
	return findings
}

// Tail returns the end of a log, after those of its earlier lines that say what failed.
func Tail(log []byte) []byte {
	const length = 16 << 10
	var earlier failtext.Collector
	cut := max(0, len(log)-length)
	earlier.Add(log[:cut])
	return slices.Concat(earlier.Lines(), log[cut:])
}
