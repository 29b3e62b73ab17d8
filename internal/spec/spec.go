package spec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"revalidate/internal/region"
)

// MaxSize is the size in bytes of the largest spec or task list that is read.
const MaxSize = 1 << 20

// File is a spec or a task list. Its path is relative to the workspace, with slashes.
type File struct {
	Path string
	Data []byte
}

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

// String returns file:line.
func (p Place) String() string { return p.File + ":" + strconv.Itoa(p.Line) }

// Requirement is one thing that a spec asks for.
type Requirement struct {
	// Name is unique in its set, and depends on no other spec: "001-login/FR-001", "auth/user-login".
	// It has no colon, space or glob character.
	Name string
	// ID and Title are as the spec writes them. Either may be empty.
	ID, Title string
	// Text is the whole wording on one line. Wrapping, emphasis, checkboxes and list markers leave no mark on it.
	Text string
	Place

	spec    string // the part of Name before the id or the title
	id      id     // zero if there is no ID, or only a tag
	tags    []id   // the ids among a scenario's tags, which other scenarios may have too
	stories []int  // the user stories that it belongs to
}

// The kinds of Problem.
const (
	DuplicateID    = "duplicate-id"
	UnknownID      = "unknown-id"
	AmbiguousID    = "ambiguous-id"
	UnreadableSpec = "unreadable-spec"
)

// Problem is a mistake in a spec or in a citation.
type Problem struct {
	Kind string
	Place
	// Message begins with the place, names any other place that is involved, and says what to do next.
	Message string
}

func problem(kind string, at Place, format string, args ...any) Problem {
	return Problem{kind, at, at.String() + ": " + fmt.Sprintf(format, args...)}
}

// Set is the requirements of a project. Its methods may be called from several goroutines at once.
type Set struct {
	Requirements []*Requirement // sorted by Name
	Problems     []Problem      // sorted by place

	byName map[string]*Requirement
	index  index
	specs  []*document
	// archive has the paths of the deltas in archived changes, which say what the tasks beside them belong to.
	archive []string
	// taskLists are kept as text, since only Claims needs what is in them.
	taskLists []File
}

// document is what one spec file says.
type document struct {
	path, name   string
	requirements []*Requirement
	delta        delta
	tasks        []task
}

// Read returns the requirements in specs. The order of the files does not matter, and a file that is also among tasks is
// only a task list. An id that is defined twice gives one requirement, with the first place and both wordings, and a
// problem. So does a title that stands in for an id. A file that is unreadable or larger than [MaxSize] gives a problem.
func Read(specs, tasks []File) *Set {
	s := &Set{byName: map[string]*Requirement{}}
	seen := map[string]bool{}
	s.taskLists = s.decodeAll(tasks, seen)
	for _, f := range s.decodeAll(specs, seen) {
		if archived(f.Path) {
			s.archive = append(s.archive, f.Path)
		} else if doc, err := parse(f); err != nil {
			s.unreadable(f.Path, err)
		} else {
			s.specs = append(s.specs, doc)
		}
	}
	dropRepeatsOfMainFile(s.specs)
	for _, doc := range s.specs {
		for _, r := range doc.requirements {
			s.add(r)
		}
	}
	s.applyDeltas()
	s.Requirements = slices.SortedFunc(maps.Values(s.byName), compareNames)
	slices.SortStableFunc(s.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	s.index = newIndex(s.Requirements)
	return s
}

func compareNames(a, b *Requirement) int { return cmp.Compare(a.Name, b.Name) }

// decodeAll returns the readable files that were not seen before, as UTF-8 and sorted by path.
func (s *Set) decodeAll(files []File, seen map[string]bool) (decoded []File) {
	for _, f := range files {
		if seen[f.Path] {
			continue
		}
		seen[f.Path] = true
		if text, err := decode(f.Data); err != nil {
			s.unreadable(f.Path, err)
		} else {
			decoded = append(decoded, File{f.Path, text})
		}
	}
	slices.SortFunc(decoded, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return decoded
}

func decode(data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than %d MiB; split it into several files", MaxSize>>20)
	}
	text, err := region.Decode(data)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it has a zero byte, as UTF-16 without a byte order mark does; save it as UTF-8")
	}
	// The parsers know neither a lone carriage return nor the no-break spaces of pasted text.
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), []byte("\u00a0"), []byte(" ")), err
}

func (s *Set) unreadable(file string, err error) {
	at, reason := Place{file, 1}, err.Error()
	if syntax, ok := errors.AsType[*region.SyntaxError](err); ok {
		at.Line, reason = max(1, syntax.Line), syntax.Message
	}
	s.Problems = append(s.Problems, problem(UnreadableSpec, at, "cannot read the file: %s", reason))
}

func parse(f File) (*document, error) {
	doc := &document{path: f.Path, name: specName(f.Path)}
	if strings.EqualFold(path.Ext(f.Path), ".feature") {
		return doc, doc.readGherkin(f.Data)
	}
	page := parseMarkdown(f.Data)
	// In this order, since an id within an OpenSpec requirement or a Kiro criterion defines nothing.
	doc.readOpenSpec(page)
	doc.readKiro(page)
	doc.readIDs(page)
	doc.tasks = readTasks(f.Path, page)
	return doc, nil
}

// define returns a requirement of the document. label is the end of its name.
func (d *document) define(label string, line int) *Requirement {
	return &Requirement{Name: d.name + "/" + label, Place: Place{d.path, line}, spec: d.name}
}

func (s *Set) add(r *Requirement) {
	first := s.byName[r.Name]
	if first == nil {
		s.byName[r.Name] = r
		return
	}
	what := "id"
	if path.Base(r.Name) != r.ID {
		what = "title"
	}
	s.Problems = append(s.Problems, problem(DuplicateID, r.Place, "%s is already defined at %s; give one of them another %s", r.Name, first.Place, what))
	first.Text += " " + r.Text
	first.tags = append(first.tags, r.tags...)
	first.stories = append(first.stories, r.stories...)
}

// dropRepeatsOfMainFile removes the ids that a file such as plan.md repeats from the spec.md beside it.
func dropRepeatsOfMainFile(docs []*document) {
	type idInFolder struct {
		folder string
		id     id
	}
	defined := map[idInFolder]bool{}
	for _, doc := range docs {
		if isMainFile(doc.path) {
			for _, r := range doc.requirements {
				defined[idInFolder{path.Dir(doc.path), r.id}] = r.id.prefix != ""
			}
		}
	}
	for _, doc := range docs {
		if !isMainFile(doc.path) {
			doc.requirements = slices.DeleteFunc(doc.requirements, func(r *Requirement) bool { return defined[idInFolder{path.Dir(doc.path), r.id}] })
		}
	}
}
