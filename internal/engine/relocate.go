package engine

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"revalidate/depgraph"
)

// rootMark stands for the workspace's path in what is stored, so that each checkout reads its own.
const rootMark = "\x00root\x00"

// unrooted returns text as it is stored.
func (e *Engine) unrooted(text string) string {
	root := e.ws.Root()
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

// outputOf returns the output behind a receipt.
func (e *Engine) outputOf(r *depgraph.Receipt) ([]byte, error) {
	log, err := e.store.Log(r)
	return bytes.ReplaceAll(log, []byte(rootMark), []byte(e.ws.Root())), err
}

// findingsOf returns a copy of a receipt's findings.
func (e *Engine) findingsOf(r *depgraph.Receipt) []depgraph.Finding {
	findings := slices.Clone(r.Findings)
	for i := range findings {
		findings[i].Message = strings.ReplaceAll(findings[i].Message, rootMark, e.ws.Root())
	}
	return findings
}
