package region

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"revalidate/depgraph"
)

const (
	maxTicks = 12 * 3600 * ticksPerSecond
	// pieceTicks is the length of the spans that are listed.
	pieceTicks = 10 * ticksPerSecond
)

func tooLong() error { return beyondLimit("it is longer than %d hours", maxTicks/ticksPerSecond/3600) }

// timeline is sound or video, divided by time.
type timeline struct {
	*openOutline
	sounds []*soundTrack
	reels  []*reel
	length time.Duration
	// cut returns some ticks as a file, and spoil the whole file with them blanked or overdriven.
	cut   func(from, to int) ([]byte, error)
	spoil func(from, to int, loud bool) []byte
}

// reel is a track of pictures or subtitles.
type reel struct {
	width, height int
	// header is what else is known of it, such as the shape of its pixels.
	header string
	frames []frame
}

// firmSum digests samples with SHA-256, since what identifies a span is made of these sums.
func firmSum(data []byte) depgraph.Digest {
	sum := sha256.Sum256(data)
	return depgraph.Digest(sum[:len(depgraph.Digest{})])
}

// frame is shown from start until end.
type frame struct {
	start, end time.Duration
	sum        depgraph.Digest
}

func (t *timeline) ticks() int { return max(1, int((t.length+Tick-1)/Tick)) }

func seconds(ticks int) string {
	return strconv.FormatFloat(float64(ticks)/ticksPerSecond, 'f', -1, 64)
}

func (t *timeline) outline() outline {
	for _, s := range t.sounds {
		t.length = max(t.length, time.Duration(s.frames/s.rate)*time.Second+time.Duration(s.frames%s.rate)*time.Second/time.Duration(s.rate))
	}
	for _, r := range t.reels {
		if n := len(r.frames); n > 0 {
			t.length = max(t.length, r.frames[n-1].end)
		}
	}
	var pieces []node
	for from := 0; from < t.ticks(); {
		to := from + pieceTicks
		if to+ticksPerSecond > t.ticks() { // encoders pad the end, which is not worth a piece
			to = t.ticks()
		}
		pieces, from = append(pieces, t.region("t="+seconds(from)+","+seconds(to), from, to)), to
	}
	root, whole := joined(span(0, t.ticks()), pieces, nil), t.region("", 0, t.ticks())
	root.measure, root.asText = whole.measure, whole.asText
	t.openOutline = &openOutline{newNamedOutline(root, strings.ToLower, ""), func(selector string) (*made, string) {
		if from, to, ok := parseTimeSpan(selector, t.ticks()); ok {
			return t.region(selector, from, to), ""
		}
		return nil, fmt.Sprintf("a span is written as #t=START,END in seconds, and must lie within the %s that the file lasts", seconds(t.ticks()))
	}}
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

func (t *timeline) region(selector string, from, to int) *made {
	start, end := time.Duration(from)*Tick, time.Duration(to)*Tick
	r := &made{place: spanned(selector, "span", span(from, to)), asPart: func() ([]byte, error) { return t.cut(from, to) }}
	r.identify = func(h io.Writer) {
		fmt.Fprintln(h, "span", min(end, t.length)-start)
		for _, s := range t.sounds {
			fmt.Fprintln(h, "sound", s.sampling)
			for _, sum := range s.sums[min(from, len(s.sums)):min(to, len(s.sums))] {
				_, _ = h.Write(sum[:])
			}
		}
		for _, reel := range t.reels {
			fmt.Fprintln(h, "reel", reel.width, reel.height, reel.header)
			// Subtitles may overlap, so only pictures can be searched by their ends.
			first := sort.Search(len(reel.frames), func(i int) bool { return reel.width == 0 || reel.frames[i].end > start })
			for _, f := range reel.frames[first:] {
				if f.start >= end {
					break
				}
				if f.end > start || f.start >= start {
					fmt.Fprintln(h, max(f.start, start)-start, min(f.end, end)-start, f.sum)
				}
			}
		}
	}
	r.sum = func() depgraph.Digest {
		h := xxh3.New()
		r.identify(h)
		return h.Sum128().Bytes()
	}
	r.measure = func() Measures {
		m := Measures{Start: start, Duration: min(end, t.length) - start}
		for _, reel := range t.reels {
			if m.Width == 0 {
				m.Width, m.Height = reel.width, reel.height
			}
		}
		if len(t.sounds) > 0 {
			m.Sound = make([]Loudness, to-from)
		}
		for _, s := range t.sounds {
			for i, level := range s.loudness[min(from, len(s.loudness)):min(to, len(s.loudness))] {
				m.Sound[i] = Loudness{max(m.Sound[i].Peak, level.Peak), m.Sound[i].Clipped || level.Clipped}
			}
		}
		return m
	}
	r.asText = func() []byte { return []byte(r.measure().String()) }
	return r
}

func harmTimeline(t target) []harm {
	line, at := t.outline.(*timeline), hull(t.node.where().spans)
	return []harm{{what: "blanked", data: line.spoil(at.Start, at.End, false)}, {what: "overdriven", data: line.spoil(at.Start, at.End, true)}}
}
