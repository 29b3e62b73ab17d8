package depgraph

import "testing"

// The stored forms are those of the first release.
func TestQualifiersKeepTheirStoredForm(t *testing.T) {
	content := Digest([]byte("0123456789abcdef"))
	for stored, in := range map[string]Input{
		"":                           {Kind: File},
		"+\x00":                      WholeWorkspace(),
		"!a\x00!b\x00=c\x00..md\x00": Input{Kind: Listing}.With(ExcludeGlob, "b", "a", "b").With(ExcludePath, "c").With('.', ".md").With(ExcludePath),
		"0123456789abcdef":           {Kind: Stat, Qualifier: Written{content}},
		"make\x000123456789abcdef":   {Kind: Product, Qualifier: Built{"make", content}},
		"mode":                       {Kind: File, Qualifier: Permissions{}},
		"presence":                   {Kind: Stat, Qualifier: Presence{}},
		"above":                      {Kind: Outside, Qualifier: Above{}},
		"$TERM\x00":                  Input{Kind: Variables}.With(IncludeVariable, "TERM"),
		"lint":                       {Kind: Tool, Qualifier: DeclaredBy{"lint"}},
		"tests\x00d\x00.":            {Kind: Symbol, Qualifier: FactKey{"tests", "d\x00."}},
		"links\x00":                  {Kind: Fact, Qualifier: FactKey{Check: "links"}},
		"vendor/x":                   {Kind: Git, Qualifier: Repository{"vendor/x"}},
		"link":                       {Kind: Program, Qualifier: LinkTarget{}},
	} {
		if back, ok := DecodeQualifier(in.Kind, stored); EncodeQualifier(in.Qualifier) != stored || !ok || back != in.Qualifier {
			t.Errorf("%#v is stored as %q, and %q reads as %#v", in.Qualifier, EncodeQualifier(in.Qualifier), stored, back)
		}
	}
}

func FuzzQualifier(f *testing.F) {
	f.Add(byte(Product), "c\x00short")
	f.Add(byte(File), "x")
	f.Add(byte(Glob), "\x00!a")
	f.Fuzz(func(t *testing.T, kind byte, stored string) {
		q, ok := DecodeQualifier(Kind(kind), stored)
		if ok && EncodeQualifier(q) != stored {
			t.Fatalf("%q came back as %q", stored, EncodeQualifier(q))
		}
		for range (Input{Qualifier: q}).Rules() {
			continue
		}
	})
}
