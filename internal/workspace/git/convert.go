package git

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"runtime"
	"strings"
)

// A checkout may put other bytes on disk than a blob holds. Two conversions can be
// confirmed without running a filter: line endings, and large files kept by Git LFS.
// Any other makes the file look changed.

var attributeNames = []string{"text", "eol", "filter"}

// attributesOf returns the value of each of attributeNames for a path: "set", "unset", "unspecified" or a word.
func (r *Repository) attributesOf(path string) map[string]string {
	values := map[string]string{}
	err := r.attributes.request(path+"\x00", func(out *bufio.Reader) error {
		var fields [3]string // the path, a name and its value
		for i := range len(fields) * len(attributeNames) {
			field, err := out.ReadString(0)
			if err != nil {
				return err
			}
			if fields[i%3] = field[:len(field)-1]; i%3 == 2 {
				values[fields[1]] = fields[2]
			}
		}
		return nil
	})
	if err != nil {
		return map[string]string{"text": "unset"}
	}
	return values
}

// lineEndings says for which text files the settings ask for CRLF: all, or those that attributes mark as text.
type lineEndings struct{ all, marked bool }

func (r *Repository) readLineEndings() lineEndings {
	auto, _ := r.Output("config", "--type=bool-or-str", "core.autocrlf") // not set, if it fails
	eol, _ := r.Output("config", "core.eol")
	crlf := eol == "crlf" || eol != "lf" && runtime.GOOS == "windows"
	return lineEndings{all: auto == "true", marked: auto == "true" || auto != "input" && crlf}
}

// WritesWithCRLF reports whether data is the blob with CRLF for each LF, and a checkout would write it so at path.
func (r *Repository) WritesWithCRLF(blob ID, path string, data []byte) bool {
	lines := bytes.Count(data, []byte("\r\n"))
	if lines == 0 || lines != bytes.Count(data, []byte("\n")) || lines != bytes.Count(data, []byte("\r")) || bytes.IndexByte(data, 0) >= 0 ||
		!blob.IsBlobOf(bytes.ReplaceAll(data, []byte("\r"), nil)) {
		return false
	}
	switch a := r.attributesOf(path); {
	case a["text"] == "unset" || a["eol"] == "lf":
		return false
	case a["eol"] == "crlf":
		return true
	case a["text"] == "unspecified":
		return r.lineEndings().all
	}
	return r.lineEndings().marked
}

// MaxPointer is the size of the largest blob that can stand for a file in Git LFS.
const MaxPointer = 1024

// IsLFSPointer reports whether a blob's text stands for this content in Git LFS, and a checkout would fetch that to path.
func (r *Repository) IsLFSPointer(text, path string, content io.Reader) bool {
	if !strings.HasPrefix(text, "version ") || !strings.Contains(text, "\noid sha256:") || r.attributesOf(path)["filter"] != "lfs" {
		return false
	}
	h := sha256.New()
	size, err := io.Copy(h, content)
	return err == nil && strings.HasSuffix(text, fmt.Sprintf("\noid sha256:%x\nsize %d\n", h.Sum(nil), size))
}
