//go:build unix

package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
)

// fixture is a workspace on disk.
type fixture struct {
	testing.TB
	*Workspace
}

// newFixture makes entries that are spelled "file", "file=content", "folder/" or "link->target".
func newFixture(t testing.TB, entries ...string) fixture {
	f := openFixture(t, t.TempDir(), "")
	f.put(entries...)
	return f
}

func openFixture(t testing.TB, root, index string) fixture {
	w, err := Open(root, filepath.Join(root, StoreName), os.Environ(), func() string { return index })
	if err != nil {
		t.Fatal(err)
	}
	return fixture{t, w}
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) put(entries ...string) {
	f.Helper()
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		name, target, isLink := strings.Cut(name, "->")
		abs := f.Absolute(name)
		f.ok(os.MkdirAll(filepath.Dir(abs), 0o755))
		switch {
		case isLink:
			f.ok(os.RemoveAll(abs))
			f.ok(os.Symlink(target, abs))
		case !strings.HasSuffix(name, "/"):
			f.ok(os.WriteFile(abs, []byte(content), 0o644))
		}
	}
}

// settle waits until the stamps of all that was written so far can be trusted.
func (f fixture) settle() {
	for st := (stamp.Stamp{Sum: 1, Changed: stamp.Time(time.Now().UnixNano() | 1), Kind: stamp.File, Size: 1 << 19}); !settled(st); {
		time.Sleep(5 * time.Millisecond)
	}
}

func (f fixture) digest(in depgraph.Input) depgraph.Digest {
	f.Helper()
	d, err := f.View().Digest(in)
	f.ok(err)
	if s, err := f.View().Expand(in); err != nil || s.Digest != d {
		f.Fatalf("%v: Digest gives %v, and Survey %v, %v", in, d, s.Digest, err)
	}
	return d
}

func (f fixture) matches(in depgraph.Input) []string {
	f.Helper()
	found, err := f.View().Matches(in)
	f.ok(err)
	var addresses []string
	for _, m := range found {
		addresses = append(addresses, m.Address())
	}
	slices.Sort(addresses)
	return addresses
}

func fileInput(name string) depgraph.Input { return depgraph.Input{Kind: depgraph.File, Name: name} }

func globInput(name string) depgraph.Input { return depgraph.Input{Kind: depgraph.Glob, Name: name} }

func regionInput(name, selector string) depgraph.Input {
	return depgraph.Input{Kind: depgraph.Region, Name: name, Selector: selector}
}
