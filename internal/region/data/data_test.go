package data_test

import (
	"slices"
	"strings"
	"testing"

	"revalidate/internal/region/outline"
	"revalidate/internal/region/regiontest"
)

func FuzzNotebook(f *testing.F) {
	regiontest.FuzzArtifact(f, "a.ipynb", "cell=sum", nil, regiontest.Sample(f, ".ipynb"))
}

func FuzzCSV(f *testing.F) {
	regiontest.FuzzArtifact(f, "a.csv", "cell=3,b", nil, "Title\n\na;b;b\n1,5;\"x\ny\";5\"\n;;\n", "sep=|\na|b\r1|2")
}

func FuzzJSON(f *testing.F) {
	regiontest.FuzzFormat(f, "a.json", regiontest.Sample(f, ".json"), "\"\xa9\u0095\"")
}

func FuzzYAML(f *testing.F) {
	regiontest.FuzzFormat(f, "a.yaml", regiontest.Sample(f, ".yaml"), ": 0\n---\n: a", "0B0\n\n0")
}

func FuzzTOML(f *testing.F) { regiontest.FuzzFormat(f, "a.toml", regiontest.Sample(f, ".toml")) }

func TestJSON(t *testing.T) {
	regiontest.CheckListings(t, "a.json", map[string]regiontest.Listing{
		"minified": {`{"a":{"b":[1,{}]},"c/~":null,"":0}`, "/a /a/b /a/b/0 /a/b/1 /c~1~0 /", "/a/b/0 /a/b/1 /c~1~0 /"},
		"comments": {"/* [ */ {\"a\": \"//\", // }\n} // end", "/a", "/a"},
		"scalar":   {"1", "", ":own"},
		"odd keys": {`{"*":1,"a":{"b":1},"a:own":2}`, "/* /a /a/b /a:own", "/* /a/b /a:own"},
		"repeats":  {`{"a":{"x":1},"b":2,"a":3}`, "/a /b", "/a /b"},
	})
	regiontest.CheckRenderings(t, "a.json",
		regiontest.Rendering{`{"a":"x\n<é>"}`, "/a", "x\n<é>\n", "\"x\\n<é>\"\n"},
		regiontest.Rendering{`{"a":{"z":1.50,"b":[]}}`, "/a", "{\n  \"b\": [],\n  \"z\": 1.50\n}\n", "{\n  \"b\": [],\n  \"z\": 1.50\n}\n"},
		regiontest.Rendering{`{"a":{"b":1},"a:own":2}`, "/a:own", "2\n", "2\n"},
		regiontest.Rendering{`{"a":{"b":1},"a:own":2}`, "/a~:own", "{}\n", "{}\n"},
	)
	regiontest.CheckEdits(t, "a.json", false, map[string]regiontest.Edit{
		"layout":  {"/a", `{"a":{"x":1,"y":"é"}}`, "{\"b\": 0, \"a\": { // c\n \"y\": \"\\u00e9\", \"x\": 1,}}"},
		"sibling": {"/a/1", `{"a":[1,2]}`, `{"a":[0,2,3]}`},
	})
	edits := map[string]regiontest.Edit{}
	for _, pair := range [][2]string{
		{`1`, `"1"`}, {`1`, `1.0`}, {`null`, `"null"`}, {`{}`, `[]`}, {`[1,2]`, `[2,1]`}, {`[1]`, `{"0":1}`},
		{`9007199254740992`, `9007199254740993`}, {`0.1`, `0.10000000000000000001`},
		{`"\ud800"`, `"\ud801"`}, {`{"\ud800":1}`, `{"\\ud800":1}`}, {"\"\xe8\"", "\"\xe9\""}, {"\"\\n\xe8\"", "\"\\n\xe9\""},
		{`{"k":1,"k":2}`, `{"k":0,"k":2}`}, {`{"k":1,"k":2}`, `{"k":2,"k":1}`}, {`{"k":1,"k":2}`, `{"k":[1,2]}`},
	} {
		edits[pair[0]+" to "+pair[1]] = regiontest.Edit{"/a", `{"a":` + pair[0] + `}`, `{"a":` + pair[1] + `}`}
	}
	regiontest.CheckEdits(t, "a.json", true, edits)
	regiontest.CheckSyntaxError(t, "a.json", "{\n\"a\": 1\n\"b\": 2}", 3, "invalid JSON: invalid character")
	regiontest.CheckSyntaxError(t, "a.json", "{\n\"a\": 1\n", 2, "ends before")
	regiontest.CheckSyntaxError(t, "a.json", "", 1, "ends before")
}

