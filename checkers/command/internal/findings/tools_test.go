package findings

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"revalidate/depgraph"
)

func TestRealTools(t *testing.T) {
	for _, tt := range []struct {
		command, file, content string
		line                   int
		message                string
	}{
		{"go vet", "a.go", "package a\n\nvar _ = missing\n", 3, "undefined: missing"},
		{"go test -vet=off", "a_test.go", "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.Error(\"got 3\") }\n", 3, "got 3"},
		{"gcc -fsyntax-only -fdiagnostics-color=always", "my file.c", "int f(void) {\n  return missing;\n}\n", 2, "undeclared"},
		{"python3", "my app.py", "import json\njson.loads('')\n", 2, "JSONDecodeError"},
		{"python3", "syntax.py", "\ndef f(:\n", 2, "SyntaxError"},
		{"grep -Hn --color=always needle", "my notes.txt", "hay\na needle\n", 2, "a needle"},
		{"rustc --color=always --emit=metadata", "a.rs", "fn main() {\n    missing;\n}\n", 2, "cannot find value"},
	} {
		t.Run(tt.command, func(t *testing.T) {
			args := strings.Fields(tt.command)
			if _, err := exec.LookPath(args[0]); err != nil && os.Getenv("CI") != "" {
				t.Fatal("needs " + args[0])
			} else if err != nil {
				t.Skip("needs " + args[0])
			}
			t.Parallel()
			cmd := exec.Command(args[0], append(args[1:], tt.file)...)
			cmd.Dir = t.TempDir()
			if err := os.WriteFile(filepath.Join(cmd.Dir, tt.file), []byte(tt.content), 0o666); err != nil {
				t.Fatal(err)
			}
			output, err := cmd.CombinedOutput()
			found := Parse(output)
			if !slices.ContainsFunc(found, func(f depgraph.Finding) bool {
				return filepath.Base(f.File) == tt.file && f.Line == tt.line && strings.Contains(f.Message, tt.message)
			}) {
				t.Errorf("found %+v in (%v):\n%s", found, err, output)
			}
		})
	}
}
