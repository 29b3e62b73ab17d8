package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"revalidate/cache"
	"revalidate/internal/config"
	"revalidate/internal/result"
	"revalidate/internal/workspace"
)

// Init says what is in the config that was written to dir, which is the folder as the user named it.
func (p *Printer) Init(c *result.Init, dir string) error {
	next := "revalidate run"
	if dir = filepath.Clean(dir); dir != "." {
		next += " -C " + strings.TrimPrefix(ShellWord(dir), "-- ")
	}
	var on, off []string
	for _, check := range c.Checks {
		if check.Off == "" {
			on = append(on, check.Name+": "+cmp.Or(check.Run, strings.TrimSuffix("use "+check.Use+", as "+check.Command, ", as ")))
		} else {
			off = append(off, check.Name+": "+check.Off)
		}
	}
	checks := Map(c.Checks, func(check result.InitCheck) object {
		return object{
			{"name", check.Name}, {"enabled", check.Off == ""}, {"source", check.Source},
			optional("run", check.Run), optional("use", check.Use), optional("command", check.Command), optional("each", check.Each),
			optional("manual", check.Manual), optional("dir", check.Dir), optional("reason", check.Off),
		}
	})
	fields := object{
		{"ok", true}, {"file", filepath.Join(c.Root, config.FileName)}, {"checks", checks}, {"notes", c.Notes}, optional("enclosing", c.Enclosing), {"next", next},
	}
	return p.print(fields, func(b *strings.Builder) {
		file := Plain(filepath.Join(dir, config.FileName))
		if len(c.Checks) == 0 {
			fmt.Fprintf(b, "found no checks; wrote %s with a commented example\n", file)
		} else {
			fmt.Fprintf(b, "wrote %s with %s\n", file, Count(len(on), "check"))
		}
		p.initList(b, on)
		if len(off) > 0 {
			b.WriteString("commented out:\n")
			p.initList(b, off)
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

// initList writes as many lines as fit in a third of the report.
func (p *Printer) initList(b *strings.Builder, lines []string) {
	lines = Map(lines, func(line string) string { return "  " + p.line(line) })
	if omitted := p.writeUntil(b, lines, b.Len()+p.MaxBytes/3); omitted > 0 {
		fmt.Fprintf(b, "  and %d more\n", omitted)
	}
}

// Installation says which files changed, and what is left for the user to do.
func (p *Printer) Installation(done *result.Installation) error {
	fields := object{{"ok", true}, {"files", done.Files}, {"notes", done.Notes}}
	return p.print(fields, func(b *strings.Builder) {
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

// Store describes the store.
func (p *Printer) Store(info result.Store) error {
	fields := object{
		{"ok", info.Intact()}, {"dir", info.Dir}, {"format", cache.Format}, {"bytes", info.Size}, {"limit_bytes", info.Limit},
		{"units", info.Units}, {"receipts", info.Receipts}, {"logs", info.Logs}, {"damaged", info.Damaged},
	}
	return p.print(fields, func(b *strings.Builder) {
		fmt.Fprintf(b, "%s: %s for %s, %s; %s of %s\n", Plain(info.Dir),
			Count(info.Receipts, "receipt"), Count(info.Units, "unit"), Count(info.Logs, "log"), byteSize(info.Size), byteSize(info.Limit))
	})
}

// Daemon says whether a daemon is running, and what it watches.
func (p *Printer) Daemon(s workspace.DaemonStatus) error {
	fields := object{inline(s), {"usable", s.Usable()}}
	return p.print(fields, func(b *strings.Builder) {
		switch {
		case !s.Running:
			b.WriteString("no daemon is running\n")
		case !s.Usable():
			fmt.Fprintf(b, "daemon %d is of another build, user or container, and is not used; `revalidate daemon start` replaces it\n", s.PID)
		default:
			fmt.Fprintf(b, "daemon %d is running: %s watched, %d checked on disk\n", s.PID, Count(s.Watched, "folder"), s.Scanned)
		}
	})
}
