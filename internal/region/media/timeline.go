package media

import (
	"fmt"
	"io"
	"math"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

const (
	maxTicks = 12 * 3600 * ticksPerSecond
	// pieceTicks is the length of the spans that are listed.
	pieceTicks = 10 * ticksPerSecond
)

func tooLong() error {
	return outline.LimitErrorf(0, "it is longer than %d hours", maxTicks/ticksPerSecond/3600)
}

// timeline is sound or video, divided by time.
type timeline struct {
	*outline.Named
	sounds      []*soundTrack
	frameTracks []*frameTrack
	length      time.Duration
	// cut returns some ticks as a file. damage returns the whole file with those ticks blanked or overdriven.
	cut    func(from, to int) ([]byte, error)
	damage func(from, to int, loud bool) []byte
}

// frameTrack is a track of pictures or subtitles.
type frameTrack struct {
	width, height int
	// header has its other properties, such as the aspect ratio of its pixels.
	header string
	frames []frame
}

// frame is shown from start until end.
type frame struct {
	start, end time.Duration
	sum        depgraph.Digest
}

func (t *timeline) ticks() int { return max(1, int((t.length+outline.Tick-1)/outline.Tick)) }

func seconds(ticks int) string {
	return strconv.FormatFloat(float64(ticks)/ticksPerSecond, 'f', -1, 64)
}

func (t *timeline) buildOutline() outline.Outline {
	for _, s := range t.sounds {
		t.length = max(t.length, time.Duration(s.frames/s.rate)*time.Second+time.Duration(s.frames%s.rate)*time.Second/time.Duration(s.rate))
	}
	for _, track := range t.frameTracks {
		if n := len(track.frames); n > 0 {
			t.length = max(t.length, track.frames[n-1].end)
		}
	}
	var pieces []outline.Node
	for from := 0; from < t.ticks(); {
		to := from + pieceTicks
		if to+ticksPerSecond > t.ticks() { // Encoders pad the end, so less than a second joins the last piece.
			to = t.ticks()
		}
		pieces, from = append(pieces, t.region("t="+seconds(from)+","+seconds(to), from, to)), to
	}
	root, whole := outline.NewRoot(outline.Span(0, t.ticks()), pieces, nil), t.region("", 0, t.ticks())
	root.Measure, root.AsText = whole.Measure, whole.AsText
	t.Named = outline.NewNamed(root, "")
	t.Unlisted = func(selector string) (outline.Node, string) {
		if from, to, ok := parseTimeSpan(selector, t.ticks()); ok {
			return t.region(selector, from, to), ""
		}
		return nil, fmt.Sprintf("a span is written as #t=START,END in seconds, and must lie within the %s that the file lasts", seconds(t.ticks()))
	}
	return t
}

// parseTimeSpan reads a media fragment such as "t=10,20", "t=,5", "t=90" or "t=1:30,1:45.5".
func parseTimeSpan(selector string, ticks int) (from, to int, ok bool) {
	list, ok := strings.CutPrefix(selector, "t=")
	start, end, _ := strings.Cut(strings.TrimPrefix(list, "npt:"), ",")
	read := func(clock string, otherwise int) float64 {
		if clock == "" {
			return float64(otherwise)
		}
		total := 0.0
		for field := range strings.SplitSeq(clock, ":") {
			n, err := strconv.ParseFloat(field, 64)
			total, ok = total*60+n, ok && err == nil && strings.Trim(field, "0123456789.") == ""
		}
		return math.Round(min(total*ticksPerSecond, 2*maxTicks)*1000) / 1000
	}
	from, to = int(math.Floor(read(start, 0))), int(math.Ceil(read(end, ticks)))
	return from, to, ok && start+end != "" && from < to && to <= ticks
}

func (t *timeline) region(selector string, from, to int) *outline.Computed {
	start, end := time.Duration(from)*outline.Tick, time.Duration(to)*outline.Tick
	r := &outline.Computed{Place: outline.NewPlace(selector, "span", outline.Span(from, to)), AsPart: func() ([]byte, error) { return t.cut(from, to) }}
	r.Identify = func(h io.Writer) {
		fmt.Fprintln(h, "span", min(end, t.length)-start)
		for _, s := range t.sounds {
			fmt.Fprintln(h, "sound", s.sampleFormat)
			for _, sum := range s.sums[min(from, len(s.sums)):min(to, len(s.sums))] {
				_, _ = h.Write(sum[:])
			}
		}
		for _, track := range t.frameTracks {
			fmt.Fprintln(h, "reel", track.width, track.height, track.header) // Stored digests depend on these words.
			// Subtitles may overlap, so only pictures can be searched by their ends.
			first := sort.Search(len(track.frames), func(i int) bool { return track.width == 0 || track.frames[i].end > start })
			for _, f := range track.frames[first:] {
				if f.start >= end {
					break
				}
				if f.end > start || f.start >= start {
					fmt.Fprintln(h, max(f.start, start)-start, min(f.end, end)-start, f.sum)
				}
			}
		}
	}
	r.Sum = func() depgraph.Digest {
		h := xxh3.New()
		r.Identify(h)
		return h.Sum128().Bytes()
	}
	r.Measure = func() outline.Measures {
		m := outline.Measures{Start: start, Duration: min(end, t.length) - start}
		for _, track := range t.frameTracks {
			if m.Width == 0 {
				m.Width, m.Height = track.width, track.height
			}
		}
		if len(t.sounds) > 0 {
			m.Sound = make([]outline.Loudness, to-from)
		}
		for _, s := range t.sounds {
			for i, level := range s.loudness[min(from, len(s.loudness)):min(to, len(s.loudness))] {
				m.Sound[i] = outline.Loudness{Peak: max(m.Sound[i].Peak, level.Peak), Clipped: m.Sound[i].Clipped || level.Clipped}
			}
		}
		return m
	}
	r.AsText = func() []byte { return []byte(r.Measure().String()) }
	return r
}

func damageTimeline(t outline.Target) []outline.Damage {
	line, at := t.Outline.(*timeline), outline.Bounds(t.Node.Where().Spans)
	return []outline.Damage{{What: "content blanked", Data: line.damage(at.Start, at.End, false)}, {What: "content overdriven", Data: line.damage(at.Start, at.End, true)}}
}
