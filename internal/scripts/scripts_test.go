package scripts

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

type files map[string]string

func (f files) Match(...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return !strings.HasSuffix(name, "package.json") })
}

func (f files) Content(file string) ([]byte, error) { return []byte(f[file]), nil }

var project = files{
	"package.json":     `{"scripts": {"prelint": "echo", "lint": "run-s lint:*", "lint:js": "eslint src/a.js", "test": "node tools/run.js", "build": "tsc"}}`,
	"web/package.json": `{"scripts": {"lint": "biome check"}}`,
	"src/a.js":         "a",
	"tools/run.js":     "run",
	"tools/check":      "#!/bin/sh\n# make other\nmake -C . lint\n",
	"Makefile":         "FLAGS = -a\nOBJECTS = a.o\n\nall: lint app\n\nlint:\n\t# Says why.\n\tvet $(FLAGS)\n\napp: $(OBJECTS)\n\tcc -o $@ $(OBJECTS)\nother:\n\techo $@\n",
}

func TestBehind(t *testing.T) {
	for command, want := range map[string]string{
		"npm run lint":            "package.json:lint package.json:lint:js package.json:prelint",
		"CI=1 npm t":              "package.json:test tools/run.js:",
		"cd web && pnpm lint":     "web/package.json:lint",
		"pnpm -r build":           "package.json:build",
		"make":                    "Makefile:all Makefile:lint Makefile:$FLAGS",
		"./tools/check | tee out": "tools/check: Makefile:lint Makefile:$FLAGS",
		"timeout 60 bash -euo pipefail tools/run.js": "tools/run.js:",
		"cd /tmp && npm test":                        "",
		"make other":                                 "Makefile:other",
		"cat src/a.js tools/check":                   "",
	} {
		var got []string
		for _, s := range Behind(command, "", project) {
			got = append(got, s.File+":"+s.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s runs %q, want %s", command, got, want)
		}
	}
}

func TestRestoreLeavesTheRestAsItIs(t *testing.T) {
	for _, c := range []struct {
		now     string
		earlier Script
		want    string
	}{
		{`{"z": 1, "scripts": {"a/b": "true"}}`, Script{"package.json", "a/b", "lint"}, `{"z": 1, "scripts": {"a/b": "lint"}}`},
		{"A = 2\nlint:\n\ttrue\nB = 2\n", Script{"Makefile", "lint", "lint:\n\tvet\n"}, "A = 2\nlint:\n\tvet\nB = 2\n"},
	} {
		if got := string(Restore([]byte(c.now), c.earlier)); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(c.want, " ", "") {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func FuzzBehind(f *testing.F) {
	f.Add("make; npm run lint", project["Makefile"], project["package.json"])
	f.Fuzz(func(t *testing.T, command, makefile, manifest string) {
		all := files{"Makefile": makefile, "package.json": manifest}
		for _, s := range Behind(command, "", all) {
			if all[s.File] == "" || len(Restore([]byte(all[s.File]), s)) == 0 {
				t.Errorf("%+v comes from nothing, or restores to nothing", s)
			}
		}
	})
}
