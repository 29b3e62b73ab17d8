package outline

import (
	"maps"
	"reflect"
	"strings"
	"testing"

	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

func sourceOf(text string) *Source {
	return NewSource(map[string]*File{"a.rs": {Path: "a.rs", Read: func() ([]*Decl, depgraph.Digest) { return Parse([]byte(text)), depgraph.Sum([]byte(text)) }}})
}

// reached returns what a test rests on that executed only the function t.
func reached(text string, more ...testsel.Root) map[testsel.Item]int {
	items := map[testsel.Item]int{}
	sourceOf(text).After(append(more, testsel.Module("a.rs", testsel.Loaded), testsel.Function("a.rs", "t")), func(item *testsel.Item, _ bool) { items[*item]++ })
	return items
}

// Each source has its two versions of some part as «old|new».
func versions(source string) (before, after string) {
	head, rest, _ := strings.Cut(source, "«")
	middle, tail, _ := strings.Cut(rest, "»")
	was, is, _ := strings.Cut(middle, "|")
	return head + was + tail, head + is + tail
}

func TestEditsThatATestCanNotice(t *testing.T) {
	for _, source := range []string{
		`fn t() { «1|2»; }`,
		`fn t() { "a«|  »b"; }`,
		`fn t() { r#"a«| »"#; }`,
		`fn t() { stringify!(a«| »+b); }`,
		`fn t() { A; } const A: u8 = B; const B: u8 = «1|2»;`,
		`fn t() { format!("{A:B$}"); } const B: usize = «1|2»;`,
		`fn t() { A; } const A: u8 = f(); const fn f() -> u8 { «1|2» }`,
		`fn t() { C; } use A as C; const A: u8 = «1|2»;`,
		`fn t() { m!(); } macro_rules! m { () => { A } } const A: u8 = «1|2»;`,
		`fn t() { m!(); } macro_rules! m { ($($a:tt)«,|;»*) => {} }`,
		`macro_rules! m { () => { 1 } } «fn t() { m!(); } macro_rules! m { () => { 2 } }|macro_rules! m { () => { 2 } } fn t() { m!(); }»`,
		`fn t() { paste!([<A B>]); } const AB: u8 = «1|2»;`,
		`fn t() {} #[derive(Debug, Foreign)] struct S; const A: u8 = «1|2»;`,
		`fn t() {} #[cfg_attr(feature = "x", derive(Foreign))] struct S { /** «a|b» */ f: u8 }`,
		`fn t() {} #[foreign] fn f() { «1|2»; }`,
		`fn t() {} #[foreign] impl S { fn f() { «1|2»; } }`,
		`fn t() {} #[automatically_derived] impl T for S { fn f() { «1|2»; } }`,
		`#![coverage(off)] fn t() {} fn f() { «1|2»; }`,
		`«|#![doc(test(attr(deny(warnings))))]» fn t() {}`,
		`fn t() {} #[no_mangle] fn f() { «1|2»; }`,
		`fn t() {} fn f() { «|impl Drop for S { fn drop(&mut self) {} }» }`,
		`fn t() {} fn f() { «|m!(S);» } macro_rules! m { ($t:ty) => { n!($t); } } macro_rules! n { ($t:ty) => { impl T for $t {} } }`,
		`fn t() {} fn f() { m!(); } macro_rules! m { () => { impl T for S { const A: u8 = «1|2»; } } }`,
		`fn t() {} fn f() { m!(«a|b»); } macro_rules! m { ($m:ident) => { $m!(); } }`,
		`fn t() {} fn f() { assert!({ foreign!(«A|B»); true }); }`,
		`fn t() {} fn f() { use «a|b»::S; foreign!(S); }`,
		`fn t() {} fn f() { «|#[derive(Foreign)]» struct S; }`,
		`fn t() {} «|#[cfg(a)]» fn f() { foreign!(S); }`,
		`fn t() {} const A: () = { foreign!(«A|B»); };`,
		`fn t() {} const _: () = { «|impl T for S {}» };`,
		`fn t() {} impl Iterator for S { «|fn size_hint(&self) {}» }`,
		`fn t() {} enum E { «A, B|B, A» }`,
		`fn t() {} use «a|b»::T;`,
		`fn t() { s.len(); } impl S { «|fn len(&self) {}» }`,
		`«#[cfg(a)]|#[cfg(b)]» fn t() {}`,
		"«|\n»fn t() { line!(); }",
		"fn t() { include_str!(\"a.rs\"); } // «a|b»",
		"fn t() {} } // «a|b»",
	} {
		if before, after := versions(source); maps.Equal(reached(before), reached(after)) {
			t.Errorf("it does not notice %s", source)
		}
	}
}

func TestEditsThatATestCannotNotice(t *testing.T) {
	for _, source := range []string{
		"«|\ufeff»fn t() {}",
		"fn t() {«\n|\r\n»}",
		"/// «a|b»\nfn t() { /* c */ }",
		`fn t() { f(); } fn f() { «1|2»; }`,
		`fn t() { assert!(true); if !(a) {} } «|fn f() {} const A: u8 = 1; macro_rules! m { () => {} }»`,
		`«|#![allow(clippy::all)] #![doc(html_root_url = "a")] #[warn(unused)]» fn t() {}`,
		`fn t() {} fn f() { m!(«1|2»); } macro_rules! m { ($a:expr) => { assert!($a); m!() } }`,
		`fn t() {} fn f() { foreign!(); println!("«a|b»"); }`,
		`fn t() {} use a::A; const A: u8 = «1|2»;`,
		`fn t() {} #[derive(Clone, Debug)] #[cfg_attr(a, allow(b))] struct S; const A: u8 = «1|2»;`,
		`fn t() {} impl T for S { fn f() { «1|2»; } }`,
		`fn t() {} #[cfg(test)] mod tests { use «a|b»::T; }`,
	} {
		if before, after := versions(source); !maps.Equal(reached(before), reached(after)) {
			t.Errorf("it notices %s", source)
		}
	}
}

func TestDocTestsRestOnWhatTheyMayOnlyCompile(t *testing.T) {
	for source, notices := range map[string]bool{
		"/// ```\n/// «1|2»\n/// ```\nfn t() {}":                      true,
		"/// ```\n/// A\n/// ```\nfn t() {} const A: u8 = «1|2»;":     true,
		"#[doc = include_str!(\"a\")] fn t() {} const A: u8 = «1|2»;": true,
		"//! ```\n//! «1|2»\n//! ```\nfn t() {}":                      true,
		"fn t() {} fn f() -> impl Sized { «1|Rc::new(1)» }":           true,
		"fn t() {} /// ```\n/// «1|2»\n/// ```\nfn f() {}":            false,
	} {
		before, after := versions(source)
		if roots := []testsel.Root{AllExamples(), Examples("t")}; maps.Equal(reached(before, roots...), reached(after, roots...)) == notices {
			t.Errorf("whether it notices %q should be %t", source, notices)
		}
	}
}

func TestWrites(t *testing.T) {
	for source, want := range map[string][]testsel.Write{
		`fn t() { A; } static A: &[&'static str; 2] = x;`:               nil,
		`fn t() {} fn f() { A; } static A: Mutex<u8> = x;`:              nil,
		`fn t() { A; } static mut A: u8 = 1;`:                           {{Slot: slotOf("A")}},
		`fn t() { static A: Once = x; A.get(); }`:                       {{Slot: slotOf("A")}},
		`fn t() { A; } lazy_static! { static ref A: u8 = 1; }`:          {{Slot: slotOf("A")}},
		`fn t() {} make_tests! { A } static A: Mutex<u8> = x;`:          {{Slot: slotOf("A")}},
		`fn t() {} #[cached] fn f() {}`:                                 {{Slot: slotOf("f")}},
		`fn t() { env_logger::init(); std::env::set_current_dir("a") }`: {{}},
	} {
		got := sourceOf(source).Writes([]testsel.Root{testsel.Module("a.rs", testsel.Entry)})([]testsel.Root{testsel.Function("a.rs", "t")})
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s writes %v, want %v", source, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("//! a\n#[cfg_attr(a, b)] impl T for S { /// ```\nasync fn f() -> impl A { static mut X: u8 = m!(#[a] $b); } }\nmacro_rules! m { () => {} } mod a;")
	f.Fuzz(func(t *testing.T, text string) {
		if encoded := Encode(Parse([]byte(text))); Encode(Decode(encoded)) != encoded {
			t.Error("its outline does not decode to itself")
		}
		reached(text, AllExamples(), Listing())
	})
}
