package hook

import (
	"slices"
	"strings"
	"testing"
)

func TestCountingOfBlocks(t *testing.T) {
	type problems = map[string]int
	same := func(n int) []problems { return slices.Repeat([]problems{{"lint": 2}}, n) }
	var shrinking []problems
	for size := 20; size > 9; size-- {
		shrinking = append(shrinking, problems{"lint": size})
	}
	// Each letter is one reply: b blocks, l is a last block, u ends the turn as unverified, and . ends it silently.
	for name, c := range map[string]struct {
		stops []problems
		want  string
	}{
		"nothing is wrong":                     {[]problems{nil}, "."},
		"the problem is fixed":                 {append(same(1), nil), "b."},
		"no progress":                          {same(4), "bblu"},
		"progress starts the count again":      {append(same(3), problems{"lint": 1}), "bblb"},
		"another problem is no progress":       {append(same(3), problems{"lint": 2, "test": 1}), "bblu"},
		"the total is bounded":                 {shrinking, "bbbbbbbbblu"},
		"an unresolved problem does not block": {same(5), "bbluu"},
		"a new problem blocks the next turn":   {append(same(4), problems{"lint": 2, "test": 1}), "bblub"},
	} {
		m, got := decodeMemory(nil), ""
		for _, open := range c.stops {
			switch reply := m.blockOrEnd(&stopReport{open: open}); {
			case strings.Contains(reply.Block, "If you cannot put this right"):
				got += "l"
			case reply.Block != "":
				got += "b"
			case strings.Contains(reply.Notice, "unverified"):
				got += "u"
			default:
				got += "."
			}
			m = decodeMemory(m.encode())
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestMemoryKeepsItsStoredNames(t *testing.T) {
	const stored = `{"Version":1,"Begun":true,"Released":true,"BeganBroken":true,"Guarded":true,"Worked":true,"Redefined":["a"],"Compacted":true,` +
		`"Files":"f","Left":{"b":true},"Told":{"c":"d"},"Said":{"e":true},"Retried":{"1":true},"Cited":[{"ID":"rv:1","AsPass":true}],` +
		`"Blocks":2,"Stalled":1,"Open":{"c":1},"LetGo":{"g":true}}`
	if m := decodeMemory([]byte(stored)); string(m.encode()) != stored {
		t.Errorf("got %s", m.encode())
	}
}
