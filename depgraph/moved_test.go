package depgraph

import "testing"

func reading(kind Kind, name, content string, stamp uint64) Reading {
	r := Reading{Observation: Observation{Input: Input{Kind: kind, Name: name}}, Stamp: stamp}
	if content != "" {
		r.Digest = SumFields(content)
	}
	return r
}

func TestMovedMembers(t *testing.T) {
	before := []Reading{reading(File, "a", "1", 1), reading(File, "own", "1", 1)}
	for name, c := range map[string]struct {
		after []Reading
		want  string
	}{
		"nothing":                 {before, ""},
		"an edit":                 {[]Reading{reading(File, "a", "2", 2), before[1]}, "moved a"},
		"an edit undone":          {[]Reading{reading(File, "a", "1", 2), before[1]}, "moved a"},
		"rewritten as it was":     {[]Reading{before[0], reading(File, "own", "1", 2)}, ""},
		"rewritten with a change": {[]Reading{before[0], reading(File, "own", "2", 2)}, "moved own"},
		"added and removed":       {[]Reading{reading(File, "b", "1", 1), before[1]}, "moved a, moved b"},
	} {
		if got := spell(MovedReasons(MovedMembers(before, c.after, func(path string) bool { return path == "own" }))); got != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestTracedReadMoved(t *testing.T) {
	file, absent, index, program := reading(File, "a", "1", 1), reading(Stat, "a", "", 0), reading(Git, "index", "1", 2), reading(Program, "cc", "1", 9)
	touched, rewritten := reading(File, "a", "1", 2), reading(File, "a", "2", 2)
	for name, c := range map[string]struct {
		read TracedRead
		want bool
	}{
		"a file at rest":                  {TracedRead{After: file, WasFile: true, FirstStamp: 1}, false},
		"changed before the first look":   {TracedRead{After: file, WasFile: true, FirstStamp: 1, Recent: true}, true},
		"replaced by an older file":       {TracedRead{After: file, WasFile: true, FirstStamp: 7}, true},
		"swapped and swapped back":        {TracedRead{After: file, WasFile: true, FirstStamp: 1, ChangedByOthers: true}, true},
		"still absent":                    {TracedRead{After: absent, WasAbsent: true}, false},
		"appeared":                        {TracedRead{After: file, WasAbsent: true}, true},
		"removed":                         {TracedRead{After: absent, WasFile: true, FirstStamp: 1}, true},
		"touched by the check":            {TracedRead{After: touched, Before: &file, WasFile: true, FirstStamp: 1, Recent: true, WrittenOnce: true}, false},
		"touched, with no earlier digest": {TracedRead{After: touched, WasFile: true, FirstStamp: 1, Recent: true, WrittenOnce: true}, true},
		"rewritten by the check":          {TracedRead{After: rewritten, Before: &file, WasFile: true, FirstStamp: 1, WrittenOnce: true}, true},
		"touched after another's edit":    {TracedRead{After: touched, Before: &file, WasFile: true, FirstStamp: 5, WrittenOnce: true}, true},
		"git refreshed its index":         {TracedRead{After: index, Before: new(reading(Git, "index", "1", 1)), Recent: true}, false},
		"git staged a file":               {TracedRead{After: index, Before: new(reading(Git, "index", "0", 1))}, true},
		"git wrote an index not read yet": {TracedRead{After: index, Recent: true}, true},
		"a program at rest":               {TracedRead{After: program, FirstStamp: 1, LastStamp: 1}, false},
		"a program upgraded":              {TracedRead{After: program, FirstStamp: 1, LastStamp: 2}, true},
		"a program that the check built":  {TracedRead{After: program, FirstStamp: 1, LastStamp: 2, ChangedByCheck: true}, false},
	} {
		if got := c.read.Moved(); got != c.want {
			t.Errorf("%s: moved = %v", name, got)
		}
	}
}
