package cargo

import (
	"slices"
	"strings"

	"revalidate/internal/region/outline"
)

// Flags are those of `cargo test`, divided into cargo's own and those for the test harness.
type Flags struct{ Cargo, Harness []string }

// The flags that are passed on, and those that are dropped since they change no verdict. One that takes a value ends with "=".
const (
	cargoFlags = "--workspace --all --exclude= -p= --package= -F= --features= --all-features --no-default-features -r --release --profile= -j= --jobs= " +
		"--lib --bins --bin= --tests --test= --examples --example= --benches --bench= --all-targets --doc --locked --frozen --offline --ignore-rust-version"
	droppedCargoFlags   = "--no-fail-fast -v -vv --verbose -q --quiet --color="
	harnessFlags        = "--include-ignored --ignored --test-threads="
	droppedHarnessFlags = "--nocapture --no-capture --show-output -q --quiet --color="
)

// ParseFlags divides some flags. refused is the first that cannot be honoured, or that lacks its value.
func ParseFlags(words []string) (f Flags, refused string) {
	to, passed, dropped := &f.Cargo, cargoFlags, droppedCargoFlags
	for i := 0; i < len(words); i++ {
		flag := words[i : i+1]
		name, _, hasValue := strings.Cut(words[i], "=")
		if len(name) > 2 && name[0] == '-' && outline.InList(passed, name[:2]+"=") { // as in -j2
			name, hasValue = name[:2], true
		}
		takesValue := outline.InList(passed+" "+dropped, name+"=")
		if takesValue && !hasValue && i+1 < len(words) && !strings.HasPrefix(words[i+1], "--") {
			flag, hasValue, i = words[i:i+2], true, i+1
		}
		if hasValue {
			name += "="
		}
		switch {
		case name == "--" && to == &f.Cargo:
			to, passed, dropped = &f.Harness, harnessFlags, droppedHarnessFlags
		case name == "--test-threads=" && to == &f.Harness: // in one word, so that it can be told from the others
			*to = append(*to, strings.Join(flag, "="))
		case outline.InList(passed, name):
			*to = append(*to, flag...)
		case !outline.InList(dropped, name):
			return f, flag[0]
		}
	}
	return f, ""
}

// Serial returns the flags for the harness, with which it runs one test at a time.
func (f Flags) Serial() []string {
	return append(slices.DeleteFunc(slices.Clone(f.Harness), func(flag string) bool { return strings.HasPrefix(flag, "--test-threads") }), "--test-threads=1")
}
