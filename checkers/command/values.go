package command

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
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
func (e excerpts) place(printed string, line int) (string, int, bool) {
	if e.folder == "" || !slices.Contains([]string{e.text, e.part, "-", "stdin", "<stdin>", "(standard input)"}, printed) {
		return "", line, false
	}
	if e.firstLine == 0 {
		return e.subject.Name, 0, true
	}
	return e.subject.Name, e.firstLine + line - 1, true
}

// rename puts the placeholders in place of the temporary names, which are gone by the time that anyone reads the log.
func (e excerpts) rename(output []byte) []byte {
	if e.folder == "" {
		return output
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(output, []byte(e.text), []byte("{text}")), []byte(e.part), []byte("{part}"))
}