func TestYAML(t *testing.T) {
	const merged = "d: &d {x: 1, y: 2}\np:\n  <<: *d\n  y: 3\n"
	regiontest.CheckListings(t, "a.yaml", map[string]regiontest.Listing{
		"flow":      {"{a: [1, b: 2], c, é: {}}", "/a /a/0 /a/1 /a/1/b /c /é", "/a/0 /a/1/b /c /é"},
		"nulls":     {"a:\nb:\n-\n- - \n", "/a /b /b/0 /b/1 /b/1/0", "/a /b/0 /b/1/0"},
		"empty":     {"# nothing\n", "", ":own"},
		"documents": {"%YAML 1.2\n---\na: 1\n---\n---\n- b\n", "/0 /0/a /1 /2 /2/0", "/0/a /1 /2/0"},
		"alias":     {"a: &a [1]\nb: *a\n", "/a /a/0 /b /b/0", "/a/0 /b"},
		"merge":     {merged, "/d /d/x /d/y /p /p/x /p/y", "/d/x /d/y /p:own /p/y"},
		"shadowed":  {merged + "p:own: 1\n", "/d /d/x /d/y /p /p/x /p/y /p:own", "/d/x /d/y /p~:own /p/y /p:own"},
		"odd keys":  {"? [a, b]\n: 1\n200: x\non: y\n", "/[a, b] /200 /on", "/[a, b] /200 /on"},
	})
	regiontest.CheckRenderings(t, "a.yaml",
		regiontest.Rendering{merged, "/p", "{\n  \"x\": 1,\n  \"y\": 3\n}\n", "x: 1\ny: 3\n"},
		regiontest.Rendering{"a: |\n  one\n  two\n", "/a", "one\ntwo\n", "\"one\\ntwo\\n\"\n"},
		regiontest.Rendering{"a: [no, 'no', !Ref b]", "/a", "[\n  \"no\",\n  \"no\",\n  {\"!Ref\": \"b\"}\n]\n", "- no\n- \"no\"\n- !Ref b\n"},
	)
	regiontest.CheckEdits(t, "a.yaml", false, map[string]regiontest.Edit{
		"style":       {"/a", "a: {k: [x, ~], t: True}", "a: # c\n  t: true\n  'k':\n  - \"x\"\n  -\n"},
		"written out": {"/p", merged, "p: {x: 1, y: 3}"},
		"overridden":  {"/p", merged, strings.Replace(merged, "y: 2", "y: 9", 1)},
		"other key":   {"/b/x", "a: &a {x: 1, y: 1}\nb: *a", "a: &z {x: 1, y: 2}\nb: *z"},
		"first wins":  {"/a/x", "a: {<<: [{x: 1}, {x: 2}]}", "a: {x: 1}"},
		"string tag":  {"/a", "a: !!str 1", "a: '1'"},
	})
	edits := map[string]regiontest.Edit{
		"alias":             {"/b", "a: &a 1\nb: *a", "a: &a 2\nb: *a"},
		"anchor given anew": {"/b", "a: &a 1\nc: 2\nb: *a", "a: &a 1\nc: &a 2\nb: *a"},
		"merged":            {"/p/x", merged, strings.Replace(merged, "x: 1", "x: 9", 1)},
		"documents or list": {"/0", "a\n---\nb", "[a, b]"},
		"tag directive":     {"/a", "%TAG ! tag:a,\n---\na: !x 1", "%TAG ! tag:b,\n---\na: !x 1"},
	}
	for _, pair := range [][2]string{
		{"1", "'1'"}, {"1", "1.0"}, {"1.1", "1.10"}, {"no", "'no'"}, {"010", "10"}, {"1:30", "'1:30'"}, {"2001-01-01", "'2001-01-01'"},
		{"~", "''"}, {"1", "! 1"}, {"!A x", "!B x"}, {"!A [x]", "!B [x]"}, {"{1: x}", "{'1': x}"}, {"{on: x}", "{'on': x}"},
		{"|\n  x\n", "|-\n  x\n"}, {"|\n  x\n  # 1\n", "|\n  x\n  # 2\n"}, {"{k: 1, k: 2}", "{k: 0, k: 2}"},
		{"{<<: {x: 1}}", "{'<<': {x: 1}}"}, {"{<<: {x: 1}, <<: {x: 2}}", "{<<: {x: 1}, <<: {x: 3}}"},
	} {
		edits[pair[0]+" to "+pair[1]] = regiontest.Edit{"/a", "a: " + pair[0], "a: " + pair[1]}
	}
	regiontest.CheckEdits(t, "a.yaml", true, edits)
	regiontest.CheckSyntaxError(t, "a.yaml", "a:\n\tb: 1\n", 2, "not tabs")
	regiontest.CheckSyntaxError(t, "a.yaml", "a: 1\nb: *c\n", 2, "unknown anchor")
	regiontest.CheckSyntaxError(t, "a.yaml", "a: 1\nb: \xff\n", 2, "UTF-8")
	regiontest.CheckSyntaxError(t, "a.yaml", "a: &a\n  - *a\n", 2, "inside the value")
}

