package workspace

import (
	"errors"
	"io"

	"revalidate/internal/region"
	"revalidate/internal/stamp"
)

// Stream writes the bytes of a file of any size to w. What is no regular file,
// such as a link that leads nowhere, has none.
func (v *View) Stream(rel string, w io.Writer) error {
	abs := v.Absolute(rel)
	st, err := stamp.Behind(abs)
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
	return err
}
