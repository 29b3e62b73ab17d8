package command

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// names returns the values of the placeholders that name the units, as a command in dir must spell them.
func names(dir string, units []depgraph.Unit) (values map[string]string, files []string) {
	spell := func(rel string) string {
		if from, err := filepath.Rel("/"+dir, "/"+rel); err == nil {
			rel = filepath.ToSlash(from)
		}
		return notAnOption(rel)
	}
	for _, u := range units {
		files = append(files, spell(u.Subject.Name))
	}
	u := units[0]
	return map[string]string{"file": files[0], "dir": spell(u.Folder()), "address": notAnOption(u.Name)}, slices.Compact(files)
}

func notAnOption(name string) string {
	if strings.HasPrefix(name, "-") {
		return "./" + name
	}
	return name
}

// excerpts are the temporary files behind {text} and {part}. Their names say
// nothing of where the content came from, since the verdict must not depend on that.
type excerpts struct {
	folder, text, part string
	subject            depgraph.Input
	firstLine          int
}

func writeExcerpts(w checkers.Workspace, subject depgraph.Input) (excerpts, error) {
	content, err := w.Files().Excerpt(subject)
	if err != nil {
		return excerpts{}, err
	}
	folder, err := os.MkdirTemp("", "revalidate-")
	if err != nil {
		return excerpts{}, err
	}
	e := excerpts{folder, filepath.Join(folder, "text.txt"), filepath.Join(folder, "part"+content.Extension), subject, content.FirstLine}
	if err = os.WriteFile(e.text, content.Text, 0o600); err == nil {
		err = os.WriteFile(e.part, content.Part, 0o600)
	}
	if err != nil {
		e.remove()
	}
	return e, err
}

func (e excerpts) remove() { _ = os.RemoveAll(e.folder) }

// place turns a line of an excerpt into a line of the file that it came from.
func (e excerpts) place(f depgraph.Finding) (depgraph.Finding, bool) {
	if e.folder == "" || !slices.Contains([]string{e.text, e.part, "-", "stdin", "<stdin>", "(standard input)"}, f.File) {
		return f, false
	}
	f.File, f.Line = e.subject.Name, e.firstLine+f.Line-1
	if e.firstLine == 0 {
		f.Line = 0
	}
	return f, true
}

// rename puts the placeholders in place of the temporary names, which are gone by the time that anyone reads the log.
func (e excerpts) rename(output []byte) []byte {
	if e.folder == "" {
		return output
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(output, []byte(e.text), []byte("{text}")), []byte(e.part), []byte("{part}"))
}

// locate returns the file that a process in dir meant by a path in its output. It
// tries the path from dir and from the root. Tools such as go test print it from some
// other folder, so it then looks for the one file with that ending that the process touched.
func locate(files *workspace.View, p *checkers.Process, dir, printed string) (string, bool) {
	tries := []string{filepath.Join(files.Absolute(dir), printed), files.Absolute(path.Clean(printed))}
	if filepath.IsAbs(printed) {
		physical, _ := filepath.EvalSymlinks(printed)
		tries = []string{printed, physical}
	}
	for _, abs := range tries {
		if rel, inside := files.Relative(filepath.Clean(abs)); inside {
			if st, _ := stamp.Follow(abs); st.Kind == stamp.File {
				return rel, true
			}
		}
	}
	var found []string
	for _, access := range p.Trace {
		if access.First.Kind == stamp.File && strings.HasSuffix(access.Path, "/"+printed) {
			if rel, inside := files.Relative(access.Path); inside {
				found = append(found, rel)
			}
		}
	}
	if len(found) != 1 {
		return "", false
	}
	return found[0], true
}
