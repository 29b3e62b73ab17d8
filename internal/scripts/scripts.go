// Package scripts finds the scripts that a shell command runs: those of a package.json, the targets of a Makefile or a justfile, and files.
// It touches nothing, and gets files through its caller.
package scripts

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"revalidate/internal/region"
	"revalidate/internal/region/outline"
)

// Script is some text that a command runs. Without a Name, it is the whole File.
type Script struct{ File, Name, Text string }

// IsVariable reports whether it is the setting of a variable of make or just. The name of a rule may begin with "$" too, as in $(TOOL).
func (s Script) IsVariable() bool {
	return len(s.Name) > 1 && s.Name[0] == '$' && !strings.ContainsAny(s.Name[1:2], "({")
}

// Files is one state of a workspace.
type Files interface {
	Match(globs ...string) []string
	Content(file string) ([]byte, error)
}

// finder follows a command from script to script.
type finder struct {
	files Files
	found []Script
}

// Behind returns the scripts that a command runs in a folder, directly or through others.
func Behind(command, dir string, files Files) []Script {
	f := &finder{files: files}
	f.follow(command, dir)
	return f.found
}

// read returns the text of a file in the workspace, or "".
func (f *finder) read(file string) string {
	if path.IsAbs(file) || strings.HasPrefix(file, "..") || file == "." {
		return ""
	}
	data, _ := f.files.Content(file) // most words name no file
	text, _ := region.Decode(data)   // and a program is no script
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// add notes a script, and reports whether it is new.
func (f *finder) add(s Script) bool {
	if s.Text == "" || slices.Contains(f.found, s) {
		return false
	}
	f.found = append(f.found, s)
	return true
}

var (
	separator = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[;&|\n`]|\\$\\( *[a-z]|(?m)(^| )#.*") })
	// interpreter matches the words that may come before a script in a command.
	interpreter = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\.|source|exec|(ba|z|da)?sh|node|tsx|ts-node|bun|python[\d.]*|ruby|perl|then|do|else|if|time|!|\w+=.*|-.*|` +
			`pipefail|env|nice|timeout|\d+[smh]?|uv|poetry|pipenv|pdm|hatch|npx|pnpm|yarn|run)$`)
	})
)

func (f *finder) follow(command, dir string) {
	for _, simple := range separator().Split(strings.ReplaceAll(command, "\\\n", " "), -1) {
		words := strings.Fields(strings.NewReplacer("$(MAKE)", "make", "${MAKE}", "make", `"`, " ", "'", " ", "(", " ", ")", " ").Replace(simple))
		for i, word := range words {
			switch word, rest := strings.TrimLeft(word, "@+"), words[i+1:]; {
			case word == "cd" && len(rest) > 0:
				dir = path.Join(dir, rest[0])
			case outline.InList("npm pnpm yarn bun run-s run-p npm-run-all concurrently turbo lerna nx --run", word):
				f.packageScripts(words[i:], dir)
			case outline.InList("make gmake just", word):
				f.targets(words[i:], dir)
			case outline.InList("tox nox task", word):
				f.file(path.Join(dir, map[string]string{"tox": "tox.ini", "nox": "noxfile.py", "task": "Taskfile.yml"}[word]), dir)
			case i == 0 && strings.Contains(word, "/"), i > 0 && !slices.ContainsFunc(words[:i], func(w string) bool { return !interpreter().MatchString(path.Base(w)) }):
				f.file(path.Join(dir, word), dir)
			}
		}
	}
}

func (f *finder) file(name, dir string) {
	text := f.read(name)
	first, _, _ := strings.Cut(text, "\n")
	if f.add(Script{File: name, Text: text}) && (path.Ext(name) == ".sh" || strings.HasPrefix(first, "#!") && strings.Contains(first, "sh")) {
		f.follow(text, dir)
	}
}

// packageScripts follows a package manager's command. One that chooses packages may mean any.
func (f *finder) packageScripts(words []string, dir string) {
	manifests := []string{path.Join(dir, "package.json")}
	for above := path.Clean(dir); f.read(manifests[0]) == "" && above != path.Dir(above) && !strings.HasPrefix(above, ".."); {
		above = path.Dir(above)
		manifests[0] = path.Join(above, "package.json")
	}
	if slices.ContainsFunc(words, func(word string) bool {
		flag, _, _ := strings.Cut(word, "=")
		return outline.InList("-r --recursive -w -ws --workspace --workspaces workspace workspaces --filter -F --prefix -C --dir --cwd turbo lerna nx", flag)
	}) {
		manifests = f.files.Match("**/package.json")
	}
	for _, file := range manifests {
		var manifest struct{ Scripts map[string]string }
		_ = json.Unmarshal([]byte(f.read(file)), &manifest) // the package manager reports one that does not parse
		for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
			isNamed := slices.ContainsFunc(words[1:], func(word string) bool {
				matches, _ := path.Match(strings.TrimPrefix(word, "npm:"), name) // a word that is no pattern matches nothing
				return matches || name == "pre"+word || name == "post"+word || word == "t" && name == "test"
			})
			if isNamed && f.add(Script{file, name, manifest.Scripts[name]}) {
				f.follow(manifest.Scripts[name], path.Dir(file))
			}
		}
	}
}

// Restore returns a file with an earlier version of one of its scripts. now is nil if the file is gone.
func Restore(now []byte, earlier Script) []byte {
	switch {
	case earlier.Name == "":
		return []byte(earlier.Text)
	case path.Base(earlier.File) != "package.json":
		return restoreRule(string(now), earlier)
	}
	manifest, err := hujson.Parse(now)
	if err != nil {
		return now
	}
	if manifest.Find("/scripts") == nil {
		_ = manifest.Patch([]byte(`[{"op": "add", "path": "/scripts", "value": {}}]`)) // the next fails too
	}
	pointer := "/scripts/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(earlier.Name)
	patch, _ := json.Marshal([]map[string]string{{"op": "add", "path": pointer, "value": earlier.Text}}) // strings always encode
	_ = manifest.Patch(patch)                                                                            // what is no object has no scripts to run
	return manifest.Pack()
}
