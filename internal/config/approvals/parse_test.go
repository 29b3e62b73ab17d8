package approvals

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

const sample = `# ours
version 1

# why
check lint by="A <a@example.com>" at=2026-01-02T03:04:05Z state=absent

waiver "a b" by=x at=2026-01-02T03:04:05Z until=2026-02-01 reason="line\nbreak"
  excuses tests:TestA
`

func TestFormatKeepsDecisionsAndComments(t *testing.T) {
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), strings.ReplaceAll(sample, "\n", "\r"), strings.TrimSpace(sample)} {
		f, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(f.Format()); !strings.HasSuffix(got, sample) || f.Waivers[0].Reason != "line\nbreak" {
			t.Errorf("%q became\n%s", text, got)
		}
	}
}

func TestFaultsAreLocated(t *testing.T) {
	for _, c := range []struct {
		old, new string
		line     int
	}{{"version 1", "version 2", 2}, {"# why", "<<<<<<< ours", 4}, {"state=absent", "", 5}, {"2026-02-01", "soon", 7}, {`break"`, "break", 7}} {
		_, err := Parse([]byte(strings.Replace(sample, c.old, c.new, 1)))
		if wrong, ok := errors.AsType[*Error](err); !ok || wrong.Line != c.line || wrong.Hint == "" {
			t.Errorf("%q for %q: got %v, want a fault at line %d", c.new, c.old, err, c.line)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse([]byte(text))
		if err != nil {
			return
		}
		again, err := Parse(file.Format())
		if err != nil || !bytes.Equal(again.Format(), file.Format()) {
			t.Fatalf("%v in\n%s", err, file.Format())
		}
	})
}
