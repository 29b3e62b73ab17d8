package report

import (
	"strings"
	"testing"
)

func TestObject(t *testing.T) {
	type pair struct{ A, B int }
	for _, c := range []struct {
		fields object
		want   string
	}{
		{object{}, `{}`},
		{object{{"z", 0}, {"a", "<&>"}}, `{"z":0,"a":"<&>"}`},
		{object{{"list", []string(nil)}}, `{"list":[]}`},
		{object{optional("a", ""), optional("b", false), optional("c", []int{}), optional("d", 1)}, `{"d":1}`},
		{object{inline(pair{1, 2}), {"inner", []object{{{"x", "<"}}}}}, `{"A":1,"B":2,"inner":[{"x":"<"}]}`},
	} {
		var b strings.Builder
		if err := c.fields.writeLine(&b); err != nil || b.String() != c.want+"\n" {
			t.Errorf("got %q, %v; want %s", b.String(), err, c.want)
		}
	}
}

func TestNoticesGoIntoJSONOrToStandardError(t *testing.T) {
	for asJSON, want := range map[bool][2]string{
		true:  {`{"schema":1,"notices":["slow"],"files":["a.xml"]}` + "\n", ""},
		false: {"wrote a.xml\n", "revalidate: slow\n"},
	} {
		var out, errOut strings.Builder
		err := (&Printer{Out: &out, Err: &errOut, JSON: asJSON, Notices: []string{"slow"}}).Written([]string{"a.xml"})
		if got := [2]string{out.String(), errOut.String()}; err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
