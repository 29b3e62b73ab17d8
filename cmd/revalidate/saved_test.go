//go:build unix

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// However an editor saves the config and the documents, nothing reruns and edits are still seen.
func TestEncodingsAndLineEndings(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"a.md":   "# Other\nText.\n\n# Café\nvalue\n",
		"a.json": "{\n  \"café\": \"value\"\n}\n",
		"a.yaml": "café: |-\n  one\n  value\n",
		"a.toml": "'café' = \"\"\"\none\nvalue\"\"\"\n",
		"a.go":   "package a\n\nconst Café = `one\nvalue`\n",
		"a.txt":  "# revalidate:begin x\ncafé value\n# revalidate:end\n",
		"b.txt":  "café\nvalue\n",
	}
	addresses := []string{"a.md#café", "a.json#/café", "a.yaml#/café", "a.toml#/café", "a.go#Café", "a.txt#@x", "b.txt#L1-L2"}
	var config strings.Builder
	for _, address := range addresses {
		fmt.Fprintf(&config, "[checks.%q]\neach = %q\nrun = '''\necho {address} >> $RAN\ngrep -q value {text}\n'''\n", address, address)
	}
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			s, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(s))
			return s
		}
	}
	for name, save := range map[string]func(string) string{
		"byte order mark": func(s string) string { return "\ufeff" + s },
		"CRLF":            crlf,
		"no last newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, config.String())
			for file, text := range files {
				s.write(file, text)
			}
			s.exits(0, "run")
			s.ran(addresses...)

			s.write("revalidate.toml", save(config.String()))
			for file, text := range files {
				s.write(file, save(text))
			}
			s.exits(0, "run")
			s.ran()
			s.exits(0, "run", "--force")
			s.ran(addresses...)

			for file, text := range files {
				s.write(file, save(strings.ReplaceAll(text, "value", "other")))
			}
			s.says(s.exits(1, "run"), "7 failed")

			s.write("revalidate.toml", save("# café\n[checks.a]\nrnu = 'true'\n"))
			s.says(s.exits(2, "run"), "revalidate.toml:3: ")
		})
	}
}

func TestHugeFileIsStreamed(t *testing.T) {
	t.Parallel()
	const size = 400 << 20
	s := newSandbox(t, "[checks]\nwhole = { run = 'echo whole >> $RAN', inputs = ['big.json'] }\npart = { run = 'true', inputs = ['big.json#/a'] }\n")
	f, err := os.Create(filepath.Join(s.root, "big.json"))
	s.must(err)
	defer func() { _ = f.Close() }()
	s.must(f.Truncate(size))
	cmd, wait := s.start("run")
	s.says(wait(1), "ERROR part", "64 MiB")
	s.ran("whole")
	if peak := peakMemory(cmd.ProcessState); peak > size/2 {
		t.Errorf("it took %d MiB", peak>>20)
	}
	_, err = f.WriteAt([]byte{1}, size-1)
	s.must(err)
	s.says(s.exits(1, "status", "whole"), "changed: big.json")
}

func TestDocumentsBeyondALimit(t *testing.T) {
	t.Parallel()
	var aliases strings.Builder
	aliases.WriteString("a0: &a0 [x, x]\n")
	for i := 1; i < 60; i++ {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for address, text := range map[string]string{
		"deep.json#/0":      strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000),
		"deep.toml#/a":      "a = " + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000),
		"deep.md#a":         "# A\n" + strings.Repeat(">", 100_000) + " x\n",
		"aliases.yaml#/a59": aliases.String(),
	} {
		file, _, _ := strings.Cut(address, "#")
		t.Run(file, func(t *testing.T) {
			s := newSandbox(t, fmt.Sprintf("[checks]\npart = { run = 'echo part >> $RAN', inputs = [%q] }\nwhole = { run = 'echo whole >> $RAN', inputs = [%q] }\n", address, file))
			s.write(file, text)
			s.says(s.exits(1, "run"), "ERROR part\n  "+file)
			s.ran("whole")
		})
	}
}

func TestSocketInWorkspace(t *testing.T) {
	s := newSandbox(t, "[checks]\nglob = { run = 'echo glob >> $RAN', inputs = ['**'] }\nbare = { run = 'echo bare >> $RAN; ls -l; ! cat db.sock' }\n")
	t.Chdir(s.root) // a socket's path must be short
	listener, err := net.Listen("unix", "db.sock")
	s.must(err)
	defer func() { _ = listener.Close() }()
	s.exits(0, "run")
	s.exits(0, "run")
	s.ran("glob", "bare")
}
