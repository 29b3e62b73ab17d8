// Package approvals reads and writes revalidate.approvals, the committed record
// of what people have approved and waived. It touches no other file.
//
// A decision is one line, so that a diff shows it whole and a merge keeps or
// drops it whole. Indented lines below it add detail.
package approvals

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/atomicfile"
	"revalidate/internal/region"
)

// FileName is the name of the file, which lies beside the config.
const FileName = "revalidate.approvals"

const (
	formatVersion = 1
	heading       = "# Written by `revalidate approve` and `revalidate waive`. Review every change to this file."

	waiverKind depgraph.SubjectKind = "waiver"
)

// File is the content of the file. The zero File has no decisions.
type File struct {
	Approvals []depgraph.Approval
	Waivers   []depgraph.Waiver
	// comments holds what people wrote above a decision, and under the zero subject what they wrote above the version.
	comments map[depgraph.Subject]string
	// trailing holds the comments after the last decision.
	trailing string
}

// Approve records approvals in place of any others of their subjects.
func (f *File) Approve(approvals ...depgraph.Approval) {
	subjects := map[depgraph.Subject]bool{}
	for _, a := range approvals {
		subjects[a.Subject] = true
	}
	f.Approvals = slices.DeleteFunc(f.Approvals, func(old depgraph.Approval) bool { return subjects[old.Subject] })
	f.Approvals = append(f.Approvals, approvals...)
}

// Waive records a waiver in place of any other of that name.
func (f *File) Waive(w depgraph.Waiver) {
	f.Waivers = append(slices.DeleteFunc(f.Waivers, func(old depgraph.Waiver) bool { return old.Name == w.Name }), w)
}

// Format returns the text of the file, sorted by kind and name.
func (f *File) Format() []byte {
	type entry struct {
		depgraph.Subject
		text string
	}
	var entries []entry
	for _, a := range f.Approvals {
		var b strings.Builder
		fmt.Fprintf(&b, "%s %s by=%s at=%s state=%s\n", a.Kind, quoteIfNeeded(a.Name), quoteIfNeeded(a.By), a.At.UTC().Format(time.RFC3339), a.State)
		for _, name := range slices.Sorted(maps.Keys(a.Parts)) {
			fmt.Fprintf(&b, "  saw %s state=%s\n", quoteIfNeeded(name), a.Parts[name])
		}
		entries = append(entries, entry{a.Subject, b.String()})
	}
	for _, w := range f.Waivers {
		var b strings.Builder
		fmt.Fprintf(&b, "%s %s by=%s at=%s until=%s reason=%s\n", waiverKind, quoteIfNeeded(w.Name), quoteIfNeeded(w.By), w.At.UTC().Format(time.RFC3339), w.Until, quoteIfNeeded(w.Reason))
		for _, unit := range slices.Sorted(slices.Values(w.Excuses)) {
			fmt.Fprintf(&b, "  excuses %s\n", quoteIfNeeded(unit))
		}
		entries = append(entries, entry{depgraph.Subject{Kind: waiverKind, Name: w.Name}, b.String()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(a.Compare(b.Subject), cmp.Compare(a.text, b.text)) })

	var b strings.Builder
	b.WriteString(heading + "\n" + f.comments[depgraph.Subject{}])
	fmt.Fprintf(&b, "version %d\n", formatVersion)
	entries = slices.Compact(entries)
	for i, e := range entries {
		// Git takes edits to neighbouring lines for a conflict, and a blank line keeps them apart.
		b.WriteByte('\n')
		if i == 0 || entries[i-1].Subject != e.Subject {
			b.WriteString(f.comments[e.Subject])
		}
		b.WriteString(e.text)
	}
	if f.trailing != "" {
		b.WriteString("\n" + f.trailing)
	}
	return []byte(b.String())
}

// quoteIfNeeded quotes text that is empty or has a special character, so that no text can add a line or be invisible to a reviewer.
func quoteIfNeeded(text string) string {
	quoted := strconv.Quote(text)
	if text == "" || len(quoted) != len(text)+2 || strings.ContainsAny(text, " ='") {
		return quoted
	}
	return text
}

// Load reads the file of the workspace at root, as [Parse] does. A missing file has no decisions.
func Load(root string) (*File, error) {
	path := filepath.Join(root, FileName)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &File{}, nil
	case err == nil && !info.Mode().IsRegular():
		// Through a link, decisions could be edited in a file that no code-owner rule protects.
		return &File{}, &Error{Message: "not a regular file", Hint: "put the file itself here, not a link or a folder"}
	case err == nil && info.Size() > region.MaxSize:
		return &File{}, &Error{Message: fmt.Sprintf("larger than %d MiB", region.MaxSize>>20), Hint: restoreHint}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return &File{}, &Error{Message: err.Error(), Hint: "make the file readable"}
	}
	return Parse(data)
}

// Save replaces the file of the workspace at root in one step, so that a crash or a full disk leaves the old one.
func (f *File) Save(root string) error {
	if err := atomicfile.Write(filepath.Join(root, FileName), f.Format(), 0o644); err != nil {
		return fmt.Errorf("cannot write %s, which stays as it was: %w", FileName, err)
	}
	return nil
}
