// Package media is the checker for pictures, sound, video and scenes.
// It reads files through the workspace, which may run ffmpeg, and touches nothing else.
package media

import (
	"errors"
	"fmt"
	"math"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/internal/inspect"
	"revalidate/checkers/internal/options"
	"revalidate/depgraph"
	"revalidate/internal/region"
)

type rules struct {
	width, height, bytes, duration options.Bounds
	// maxSilence is in seconds, and counts only if limitsSilence is set. silent is the peak below which sound is silence.
	maxSilence, silent         float64
	limitsSilence, banClipping bool
}

// New returns the checker for use = "media".
func New(spec checkers.Spec) (checkers.Checker, error) {
	o := options.OverFiles("media", spec)
	r := rules{width: o.Bounds("width", o.Number), height: o.Bounds("height", o.Number), bytes: o.Bounds("bytes", o.Number), duration: o.Bounds("duration", o.Seconds)}
	r.maxSilence, r.limitsSilence = o.Seconds("max_silence")
	decibels, given := o.Float("silence_db")
	if !given {
		decibels = -60
	}
	if r.silent = math.Pow(10, decibels/20); !(r.silent < 1) {
		o.Refuse("silence_db", "must be a number below 0", "write decibels below full scale, such as -50")
	}
	if value := o.Value("clipping"); value != nil && value != true && value != false {
		o.Refuse("clipping", "must be true or false", "write clipping = false to forbid it")
	} else {
		r.banClipping = value == false
	}
	return &inspect.Checker{Spec: spec, Check: r.check, Reads: r.reads}, o.Err()
}

func (r rules) reads(w checkers.Workspace, u depgraph.Unit) (inputs []depgraph.Input, _ error) {
	if u.Subject.Selector == "" {
		return w.Files().ReferencedFiles(u.Subject.Name), nil
	} else if r.bytes.Set() {
		return []depgraph.Input{{Kind: depgraph.File, Name: u.Subject.Name}}, nil
	}
	return nil, nil
}

func (r rules) check(ins *inspect.Inspection) error {
	at := ins.Unit.Subject
	more, _ := r.reads(ins, ins.Unit)
	ins.DependOn(more...)
	doc, err := ins.Files().Document(at.Name)
	if err != nil {
		return err
	}
	if _, err := doc.Find(at.Selector); errors.Is(err, region.ErrBroken) {
		ins.Failf(at, 0, "%v", err)
		return nil
	}
	doc, found, err := ins.Files().Find(at)
	if err != nil {
		return err
	}
	m, isMedia := doc.Measure(found)
	if !isMedia {
		return fmt.Errorf("%s is no picture, sound, video or scene of a known format; leave it out of the check", at.Name)
	}
	within := func(b options.Bounds, measure float64, what string) {
		if violation := b.Violation(measure); violation != "" {
			ins.Failf(at, 0, what+", and %s", measure, violation)
		}
	}
	// A rule that cannot be applied must not pass.
	has := func(wanted, there bool, what string) bool {
		if wanted && !there {
			ins.Failf(at, 0, "it has no %s to hold to the check's limits", what)
		}
		return wanted && there
	}
	within(r.bytes, float64(doc.Size()), "the file has %.0f bytes")
	if has(r.width.Set() || r.height.Set(), m.Width > 0, "picture") {
		within(r.width, float64(m.Width), "it is %.0f pixels wide")
		within(r.height, float64(m.Height), "it is %.0f pixels high")
	}
	if has(r.duration.Set(), m.Duration > 0 || m.Sound != nil, "duration") {
		within(r.duration, m.Duration.Seconds(), "it lasts %.6g seconds")
	}
	if has(r.limitsSilence || r.banClipping, m.Sound != nil, "sound") {
		r.checkSound(ins, m)
	}
	return nil
}

func (r rules) checkSound(ins *inspect.Inspection, m region.Measures) {
	stretches := func(is func(region.Loudness) bool, report func(at depgraph.Input, length time.Duration)) {
		for from := 0; from < len(m.Sound); from++ {
			to := from
			for to < len(m.Sound) && is(m.Sound[to]) {
				to++
			}
			if start, end := m.Start+time.Duration(from)*region.Tick, m.Start+time.Duration(to)*region.Tick; to > from {
				report(depgraph.Input{Name: ins.Unit.Subject.Name, Selector: fmt.Sprintf("t=%.7g,%.7g", start.Seconds(), end.Seconds())}, end-start)
			}
			from = to
		}
	}
	stretches(func(l region.Loudness) bool { return r.limitsSilence && float64(l.Peak) < r.silent }, func(at depgraph.Input, length time.Duration) {
		if length.Seconds() > r.maxSilence {
			ins.Failf(at, 0, "it is silent for %.7g seconds, and max_silence is %g", length.Seconds(), r.maxSilence)
		}
	})
	stretches(func(l region.Loudness) bool { return r.banClipping && l.Clipped }, func(at depgraph.Input, length time.Duration) {
		ins.Failf(at, 0, "the sound clips for %.7g seconds", length.Seconds())
	})
}
