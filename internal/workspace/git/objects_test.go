package git

import (
	"slices"
	"strings"
	"testing"
)

const someID = "01234567890123456789"

func TestTreeIsSortedByNameAlone(t *testing.T) {
	entries, ok := parseTree("100755 a.b\x00"+someID+"40000 a\x00"+someID+"160000 b c\x00"+someID, len(someID))
	if want := []Entry{{"a", someID, Folder}, {"a.b", someID, Executable}, {"b c", someID, Submodule}}; !ok || !slices.Equal(entries, want) {
		t.Fatalf("entries are %q, want %q", entries, want)
	}
}

func FuzzTree(f *testing.F) {
	for _, head := range []string{"100644 a", "40000 ..", "120000 a/b", "100644 ", "7 a", "100644 z"} {
		f.Add(head + "\x00" + someID + "100644 z\x00" + someID)
	}
	f.Fuzz(func(t *testing.T, data string) {
		entries, ok := parseTree(data, len(someID))
		for i, e := range entries {
			plain := strings.Trim(e.Name, ".") != "" || len(e.Name) > 2
			if ok && (!plain || strings.Contains(e.Name, "/") || len(e.ID) != len(someID) || e.Mode == 0 || i > 0 && entries[i-1].Name >= e.Name) {
				t.Fatalf("accepted %q", entries)
			}
		}
	})
}

func FuzzHeader(f *testing.F) {
	id := ID(someID).String()
	f.Add("tree " + id + "\nparent " + id + "\nauthor A\n\nparent " + id + "\n")
	f.Add("parent " + id + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		h, err := parseHeader(text)
		if err != nil {
			return
		}
		var want strings.Builder
		want.WriteString("tree " + h.Tree.String() + "\n")
		for _, parent := range h.Parents {
			want.WriteString("parent " + parent.String() + "\n")
		}
		if !strings.HasPrefix(strings.ToLower(text), want.String()) {
			t.Fatalf("read %q from %q", want.String(), text)
		}
	})
}
