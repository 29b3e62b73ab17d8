package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"revalidate/bench/harness"
)

// Git's modes for a path.
const (
	absent     = "000000"
	regular    = "100644"
	executable = "100755"
	link       = "120000"
	submodule  = "160000"
)

// An edit is one call of an agent's tool. It leaves a file with a mode and a content.
type edit struct {
	file, mode, content string
	// before and after are the lines of a hunk, with its context. Both are empty if the whole file is written.
	before, after string
}

func git(args ...string) string {
	return harness.Side{Dir: project.Checkout}.Output(append([]string{"git", "--literal-pathspecs"}, args...)...)
}

// editsBetween returns the edits that lead from one commit to another, in some files or else in all.
func editsBetween(from, to string, byHunk bool, files ...string) (edits []edit) {
	raw := git(append([]string{"diff-tree", "-r", "-z", from, to, "--"}, files...)...)
	for entry := range slices.Chunk(strings.FieldsFunc(raw, func(r rune) bool { return r == 0 }), 2) {
		fields := strings.Fields(entry[0][1:])
		oldMode, oldBlob, newBlob := fields[0], fields[2], fields[3]
		whole := edit{file: entry[1], mode: fields[1]}
		if oldMode == submodule || whole.mode == submodule {
			continue
		} else if whole.mode != absent {
			whole.content = git("cat-file", "blob", newBlob)
		}
		var parts []edit
		if byHunk && oldMode == whole.mode && oldMode != link {
			parts = hunks(whole, git("cat-file", "blob", oldBlob), git("diff-tree", "-p", from, to, "--", whole.file))
		}
		if len(parts) == 0 {
			parts = []edit{whole}
		}
		edits = append(edits, parts...)
	}
	return edits
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@`)

// hunks splits the edit of a whole file. After each hunk, the file is new down to there and old below.
func hunks(whole edit, old, patch string) (edits []edit) {
	oldLines, newLines := strings.SplitAfter(old, "\n"), strings.SplitAfter(whole.content, "\n")
	span := func(first, length string) (start, end int) {
		start = max(harness.Must(strconv.Atoi(first))-1, 0) // an empty file is said to start at line 0
		return start, start + harness.Must(strconv.Atoi(cmp.Or(length, "1")))
	}
	for _, m := range hunkHeader.FindAllStringSubmatch(patch, -1) {
		oldStart, oldEnd := span(m[1], m[2])
		newStart, newEnd := span(m[3], m[4])
		e := whole
		e.before, e.after = strings.Join(oldLines[oldStart:oldEnd], ""), strings.Join(newLines[newStart:newEnd], "")
		e.content = strings.Join(slices.Concat(newLines[:newEnd], oldLines[oldEnd:]), "")
		edits = append(edits, e)
	}
	return edits
}

func (e edit) apply(dir string) {
	path := filepath.Join(dir, e.file)
	// Nothing is ever written through a link.
	if info, err := os.Lstat(path); err == nil && (!info.Mode().IsRegular() || e.mode == absent || e.mode == link) {
		harness.Check(os.RemoveAll(path))
	}
	if e.mode == absent {
		return
	}
	harness.Check(os.MkdirAll(filepath.Dir(path), 0o777))
	if e.mode == link {
		harness.Check(os.Symlink(e.content, path))
		return
	}
	harness.Check(os.WriteFile(path, []byte(e.content), 0o666))
	harness.Check(os.Chmod(path, map[string]os.FileMode{regular: 0o644, executable: 0o755}[e.mode]))
}

// commitEdits commits edits that have been applied, new files included.
func commitEdits(c *harness.Copy, message string, edits []edit) {
	var files []string
	for _, e := range edits {
		if e.mode != absent {
			files = append(files, e.file)
		}
	}
	c.Commit(message, files...)
}