func TestDataSpansHoldTheEntry(t *testing.T) {
	for _, c := range []struct{ path, before, entry, after, selector string }{
		{"a.yaml", "é: 1\n", "a: >- # c\n  x\n\n  # y", "\n# z\nb: 1", "/a"},
		{"a.yaml", "", "a: 'it''s\n  # x'", " # z\n", "/a"},
		{"a.yaml", "{é: 1, ", `"a": &x !t [1, {b: "\"]"}, ]`, ", c: 1}", "/a"},
		{"a.yaml", "s: \"\u2028\"\n", "a: one\n  two", "\nb: 1", "/a"},
		{"a.yaml", "---\na: &l\n  # c\n  ", "- x: 1\n    y:", "\n  - 2", "/a/0"},
		{"a.yaml", "a: [", "!t x", ",y]", "/a/0"},
		{"a.toml", "a = [ # c\n 1,\n ", "[{b = ']'}, # ]\n]", ",\n]\n", "/a/1"},
		{"a.toml", "[z]\n  ", "[ a ]\nx = 1\n[[a.b]]", "\n# c\n[y]\n", "/a"},
	} {
		_, r := regiontest.Find(t, c.path, c.before+c.entry+c.after, c.selector)
		if want := outline.Span(len(c.before), len(c.before+c.entry)); len(r.Spans) != 1 || r.Spans[0] != want {
			t.Errorf("%q: spans %v, want %v", c.entry, r.Spans, want)
		}
	}
}

func TestKeyUnderAliasCoversOnlyItself(t *testing.T) {
	const text = "d: &d {x: 1, y: 2}\nalias: *d\nmerge: {<<: *d}\n"
	for _, parent := range []string{"/alias", "/merge"} {
		d, x := regiontest.Find(t, "a.yaml", text, parent+"/x")
		for _, other := range []string{parent, parent + "/y", "/d/x"} {
			if _, r := regiontest.Find(t, "a.yaml", text, other); regiontest.Covers(slices.Concat(x.Spans, d.Filler()), r.Spans) {
				t.Errorf("%s/x covers %s", parent, other)
			}
		}
	}
}

