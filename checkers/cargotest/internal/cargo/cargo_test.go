package cargo

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestParseFlags(t *testing.T) {
	for written, want := range map[string]string{
		"--workspace --no-fail-fast -p a -j2 --features=b --color always": "[--workspace -p a -j2 --features=b] [] ",
		"--locked -- --include-ignored --test-threads 2 --nocapture":      "[--locked] [--include-ignored --test-threads=2] ",
		"--target wasm32-wasip1": "[] [] --target",
		"--features --lib":       "[] [] --features",
		"adds":                   "[] [] adds",
		"-- --skip slow":         "[] [] --skip",
	} {
		if f, refused := ParseFlags(strings.Fields(written)); fmt.Sprint(f.Cargo, " ", f.Harness, " ", refused) != want {
			t.Errorf("%s gives %v and %q, want %s", written, f, refused, want)
		}
	}
}

const depInfo = "/t/a b.d: src/lib.rs src/c\\ d.txt\r\n\r\nsrc/lib.rs:\r\nsrc/c\\ d.txt:\r\n\r\n# env-dep:MODE=a: b\r\n"

func TestParseDepInfo(t *testing.T) {
	if got := fmt.Sprintf("%q", slices.Concat(parseDepInfo(depInfo))); got != `["/t/a b.d" "src/lib.rs" "src/c d.txt" "MODE"]` {
		t.Error(got)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(depInfo)
	f.Add("-p a -- --test-threads 1")
	f.Fuzz(func(t *testing.T, text string) {
		parseDepInfo(text)
		words := strings.Fields(text)
		if flags, refused := ParseFlags(words); refused != "" && !slices.Contains(words, refused) || len(flags.Cargo)+len(flags.Harness) > len(words) {
			t.Errorf("got %v and %q", flags, refused)
		}
	})
}

func TestVariablesThatTheSourceDoesNotShow(t *testing.T) {
	crates := Crates{Members: []string{"shop"}, Foreign: []string{"log"}}
	for symbol, want := range map[string]bool{
		"_ZN3log6LOGGER17h0123456789abcdefE": true,
		"_RNvCs1a2b_3log6LOGGER":             true,
		"_ZN52_$LT$log..KEY$u20$as$u20$core..ops..Deref$GT$4LAZY17h0123456789abcE": true,
		"_ZN4shop5price8CALLSITE17h0123456789abcdefE":                              true,
		"_ZN4shop4MEMO17h0123456789abcdefE":                                        false,
		"_RNvNtCs1a2b_3std2io6STDOUT":                                              false,
	} {
		if got := crates.Hides(symbol, []string{"MEMO"}); got != want {
			t.Errorf("%s: got %t", symbol, got)
		}
	}
}
