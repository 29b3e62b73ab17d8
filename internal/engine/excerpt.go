package engine

import (
	"errors"
	"io"
	"path"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/workspace"
)

// Document returns a file, to be parsed on demand.
func (w *world) Document(rel string) (*region.Document, error) { return w.view.Document(rel) }

// DrawsOn returns the other files from which the regions of a file take something.
func (w *world) DrawsOn(rel string) []depgraph.Input { return w.view.DrawsOn(rel) }

// Exists reports whether a path leads to a file or a folder.
func (w *world) Exists(rel string) (bool, error) { return w.view.Exists(rel) }

// Find returns a region, or a whole file as one, with its document.
func (w *world) Find(in depgraph.Input) (*region.Document, region.Region, error) {
	doc, err := w.view.Document(in.Name)
	if err != nil {
		return nil, region.Region{}, err
	}
	r, err := doc.Find(in.Selector)
	if _, missing := errors.AsType[*region.NotFoundError](err); missing {
		err = &missingError{in.String(), w.view.Missing(in)}
	} else if err != nil {
		err = workspace.InFile(in.Name, err)
	}
	return doc, r, err
}

// Text returns the text of a file or region.
func (w *world) Text(in depgraph.Input) ([]byte, error) {
	if in.Selector == "" && !region.IsOffice(in.Name) {
		data, err := w.view.Content(in.Name)
		if text, notText := region.Decode(data); notText == nil {
			return text, err
		}
		return data, err
	}
	doc, r, err := w.Find(in)
	if err != nil {
		return nil, err
	}
	return doc.Text(r), nil
}

func (w *world) Excerpt(in depgraph.Input) (checkers.Excerpt, error) {
	text, err := w.Text(in)
	if err != nil {
		return checkers.Excerpt{}, err
	}
	e := checkers.Excerpt{Text: text, Extension: path.Ext(in.Name)}
	if in.Selector == "" {
		if e.Part, err = w.view.Content(in.Name); !region.IsBinary(in.Name) {
			e.FirstLine = 1
		}
		return e, err
	}
	doc, r, err := w.Find(in)
	if err != nil {
		return e, err
	}
	e.FirstLine = r.StartLine
	if e.Part, e.Extension, err = doc.Cut(r); err != nil {
		return e, workspace.InFile(in.Name, err)
	}
	return e, nil
}

// identifyRegion writes what stands for a region's content, and returns its first line.
func (w *world) identifyRegion(to io.Writer, in depgraph.Input) (line int, err error) {
	doc, r, err := w.Find(in)
	if err == nil {
		doc.Identify(to, r)
	}
	return r.StartLine, err
}