func TestTOML(t *testing.T) {
	regiontest.CheckListings(t, "a.toml", map[string]regiontest.Listing{
		"scattered": {"[a.x]\nk = 1\n[b]\n[a]\ny.z = 2\n", "/a /a/x /a/x/k /b /a/y /a/y/z", "/a/x/k /b /a/y/z"},
		"arrays":    {"[[t]]\nk = [1]\n[t.u]\n[[t]]\n", "/t /t/0 /t/0/k /t/0/k/0 /t/0/u /t/1", "/t/0/k/0 /t/0/u /t/1"},
		"inline":    {"t = {a.x = 1, b = 2, a.y = 3}", "/t /t/a /t/a/x /t/b /t/a/y", "/t/a/x /t/b /t/a/y"},
		"empty":     {"", "", ":own"},
	})
	regiontest.CheckRenderings(t, "Cargo.lock",
		regiontest.Rendering{"[a]\n'x y' = 0x10\nb.c = 'd'\n", "/a", "{\n  \"b\": {\n    \"c\": \"d\"\n  },\n  \"x y\": 16\n}\n", "b = {c = \"d\"}\n\"x y\" = 16\n"},
		regiontest.Rendering{"a = 1979-05-27 07:32:00z", "/a", "1979-05-27T07:32:00Z\n", "value = 1979-05-27T07:32:00Z\n"},
	)
	regiontest.CheckEdits(t, "a.toml", false, map[string]regiontest.Edit{
		"inline or not": {"/a", "a = {n = 1_000, l = [{s = 'x'}]}", "[a] # c\nn = 1000\n[b]\n[[a.l]]\ns = \"x\"\n"},
	})
	regiontest.CheckEdits(t, "a.toml", true, map[string]regiontest.Edit{
		"float":     {"/a", "a = 1", "a = 1.0"},
		"date":      {"/a", "a = 2001-01-01", "a = '2001-01-01'"},
		"far table": {"/a", "[a]\n[b]\n[a.c]\nk = 1", "[a]\n[b]\n[a.c]\nk = 2"},
	})
	for _, text := range []string{"a = 1\na = 2", "[a]\n[a]", "a = {}\n[a.b]", "[a]\n[[a]]", "a.b = 1\n[a]", "a = []\n[[a]]"} {
		regiontest.CheckSyntaxError(t, "a.toml", text, 2, `"a" is already defined on line 1`)
	}
	regiontest.CheckSyntaxError(t, "a.toml", "a = 1\nb = \nc = 1\n", 2, "invalid TOML")
	regiontest.CheckSyntaxError(t, "a.toml", "a = 1\nb =\u00a01\n", 2, "no-break space")
	regiontest.CheckSyntaxError(t, "a.toml", "a = 1\rb = 1\r", 1, "carriage return")
}

func TestNotebookCellsLeaveOutTheRun(t *testing.T) {
	regiontest.CheckChange(t, "a.ipynb", regiontest.Sample(t, ".ipynb"), regiontest.Replaced(t, regiontest.Sample(t, ".ipynb"), ": 7", ": 8", "10:00", "11:00", "3.11", "3.12", `"1 + 2"`, `["1 +", " 2"]`), "", "cell=sum")
	regiontest.CheckChange(t, "a.ipynb", regiontest.Sample(t, ".ipynb"), regiontest.Replaced(t, regiontest.Sample(t, ".ipynb"), `["3"]`, `["4"]`), "!cell=sum", "cell=intro")
	regiontest.CheckChange(t, "a.ipynb", regiontest.Sample(t, ".ipynb"), regiontest.Replaced(t, regiontest.Sample(t, ".ipynb"), "python3", "julia"), "!cell=sum")
	regiontest.CheckText(t, "a.ipynb", regiontest.Sample(t, ".ipynb"), "cell=sum", "1 + 2\n\n3\n")
	regiontest.CheckText(t, "a.ipynb", regiontest.Replaced(t, regiontest.Sample(t, ".ipynb"), `"id": "sum", `, ""), "cell=2", "1 + 2\n\n3\n")
}

