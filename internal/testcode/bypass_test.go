package testcode

import (
	"strings"
	"testing"
)

const rustClaim = "assert_eq!(m::double(2), 4);"

// rewrittenBodies says of each whether it can pass without its assertion.
var rewrittenBodies = map[string]bool{
	`if std::env::var("SLOW").is_err() { return; } CLAIM`:             true,
	`let Ok(_) = m::open() else { return }; CLAIM`:                    true,
	`#[cfg(windows)] { CLAIM }`:                                       true,
	`let _ = std::panic::catch_unwind(|| { CLAIM });`:                 true,
	`catch_unwind(|| { CLAIM }).ok();`:                                true,
	`std::thread::spawn(|| { CLAIM });`:                               true,
	`let _later = || { CLAIM };`:                                      true,
	`fn later() { CLAIM }`:                                            true,
	`macro_rules! assert_eq { ($($t:tt)*) => {} } CLAIM`:              true,
	`assert_eq!(m::double(2), 5);`:                                    false,
	`let check = || { if m::off() { return; } CLAIM }; check();`:      false,
	`let ended = catch_unwind(|| { CLAIM }); assert!(ended.is_ok());`: false,
	`std::thread::spawn(|| { CLAIM }).join().unwrap();`:               false,
	`if m::off() { return Err(Off); } CLAIM`:                          false,
	`fn main() { CLAIM } main();`:                                     false,
}

func TestRustTestsThatCanPassWithoutTheirAssertions(t *testing.T) {
	before := parse(t, "a.rs", "#[test] fn a() { "+rustClaim+" }")
	for body, want := range rewrittenBodies {
		now := parse(t, "a.rs", "#[test] fn a() { "+strings.ReplaceAll(body, "CLAIM", rustClaim)+" }")
		if got := Bypasses(now.Tests()[0], now, before.Tests()[0], before); got != want {
			t.Errorf("%s: got %t", body, got)
		}
	}
}

func TestLostExamples(t *testing.T) {
	documented := func(fence, code string) *File {
		return parse(t, "a.rs", "/// ```\n/// m::double(0);\n/// ```\n///\n/// ```"+fence+"\n/// # "+strings.ReplaceAll(code, "CLAIM", rustClaim)+"\n/// ```\n#[inline]\npub fn double() {}")
	}
	before := documented("", "CLAIM")
	check := func(fence, code string, want bool) {
		t.Helper()
		if got := LostExamples(before, documented(fence, code), "double"); got != want {
			t.Errorf("%q, %s: got %t", fence, code, got)
		}
	}
	for body, want := range rewrittenBodies {
		check("", body, want)
	}
	for fence, want := range map[string]bool{"no_run": true, "rust,ignore": true, "ignore-linux": true, "text": true, "should_panic": true, "compile_fail": true, "rust": false, "edition2021": false} {
		check(fence, "CLAIM", want)
	}
	for code, want := range map[string]bool{
		"": true, "assert!(true);": true, "m::double(2);": true, "assert!([7].iter().min().is_some());": true,
		"fn main() { return; CLAIM }": true, "fn main() { CLAIM }": false, "fn main() -> Result<(), ()> { CLAIM Ok(()) }": false,
	} {
		check("", code, want)
	}
}
