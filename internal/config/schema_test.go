package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const schemaFile = "../../docs/config.schema.json"

func TestSchemaHasJustOurKeys(t *testing.T) {
	type table struct{ Properties map[string]any }
	var schema struct {
		table
		Defs map[string]table `json:"$defs"`
	}
	data, err := os.ReadFile(schemaFile)
	if err = cmp.Or(err, json.Unmarshal(data, &schema)); err != nil {
		t.Fatal(err)
	}
	schema.Defs[""] = schema.table
	for name, want := range map[string][]string{
		"": keyNames(topKeys), "check": keyNames(checkKeys), "commitment": keyNames(commitmentKeys), "hooks": keyNames(hookKeys), "remote": keyNames(remoteKeys),
	} {
		if got := slices.Sorted(maps.Keys(schema.Defs[name].Properties)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("the schema's %q has %q, want %q", name, got, want)
		}
	}
}

func TestManualHasEveryKey(t *testing.T) {
	page, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, cell := range regexp.MustCompile("(?m)^\\| (`[a-z].*?) \\|").FindAllSubmatch(page, -1) {
		listed = append(listed, strings.Split(strings.ReplaceAll(string(cell[1]), "`", ""), ", ")...)
	}
	want := slices.Sorted(slices.Values(append(keyNames(checkKeys), keyNames(commitmentKeys)...)))
	if slices.Sort(listed); !slices.Equal(listed, want) {
		t.Errorf("the tables of docs/config.md have %q, want %q", listed, want)
	}
	for _, key := range keyNames(topKeys) {
		if !bytes.Contains(page, []byte("`"+key+"`")) {
			t.Errorf("docs/config.md lacks %s", key)
		}
	}
}

func TestSchemaAgreesWithParse(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text []byte) error {
		var value any
		if err := toml.Unmarshal(text, &value); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
	scripts, _ := filepath.Glob("../../testdata/script/*/*.txtar")
	valid := 0
	for _, script := range scripts {
		archive, err := txtar.ParseFile(script)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range archive.Files {
			if _, err := Parse(f.Data); path.Base(f.Name) == FileName && err == nil && len(bytes.TrimSpace(f.Data)) > 0 {
				if valid++; validate(f.Data) != nil {
					t.Errorf("%s: %v", script, validate(f.Data))
				}
			}
		}
	}
	if valid < 100 {
		t.Errorf("only %d configs were found", valid)
	}
	for _, text := range []string{
		"check = 1", "version = 2", "[checks.a]", "[checks.a]\nrun = 'x'\nuse = 'go-test'", "[checks.a]\nrun = 'x'\ninput = ['x']", "[checks.a]\nrun = 'x'\ntimeout = 5",
		"[checks.'a:b']\nrun = 'x'", "[checks.a]\nrun = 'x'\nremote = true", "[commitments.a]\nabout = ['x']", "[hooks]\non = ['save']", "[remote]\nurl = 'https://x'",
	} {
		if _, err := Parse([]byte(text)); err == nil || validate([]byte(text)) == nil {
			t.Errorf("%q must be refused by both; Parse gives %v", text, err)
		}
	}
}
