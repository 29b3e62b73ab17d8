package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/stamp"
)

// Stream writes the bytes of a file of any size to w. What is no regular file,
// such as a link that leads nowhere, has none.
func (v *View) Stream(rel string, w io.Writer) error {
	abs := v.Absolute(rel)
	st, err := stamp.Follow(abs)
	if err != nil || st.Kind != stamp.File {
		return err
	}
	if st.Size <= region.MaxSize {
		data, err := v.Content(rel)
		_, writeErr := w.Write(data)
		return errors.Join(err, writeErr)
	}
	f, err := stamp.Open(abs)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, io.LimitReader(f, st.Size))
	if was, _ := v.file(rel); err == nil {
		if is, _ := v.View().file(rel); is.digest != was.digest {
			return fmt.Errorf("%s %w", rel, ErrChangedDuringRead)
		}
	}
	return err
}

// StreamProgram writes the bytes behind an input of kind Program to w, if it is a file.
func (v *View) StreamProgram(in depgraph.Input, w io.Writer) error {
	abs := v.programPath(in.Name)
	if st, err := stamp.Follow(abs); err != nil || st.Kind != stamp.File || in.Qualifier == (depgraph.LinkTarget{}) {
		return err
	}
	before, err := v.Digest(in)
	f, openErr := stamp.Open(abs)
	if err = cmp.Or(openErr, err); openErr != nil {
		return err
	}
	defer f.Close()
	_, copyErr := io.Copy(w, f)
	if after, _ := v.Read(in); after.Digest != before {
		return fmt.Errorf("%s %w", abs, ErrChangedDuringRead)
	}
	return cmp.Or(err, copyErr)
}
