package main

import (
	"bytes"
	"io/fs"
	"os"
)

// dataEdits changes one letter in the middle of each file under dir, if there is such a folder.
func dataEdits(root, dir string) (edits []edit, err error) {
	if !exists(root, dir) {
		return nil, nil
	}
	files := os.DirFS(root)
	err = fs.WalkDir(files, dir, func(file string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(files, file)
		middle := len(data) / 2
		if i := bytes.IndexFunc(data[middle:], func(r rune) bool { return 'a' <= r && r < 'z' }); i >= 0 {
			at := middle + i
			edits = append(edits, edit{
				Class: classData, Kind: "letter", File: file, Line: 1 + bytes.Count(data[:at], []byte("\n")),
				Offset: at, Old: string(data[at]), New: string(data[at] + 1),
			})
		}
		return err
	})
	return edits, err
}
