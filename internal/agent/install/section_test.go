package install

import "testing"

func TestSectionIsWrittenOnceAndRemovedWithoutATrace(t *testing.T) {
	s := section{"<", "body", ">"}
	for original, want := range map[string]string{
		"":         "<\nbody\n>\n",
		"text":     "text\n\n<\nbody\n>",
		"text\n":   "text\n\n<\nbody\n>\n",
		"text\r\n": "text\r\n\r\n<\r\nbody\r\n>\r\n",
	} {
		f := &file{plan: &plan{}, original: []byte(original), text: []byte(original)}
		for range 2 {
			if s.write(f, len(f.text)); f.plan.err != nil || string(f.text) != want {
				t.Errorf("%q became %q (error %v), want %q", original, f.text, f.plan.err, want)
			}
		}
		if s.remove(f); f.plan.err != nil || f.changed() || f.removable != (original == "") {
			t.Errorf("%q came back as %q (error %v, removable %t)", original, f.text, f.plan.err, f.removable)
		}
	}
}

func TestSectionWithoutAnEndIsRefused(t *testing.T) {
	f := &file{plan: &plan{}, name: "notes", text: []byte("text\n<\nmore\n")}
	const want = "notes:2: revalidate's section begins here and has no end\nnothing was changed; put the line > after it and try again"
	section{"<", "body", ">"}.remove(f)
	if err := f.plan.err; err == nil || err.Error() != want {
		t.Errorf("got the error %v", err)
	}
}
