package notes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/query"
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

// Do carries out a request in the workspace at or above a folder. Only receipts
// need the config, so a note can be left however broken the work is.
func Do(ctx context.Context, where engine.Request, r Request) (*Outcome, error) {
	e, err := engine.OpenStore(where)
	if err != nil {
		return nil, err
	}
	configErr := e.LoadConfig()
	o := &Outcome{listed: r.List}
	defer func() { o.Notices = append(o.Notices, e.Close()...) }()
	j := judge{ctx, e, e.Workspace.View(), sync.OnceValues(func() (*engine.State, error) {
		if configErr != nil {
			return nil, configErr
		}
		return e.Status(ctx, engine.Options{})
	})}
	return o, o.carryOut(r, bookOf(e.Workspace), j)
}

func (o *Outcome) carryOut(r Request, b book, j judge) error {
	doomed, err := toRemove(b, r)
	if err != nil {
		return err
	}
	if r.Add != nil {
		n, err := j.compose(r.Add)
		if err != nil {
			return err
		}
		if err := b.add(n); err != nil {
			return fmt.Errorf("the note was not saved: %w\nnotes need a writable %s in the workspace", err, workspace.StoreName)
		}
		o.Notes = []Entry{j.entry(n)}
	}
	for _, id := range doomed {
		if err := b.remove(id); err != nil {
			return fmt.Errorf("note %s was not removed: %w", id, err)
		}
		o.Removed = append(o.Removed, id)
	}
	if r.List {
		o.Notes, o.Notices = j.all(b)
	}
	return nil
}

func toRemove(b book, r Request) ([]string, error) {
	if !r.Clear && len(r.Remove) == 0 {
		return nil, nil
	}
	ids, err := b.ids()
	if err != nil {
		return nil, err
	}
	for _, id := range r.Remove {
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("no note has the id %q, so nothing was changed\nsee `revalidate note --list`", id)
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !r.Clear && !slices.Contains(r.Remove, id) }), nil
}

// compose makes a note of a draft, bound to what its addresses hold now.
func (j judge) compose(d *Draft) (*note, error) {
	n := &note{
		Version: formatVersion, Time: j.engine.Request.Now().UTC(), Kind: d.Kind, Text: strings.TrimSpace(d.Text),
		Receipts: make([]string, len(d.Receipts)), About: make([]subject, len(d.About)),
	}
	if err := n.validate(); err != nil {
		return nil, err
	}
	var err error
	for i, address := range d.About {
		if n.About[i], err = j.bind(address); err != nil {
			return nil, fmt.Errorf("%w\nthe note was not saved; `revalidate regions FILE` lists a file's addresses", err)
		}
	}
	for i, id := range d.Receipts {
		if n.Receipts[i], err = j.cite(id); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (j judge) bind(address string) (subject, error) {
	if address == "" || !utf8.ValidString(address) {
		return subject{}, fmt.Errorf("%q is not an address that a note can hold", address)
	}
	files, err := query.OpenFiles(j.engine.Request)
	if err != nil {
		return subject{}, err
	}
	if address, err = files.Address(address); err != nil {
		return subject{}, err
	}
	in := j.view.Resolve(address)
	digest, err := j.view.Digest(in)
	if err == nil && digest.Absent() {
		err = errors.New(j.view.Missing(in))
	}
	return subject{address, digest.String()}, err
}

// cite refuses a receipt that does not exist. One that no longer holds may hold again.
func (j judge) cite(text string) (string, error) {
	id, err := depgraph.ParseReceiptID(text)
	if err != nil {
		return "", err
	}
	s, err := j.state()
	if err == nil {
		_, err = query.Inspect(j.ctx, j.engine, s, id)
	}
	if errors.Is(err, query.ErrNoReceipt) {
		err = fmt.Errorf("there is no receipt %s\nthe note was not saved; `revalidate why NAME` gives a check's receipt", id)
	}
	return id.String(), err
}
