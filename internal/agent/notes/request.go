package notes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"revalidate/cache/notefiles"
	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/report"
	"revalidate/internal/workspace"
)

// Draft is a note as its author gives it.
type Draft struct {
	Kind Kind
	Text string
	// About has addresses, read from the current folder first and then from the workspace's root.
	Receipts, About []string
}

// Request says what to do with the notes. Nothing is done unless all of it is valid.
type Request struct {
	Add *Draft
	// Remove has ids, and Clear stands for those of all notes that were there before.
	Remove []string
	Clear  bool
	List   bool
}

// Outcome is what came of a request.
type Outcome struct {
	// Notes has all notes if they were to be listed, and otherwise the new one.
	Notes   []Entry
	Removed []string
	Notices []string

	listed bool
}

// Do carries out a request. Only receipts need the config, so a note can be added even if the config does not load.
func Do(ctx context.Context, where engine.Request, r Request) (*Outcome, error) {
	e, err := engine.OpenStore(where)
	if err != nil {
		return nil, err
	}
	configErr := e.LoadConfig()
	o := &Outcome{listed: r.List}
	defer func() { o.Notices = append(o.Notices, e.Close()...) }()
	v := verifier{ctx, e, e.Workspace.View(), sync.OnceValues(func() (*engine.State, error) {
		if configErr != nil {
			return nil, configErr
		}
		return e.Status(ctx, engine.Options{})
	})}
	return o, o.apply(r, notefiles.Of(e.Workspace), v)
}

func (o *Outcome) apply(r Request, f notefiles.Folders, v verifier) error {
	removals, err := toRemove(f, r)
	if err != nil {
		return err
	}
	if r.Add != nil {
		n, err := v.compose(r.Add)
		if err != nil {
			return err
		}
		if unsafe, err := add(f, n); err != nil {
			return fmt.Errorf("the note was not saved: %w\nnotes need a writable .git, home folder or %s", err, workspace.StoreName)
		} else if unsafe != nil {
			o.Notices = append(o.Notices, fmt.Sprintf("the note is only in %s for now, so do not delete that: %v", workspace.StoreName, unsafe))
		}
		o.Notes = []Entry{v.entry(n)}
	}
	for _, id := range slices.Sorted(maps.Keys(removals)) {
		if err := notefiles.Remove(removals[id]); err != nil {
			return fmt.Errorf("note %s was not removed: %w", id, err)
		}
		o.Removed = append(o.Removed, id)
	}
	if r.List {
		notes, unread := v.all(f)
		o.Notes, o.Notices = notes, append(o.Notices, unread...)
	}
	return nil
}

// toRemove returns the copies of the notes that a request removes, by id.
func toRemove(f notefiles.Folders, r Request) (map[string][]string, error) {
	if !r.Clear && len(r.Remove) == 0 {
		return nil, nil
	}
	copies, err := f.List()
	if err != nil {
		return nil, err
	}
	for _, id := range r.Remove {
		if copies[id] == nil {
			return nil, fmt.Errorf("no note has the id %q, so nothing was changed\nsee `revalidate note --list`", id)
		}
	}
	maps.DeleteFunc(copies, func(id string, _ []string) bool { return !r.Clear && !slices.Contains(r.Remove, id) })
	return copies, nil
}

// compose turns a draft into a note, with the current digest of each address that it is about.
func (v verifier) compose(d *Draft) (*note, error) {
	n := &note{
		Version: formatVersion, Time: v.engine.Request.Now().UTC(), Kind: d.Kind, Text: v.engine.Secrets.String(strings.TrimSpace(d.Text)),
		Receipts: make([]string, len(d.Receipts)), About: make([]subject, len(d.About)),
	}
	if err := n.validate(); err != nil {
		return nil, err
	}
	var err error
	for i, address := range d.About {
		if n.About[i], err = v.subjectAt(address); err != nil {
			return nil, fmt.Errorf("%w\nthe note was not saved; `revalidate regions FILE` lists a file's addresses", err)
		}
	}
	for i, id := range d.Receipts {
		if n.Receipts[i], err = v.receiptID(id); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (v verifier) subjectAt(address string) (subject, error) {
	if address == "" || !utf8.ValidString(address) {
		return subject{}, fmt.Errorf("%q is not an address that a note can hold", address)
	}
	files, err := query.OpenFiles(v.engine.Request)
	if err != nil {
		return subject{}, err
	}
	if address, err = files.Address(address); err != nil {
		return subject{}, err
	}
	in := v.view.Resolve(address)
	digest, err := v.view.Digest(in)
	if err == nil && digest.Absent() {
		err = errors.New(v.view.Missing(in))
	}
	return subject{address, digest.String()}, err
}

// receiptID returns an id in its usual spelling, and refuses one that is not in the store.
// It accepts a receipt that does not hold, since that may hold again.
func (v verifier) receiptID(text string) (string, error) {
	id, err := depgraph.ParseReceiptID(text)
	if err != nil {
		return "", err
	}
	s, err := v.state()
	if err == nil {
		_, err = query.Inspect(v.ctx, v.engine, s, id)
	}
	if errors.Is(err, query.ErrNoReceipt) {
		err = fmt.Errorf("there is no receipt %s\nthe note was not saved; `revalidate why NAME` gives a check's receipt", id)
	}
	return id.String(), err
}

// Print writes what was added, removed or listed.
func (o *Outcome) Print(p *report.Printer) error {
	p.Notices = append(p.Notices, o.Notices...)
	var b strings.Builder
	if len(o.Removed) > 0 || len(o.Notes) == 0 && !o.listed {
		fmt.Fprintf(&b, "removed %s\n", report.Count(len(o.Removed), "note"))
	}
	if o.listed && len(o.Notes) == 0 {
		b.WriteString("no notes\n")
	}
	for i, e := range o.Notes {
		const lastLine = 60
		block := "noted " + e.heading()
		if o.listed {
			block = e.heading() + e.body()
		}
		if i > 0 && p.MaxBytes > 0 && b.Len()+len(block) > p.MaxBytes-lastLine {
			fmt.Fprintf(&b, "... and %d more; --max-bytes 0 shows all\n", len(o.Notes)-i)
			break
		}
		b.WriteString(block)
	}
	return p.Print(struct {
		Notes   []Entry  `json:"notes"`
		Removed []string `json:"removed"`
	}{append([]Entry{}, o.Notes...), append([]string{}, o.Removed...)}, b.String())
}

func (e *Entry) heading() string {
	s := fmt.Sprintf("%s  %s  %s", e.ID, e.Kind, e.State)
	if len(e.Reasons) > 0 {
		s += ": " + strings.Join(e.Reasons, "; ")
	}
	return s + "\n"
}

// body marks each line of the text, so that none can be mistaken for a heading.
func (e *Entry) body() string {
	var b strings.Builder
	for line := range strings.Lines(e.Text) {
		b.WriteString("  | " + report.Plain(strings.TrimRight(line, "\r\n")) + "\n")
	}
	if len(e.About) > 0 {
		b.WriteString("  about: " + report.Plain(strings.Join(e.About, ", ")) + "\n")
	}
	return b.String()
}