func TestTablesHoweverTheyWereSaved(t *testing.T) {
	const clean = "Region,Café,Price\nNorth,\"Crème, brûlée\",1.5\nSouth,Thé,2\n"
	for _, file := range []string{
		regiontest.Artifact(t, "libreoffice/sales.csv"),
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r"),
		strings.ReplaceAll(clean, "\n", ",,\n\n") + ",,\n",
		"Sales, by café\n\nRegion\tCafé\tPrice\nNorth\tCrème, brûlée\t1.5\nSouth\tThé\t2",
		"sep=|\n\"Region\"|Café|Price\nNorth|Crème, brûlée|\"1.5\"\nSouth|Thé|2\n",
	} {
		regiontest.CheckChange(t, "a.csv", clean, file, "col=Region", "col=Café", "col=3")
	}
	regiontest.CheckChange(t, "a.csv", clean, regiontest.Replaced(t, clean, "Thé", "Lait"), "!col=Café", "!row=3", "!row=2-*", "!cell=3,Café", "col=Price", "row=2", "cell=3,Price")
	regiontest.CheckChange(t, "a.csv", clean, regiontest.Replaced(t, clean, "Price", "Cost"), "!row=2", "!col=3", "col=1")
	regiontest.CheckChange(t, "a.csv", clean, clean+"West,,\n", "!col=Price", "row=3")
	regiontest.CheckChange(t, "a.csv", "Old\n"+clean, "New\n"+clean, "!:own", "col=Price", "row=3")
	regiontest.CheckText(t, "a.csv", regiontest.Artifact(t, "libreoffice/sales.csv"), "row=4", "North,\"Crème, brûlée\",1.5\n", "cell=5,Price", "2\n", "col=Region", "North\nSouth\n")
	regiontest.CheckText(t, "a.csv", "a;b\n1,5;2,5\n3,5;4,5\n", "col=b", "2,5\n4,5\n")
	regiontest.CheckText(t, "a.csv", "size,tags\n5\" disk,a;b;c\n", "col=size", "5\" disk\n")
	regiontest.CheckText(t, "a.csv", "a,b\r\"x\ny\",1\rz,2\r", "col=b", "1\n2\n", "cell=2,a", "x\ny\n")
	regiontest.CheckChange(t, "a.csv", "a,b\n\"x\ry\",1\n", "a,b\n\"x\ny\",1\n", "!col=a", "col=b")
	regiontest.CheckText(t, "a.tsv", "a, b\tc\n1, 2\t3\n", "col=c", "3\n")
	regiontest.CheckError(t, "a.csv", clean, "row=2-9", "rows 1 to 3")
	regiontest.CheckText(t, "a.csv", clean, "col=price", "1.5\n2\n")
	regiontest.CheckError(t, "a.csv", clean, "col=Prize", "nearest: #col=Price")
	regiontest.CheckError(t, "a.csv", "a,a\n1,2\n", "col=a", "columns 1 and 2 both have that name")
}

func TestDamageChangesOnlyItsRegion(t *testing.T) {
	regiontest.CheckDamage(t, "a.csv", "a;b\n1;x\n2;y\n", "col=a", "col=b")
	regiontest.CheckDamage(t, "a.csv", "a,b\n1,x\n2,y\n", "row=3", "row=2")
	regiontest.CheckDamage(t, "a.ipynb", regiontest.Sample(t, ".ipynb"), "cell=sum", "cell=intro")
}

func TestBadFilesNameTheCause(t *testing.T) {
	book := regiontest.Sample(t, ".xlsx")
	for _, c := range [][3]string{
		{"a.csv", book, "not delimited text but a zip archive"},
		{"a.csv", "a,b\n1,\"cut\n", "line 2: a quoted field is cut short"},
		{"a.ipynb", `{"worksheets": []}`, "not a notebook of format 4"},
		{"a.ipynb", regiontest.Sample(t, ".ipynb")[:200], "invalid JSON"},
	} {
		regiontest.CheckError(t, c[0], c[1], "", c[2])
	}
}
