// Package testindex lists the tests in a workspace's source, now or before some edits, without asking their runner.
//
// It reads files, and keeps what it finds in the workspace's index.
package testindex

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
	"revalidate/internal/testcode"
	"revalidate/internal/wire"
	"revalidate/internal/workspace"
)

// Test is a test in the source, or a subtest that Go source names.
type Test struct {
	depgraph.TestID
	File string
	Line int
	// Name has its own after those of its groups. Notes and Sum are as in package testcode.
	Name, Notes, Sum string
	// Skipped says that it is marked never to run, and Empty that it neither asserts nor calls anything.
	Skipped, Empty bool
}

// Suite is the source of one check's tests.
type Suite struct {
	checkers.Layout
	// Dir is the check's folder.
	Dir string
}

// These are the names that projects give to the folders of their tests, helpers and fixtures, less any underscores
// around them. Those of the second list are also given to parts of a product, and so count only at the top.
const (
	testFolders    = " test tests testdata "
	topTestFolders = " testing test_data test-data testutil testutils fixtures snapshots golden mocks "
)

// IsSource reports whether a file is in the suite's language and folder. One that is data for tests is not.
func (s Suite) IsSource(file string) bool {
	return workspace.Within(file, s.Dir) && doublestar.MatchUnvalidated(s.Sources, file) && !strings.Contains("/"+file, "/testdata/")
}

// NamedForTests reports whether the name of a file, or that of a folder above it, says that it belongs to the tests.
func (s Suite) NamedForTests(file string) bool {
	isSource := s.IsSource(file)
	if isSource && (s.SharesNames || doublestar.MatchUnvalidated(s.TestFiles, path.Base(file))) {
		return doublestar.MatchUnvalidated(s.TestFiles, path.Base(file))
	}
	for i, folder := range strings.Split(path.Dir(file), "/") {
		name, atTop := " "+strings.Trim(folder, "_")+" ", i == 0 || strings.HasPrefix(file, s.Dir+"/"+folder+"/")
		if strings.Contains(testFolders, name) || (atTop || folder[0] == '_') && strings.Contains(topTestFolders, name) || atTop && isSource && folder == "spec" {
			return true
		}
	}
	return !isSource && slices.Contains([]string{".snap", ".snapshot", ".ambr", ".golden", ".expected", ".want", ".approved", ".txtar"}, path.Ext(file))
}

// Tests returns those of the suite, by file and in the order of the source. A file that cannot be read has none.
func (s Suite) Tests(f Files) []Test {
	files := slices.DeleteFunc(f.Match(s.Sources), func(file string) bool {
		return !s.IsSource(file) || !s.Inline && !s.NamedForTests(file) && !strings.Contains(strings.ToLower(path.Base(file)), "test")
	})
	found := make([][]Test, len(files))
	parallel.Each(len(files), 4, func(i int) {
		record, _ := f.derive(files[i], "tests 3", func(data []byte) string { return encode(testcode.Parse(files[i], data)) })
		for r := wire.NewReader(record); r.More() && r.OK(); {
			names := r.Strings()
			found[i] = append(found[i], Test{s.ID(files[i], names), files[i], r.Int(), strings.Join(names, " "), r.String(), r.String(), r.Bool(), r.Bool()})
		}
	})
	return slices.Concat(found...)
}

func encode(f *testcode.File) string {
	var w wire.Writer
	for _, test := range f.Tests() {
		sum, isEmpty := test.Sum(), f.IsEmpty(test)
		for _, d := range append([]*testcode.Decl{test}, test.Subtests...) {
			w.Strings(d.Path())
			w.Int(d.Line)
			if d == test {
				w.String(d.AllNotes())
			} else {
				w.String(d.Notes)
			}
			w.String(sum)
			w.Bool(d.Skipped())
			w.Bool(isEmpty)
		}
	}
	return string(w)
}
