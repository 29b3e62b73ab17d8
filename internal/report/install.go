package report

import (
	"fmt"
	"strings"
)

// Installation is what `install` or `uninstall` did.
type Installation struct {
	Removed bool
	Files   []InstalledFile
	Notes   []string
}

// InstalledFile is a file that was looked at.
type InstalledFile struct {
	Path string `json:"path"`
	// Action is "created", "updated", "removed" or "unchanged".
	Action string `json:"action"`
}

// Installation says which files changed, and what is left for the user to do.
func (p *Printer) Installation(done *Installation) error {
	object := func() any {
		return struct {
			Header
			OK    bool            `json:"ok"`
			Files []InstalledFile `json:"files"`
			Notes []string        `json:"notes"`
		}{p.Header(), true, orEmpty(done.Files), orEmpty(done.Notes)}
	}
	return p.print(object, func(b *strings.Builder) {
		for _, f := range done.Files {
			switch {
			case f.Action != "unchanged":
				fmt.Fprintf(b, "%s %s\n", f.Action, Plain(f.Path))
			case !done.Removed:
				fmt.Fprintf(b, "already in %s\n", Plain(f.Path))
			}
		}
		if b.Len() == 0 {
			b.WriteString("nothing to remove\n")
		}
		for _, note := range done.Notes {
			fmt.Fprintf(b, "note: %s\n", Plain(note))
		}
	})
}
