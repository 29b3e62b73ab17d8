package install

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"revalidate/internal/result"
)

// Whatever the settings hold, install either leaves them alone or adds its hooks, once.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{"", "{}", `{"a":1}`, "{\r\n\t\"hooks\": {\"Stop\": [{\"hooks\": []}]}\r\n}", "// c\n{\"hooks\": [],}", "\ufeff{\"hooks\":null}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		name := filepath.Join(dir, ".gemini/settings.json")
		if err := errors.Join(os.Mkdir(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600), os.WriteFile(filepath.Join(dir, "revalidate.toml"), nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		after := func(do func(string, []string) (*result.Installation, error)) (string, error) {
			_, err := do(dir, []string{"gemini"})
			data, _ := os.ReadFile(name) // uninstall may remove it
			return string(data), err
		}
		install := func(dir string, targets []string) (*result.Installation, error) { return Install(dir, nil, targets) }
		once, err := after(install)
		if err != nil {
			if once != text {
				t.Fatalf("%v, and yet it wrote %q", err, once)
			}
			return
		}
		if twice, err := after(install); err != nil || twice != once || once == text {
			t.Fatalf("%v: %q, then %q", err, once, twice)
		}
		if left, err := after(Uninstall); err != nil || strings.Count(left, "revalidate") > strings.Count(text, "revalidate") {
			t.Fatalf("%v: uninstall left %q", err, left)
		}
	})
}
