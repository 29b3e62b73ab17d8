package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"revalidate/internal/config"
	"revalidate/internal/result"
)

type starterCheckJSON struct {
	Name    string `json:"name"`
	Enabled bool   `json:"enabled"`
	Source  string `json:"source"`
	Run     string `json:"run,omitempty"`
	Use     string `json:"use,omitempty"`
	Dir     string `json:"dir,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Init says what is in the config that was written to dir, which is the folder as the user named it.
func (p *Printer) Init(c *result.Init, dir string) error {
	next := "revalidate run"
	if dir = filepath.Clean(dir); dir != "." {
		next += " -C " + strings.TrimPrefix(Word(dir), "-- ")
	}
	checks := []starterCheckJSON{}
	var on, off []string
	for _, check := range c.Checks {
		checks = append(checks, starterCheckJSON{check.Name, check.Off == "", check.Source, check.Run, check.Use, check.Dir, check.Off})
		if check.Off == "" {
			on = append(on, check.Name+": "+cmp.Or(check.Run, "use "+check.Use))
		} else {
			off = append(off, check.Name+": "+check.Off)
		}
	}
	object := func() any {
		return struct {
			Header
			OK        bool               `json:"ok"`
			File      string             `json:"file"`
			Checks    []starterCheckJSON `json:"checks"`
			Notes     []string           `json:"notes"`
			Enclosing string             `json:"enclosing,omitempty"`
			Next      string             `json:"next"`
		}{p.Header(), true, filepath.Join(c.Root, config.FileName), checks, orEmpty(c.Notes), c.Enclosing, next}
	}
	return p.print(object, func(b *strings.Builder) {
		file := Plain(filepath.Join(dir, config.FileName))
		if len(c.Checks) == 0 {
			fmt.Fprintf(b, "found no checks; wrote %s with a commented example\n", file)
		} else {
			fmt.Fprintf(b, "wrote %s with %s\n", file, Count(len(on), "check"))
		}
		p.starterList(b, on)
		if len(off) > 0 {
			b.WriteString("commented out:\n")
			p.starterList(b, off)
		}
		for _, note := range c.Notes {
			fmt.Fprintf(b, "note: %s\n", p.line(note))
		}
		if c.Enclosing != "" {
			fmt.Fprintf(b, "note: a folder above has a config too, %s; in this folder and below, only the new one counts\n", Plain(c.Enclosing))
		}
		if len(on) == 0 {
			next = "add or uncomment a check, then " + next
		}
		fmt.Fprintf(b, "next: %s\n", next)
	})
}

// starterList writes as many lines as fit in a third of the report.
func (p *Printer) starterList(b *strings.Builder, lines []string) {
	start := b.Len()
	for i, line := range lines {
		if p.MaxBytes > 0 && b.Len()-start > p.MaxBytes/3 {
			fmt.Fprintf(b, "  and %d more\n", len(lines)-i)
			return
		}
		fmt.Fprintf(b, "  %s\n", p.line(line))
	}
}
