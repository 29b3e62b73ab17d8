package data_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"revalidate/internal/region/regiontest"
)

// seeds is how many examples a property is tried on. They are the same in every run.
const seeds = 150

func dataOfDepth(depth int) *rapid.Generator[any] {
	scalars := rapid.SampledFrom([]any{1, 2, 1.5, true, "1", "true", "no", "", "é: #", "two\n# lines\n", " x"})
	if depth == 0 {
		return scalars
	}
	return rapid.OneOf(scalars, rapid.SliceOfN(dataOfDepth(depth-1), 0, 3).AsAny(), objectOfDepth(depth).AsAny())
}

func objectOfDepth(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "0", "1", "a:own", "*", "x/y", "é"}), dataOfDepth(depth-1), 0, 4)
}

// mutate returns a copy of v in which one place holds the replacement.
func mutate(v, replacement any, choice int) any {
	switch v := v.(type) {
	case []any:
		if i := choice % (len(v) + 1); i < len(v) {
			return slices.Concat(v[:i], []any{mutate(v[i], replacement, choice/3)}, v[i+1:])
		}
	case map[string]any:
		changed, key := map[string]any{}, []string{"a", "b", "0"}[choice%3]
		maps.Copy(changed, v)
		changed[key] = mutate(v[key], replacement, choice/3)
		return changed
	}
	return replacement
}

// Other libraries write the files, so the values are an independent oracle.
func TestPiecesChangeExactlyWhenTheDataDoes(t *testing.T) {
	writers := map[string][]func(any) ([]byte, error){
		"a.json": {json.Marshal, func(v any) ([]byte, error) { return json.MarshalIndent(v, "", "\t") }},
		"a.yaml": {json.Marshal, yaml.Marshal},
		"a.toml": {toml.Marshal, func(v any) ([]byte, error) {
			var out bytes.Buffer
			err := toml.NewEncoder(&out).SetTablesInline(true).SetArraysMultiline(true).Encode(v)
			return out.Bytes(), err
		}},
	}
	objects, replacements := objectOfDepth(3), dataOfDepth(1)
	for seed := range seeds {
		before := objects.Example(seed)
		after := mutate(before, replacements.Example(seed), seed)
		for path, styles := range writers {
			pieces := func(v any, style int) []string {
				text, err := styles[style](v)
				if err != nil {
					t.Fatal(err)
				}
				regiontest.CheckPartMeansTheSame(t, path, string(text))
				return regiontest.PieceSet(t, path, string(text))
			}
			if !slices.Equal(pieces(before, 0), pieces(before, 1)) {
				t.Fatalf("seed %d, %s: the layout of %#v changes its pieces", seed, path, before)
			}
			if slices.Equal(pieces(before, 1), pieces(after, 1)) != reflect.DeepEqual(before, after) {
				t.Fatalf("seed %d, %s: pieces are wrong about %#v becoming %#v", seed, path, before, after)
			}
		}
	}
}
