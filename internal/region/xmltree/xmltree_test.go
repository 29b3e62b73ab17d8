package xmltree

import (
	"strings"
	"testing"
)

func TestMarkupIsCanonical(t *testing.T) {
	document, err := Read(strings.NewReader(`<p:a z='"' b="1"><c></c>&#60;"<![CDATA[&]]><!--n--></p:a>`), 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	const want = `<p:a b="1" z="&quot;"><c/>&lt;"&amp;<!--n--></p:a>`
	if got := Root(document).AppendMarkup(nil, false); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConsumedElementsAreLeftOut(t *testing.T) {
	var rows []string
	document, err := Read(strings.NewReader("<t>\n<row>1</row>\n<row><v>2</v></row><end/></t>"), 0, func(e *Element) (bool, error) {
		if e.Name == "row" {
			rows = append(rows, e.Content())
		}
		return e.Name == "row", nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := Root(document).AppendMarkup(nil, false); string(got) != "<t><end/></t>" || strings.Join(rows, " ") != "1 2" {
		t.Errorf("got %s and the rows %q", got, rows)
	}
}

func TestCloneIsDeep(t *testing.T) {
	original := New("w:a").Append(New("w:b", "w:id", "1"))
	clone := original.Clone(func(e *Element) { e.Replace("id", "2") })
	if original.Child("b").Attr("id") != "1" || clone.Child("b").Attr("id") != "2" || clone.Child("x", "y").Attr("id") != "" {
		t.Errorf("got %s and %s", original.AppendMarkup(nil, false), clone.AppendMarkup(nil, false))
	}
}
