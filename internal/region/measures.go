package region

import (
	"fmt"
	"strings"
	"time"
)

// Measures are what can be said in numbers of a picture, sound or video. Those that do not apply are zero.
type Measures struct {
	Width, Height int
	// Start is where in the file it begins.
	Start, Duration time.Duration
	// Sound has the loudness of each [Tick], in all channels and tracks together. It is nil if there is no sound.
	Sound []Loudness
}

// Loudness describes one [Tick] of sound.
type Loudness struct {
	// Peak is 1 at full scale.
	Peak float32
	// Clipped says that a channel stays at full scale for three samples or more.
	Clipped bool
}

// Tick is the grain of time. A span is widened to whole ticks.
const Tick = 10 * time.Millisecond

func (m Measures) String() string {
	var says []string
	if m.Duration > 0 {
		says = append(says, fmt.Sprintf("%g seconds", m.Duration.Seconds()))
	}
	if m.Width > 0 {
		says = append(says, fmt.Sprintf("%d by %d pixels", m.Width, m.Height))
	}
	if m.Sound != nil {
		says = append(says, "sound")
	}
	return "[" + strings.Join(says, ", ") + "]"
}

// Measure returns the measures of a region, if it is a picture, sound, video or a scene.
func (d *Document) Measure(r Region) (Measures, bool) {
	if m := madeOf(r); m != nil && m.measure != nil {
		return m.measure(), true
	}
	return Measures{}, false
}
