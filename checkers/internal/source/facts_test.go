package source

import (
	"strings"
	"testing"
)

func TestSectionCountsOnlyWhatItsReaderWouldNotice(t *testing.T) {
	const file = "[tox]\nenvlist =\n  py39\n[pytest]\naddopts = -q\n  -x\n[flake8]\nmax = 80\n"
	for _, c := range []struct {
		old, now string
		counts   bool
	}{
		{"py39", "py313", false}, {"80", "99\n# A comment.\nmore = 1", false},
		{"-x", "-v", true}, {"max = 80", "not a setting", true}, {"max = 80", "max = 80\nmax = 81", true}, {"[flake8]", "[tox]", true},
	} {
		if counts := SectionOf([]byte(file), "pytest") != SectionOf([]byte(strings.Replace(file, c.old, c.now, 1)), "pytest"); counts != c.counts {
			t.Errorf("%q for %q: got %v", c.now, c.old, counts)
		}
	}
}
