package media

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/internal/inspect"
	"revalidate/depgraph"
	"revalidate/internal/region"
)

func TestOptions(t *testing.T) {
	for _, c := range []struct {
		key   string
		value any
		want  string
	}{
		{"silence_db", int64(-50), "<nil>"},
		{"silence_db", -0.5, "<nil>"},
		{"silence_db", int64(0), `"silence_db" must be a number below 0`},
		{"silence_db", "-50", `"silence_db" must be a number below 0`},
		{"clipping", "no", `"clipping" must be true or false`},
	} {
		if _, err := New(checkers.Spec{HasInputs: true, Options: map[string]any{c.key: c.value}}); fmt.Sprint(err) != c.want {
			t.Errorf("%s = %#v: got %v, want %s", c.key, c.value, err, c.want)
		}
	}
}

func TestSilenceAndClipping(t *testing.T) {
	seconds := func(n int, l region.Loudness) []region.Loudness {
		return slices.Repeat([]region.Loudness{l}, n*int(time.Second/region.Tick))
	}
	silent, clipped := region.Loudness{}, region.Loudness{Peak: 1, Clipped: true}
	m := region.Measures{Start: 10 * time.Second, Sound: slices.Concat(seconds(1, silent), seconds(1, clipped), seconds(2, silent))}
	c := inspect.Checker{Check: func(ins *inspect.Inspection) error {
		rules{maxSilence: 1, silent: 0.001, limitsSilence: true, banClipping: true}.checkSound(ins, m)
		return nil
	}}
	want := []depgraph.Finding{
		{Region: "t=12,14", Message: "it is silent for 2 seconds, and max_silence is 1"},
		{Region: "t=11,12", Message: "the sound clips for 1 seconds"},
	}
	if got := c.Run(t.Context(), checkers.Job{Units: []depgraph.Unit{{}}})[0].Findings; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
