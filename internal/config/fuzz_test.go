package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"
)

func addSeeds(f *testing.F) {
	f.Add(complete)
	f.Add("a = [1_000, -0.5e3, nan, 1979-05-27T07:32:00Z, 07:32:00, [[], {b.c = 0o7}]]\nd = 2023-02-30")
	for _, m := range mistakes {
		f.Add(m.text)
	}
}

// disagreement says how readDocument and go-toml's decoder differ on text, if they do.
func disagreement(text string) string {
	want := map[string]any{}
	wantErr := toml.Unmarshal([]byte(text), &want)
	doc, err := readDocument([]byte(text))
	switch {
	case err != nil && strings.Contains(err.Message, "a key has more than"):
	case (err == nil) != (wantErr == nil):
		return fmt.Sprintf("error = %v, go-toml's = %v", err, wantErr)
	case err == nil && fmt.Sprint(doc.plain()) != fmt.Sprint(want): // as text, since NaN differs from itself
		return fmt.Sprintf("value = %v, go-toml's = %v", doc.plain(), want)
	}
	return ""
}

func FuzzDocument(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		if d := disagreement(text); d != "" {
			t.Fatal(d)
		}
	})
}

func TestTablesCollideAsInGoTOML(t *testing.T) {
	line := rapid.Custom(func(t *rapid.T) string {
		key := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 1, 3).Draw(t, "key"), ".")
		shapes := []string{"[%s]", "[[%s]]", "%s = 1", "%s = [{}]", "%s = {a.b = 1}", "b = {a.a = 1, %s = 2}"}
		return fmt.Sprintf(rapid.SampledFrom(shapes).Draw(t, "shape"), key)
	})
	document := rapid.SliceOfN(line, 2, 5)
	for seed := range 3000 {
		text := strings.Join(document.Example(seed), "\n")
		if d := disagreement(text); d != "" {
			t.Fatalf("%s\n%s", text, d)
		}
	}
}

func FuzzParse(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse([]byte(text))
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.Line < 1 || e.Message == "" || e.Hint == "" {
				t.Fatalf("error without a line, message or hint: %#v", err)
			}
			return
		}
		for _, check := range c.Checks {
			if c.Check(check.Name) != check || (check.Run == "") == (check.Use == "") || check.Timeout <= 0 {
				t.Fatalf("accepted %+v", check)
			}
			for _, input := range check.Inputs {
				if input == "" || strings.HasPrefix(input, "/") || strings.HasPrefix(input, "../") {
					t.Fatalf("accepted input %q", input)
				}
			}
		}
	})
}
