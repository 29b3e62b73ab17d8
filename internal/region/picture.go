package region

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/image/webp"

	"revalidate/depgraph"
)

// maxPixels bounds a picture, with all its frames.
const maxPixels = 50_000_000

// picture is a decoded image, the right way up.
type picture struct {
	*openOutline
	// kind is "PNG", "JPEG", "GIF" or "WebP".
	kind   string
	frames []image.Image
	// timing has the delays and the loop count of an animation.
	timing gif.GIF
}

func pictureFormat(kind string) format {
	f := format{binary: true, costly: true, damage: damager{harms: harmPicture}, parse: func(f file) (outline, error) { return parsePicture(f, kind) }}
	if kind == "WebP" {
		f.partExtension = ".png"
	}
	return f
}

func parsePicture(f file, kind string) (outline, error) {
	if want := "a " + kind + " picture"; signatureOf(f.data) != want {
		return nil, misnamed(f.data, want)
	}
	p := &picture{kind: kind}
	if err := p.decode(f.data); err != nil {
		return nil, err
	}
	size := p.frames[0].Bounds()
	hint := fmt.Sprintf("a rectangle is written as #xywh=LEFT,TOP,WIDTH,HEIGHT, and must lie within the %d by %d pixels of the picture", size.Dx(), size.Dy())
	p.openOutline = &openOutline{newNamedOutline(p.region("", "picture", size), strings.ToLower, ""), func(selector string) (*made, string) {
		if r, ok := parseRectangle(selector, size); ok {
			return p.region(selector, "rectangle", r), ""
		}
		return nil, hint
	}}
	return p, nil
}

func (p *picture) decode(data []byte) error {
	measure, decode := png.DecodeConfig, png.Decode
	frames := 1
	switch p.kind {
	case "JPEG":
		measure, decode = jpeg.DecodeConfig, jpeg.Decode
	case "WebP":
		measure, decode = webp.DecodeConfig, webp.Decode
	case "GIF":
		measure, frames = gif.DecodeConfig, countFrames(data)
	}
	if isAnimated(p.kind, data) {
		return beyondLimit("an animated %s cannot be divided", p.kind)
	}
	size, err := measure(bytes.NewReader(data))
	if pixels := float64(size.Width) * float64(size.Height); err == nil && (max(pixels, 1024)*float64(frames) > maxPixels || max(size.Width, size.Height) > 1<<16 || pixels == 0) {
		return beyondLimit("the picture has %d by %d pixels in %d frames, and the limits are %d million in all and 65,536 a side", size.Width, size.Height, frames, maxPixels/1_000_000)
	}
	if err == nil && p.kind == "GIF" {
		err = p.decodeFrames(data)
	} else if err == nil {
		var m image.Image
		if m, err = decode(bytes.NewReader(data)); err == nil {
			p.frames = []image.Image{upright(m, orientationOf(data))}
		}
	}
	if err != nil {
		return faultf("the picture is cut short or damaged (%v); export it again", err)
	}
	return nil
}

// decodeFrames keeps each frame as it is shown, on top of those before it.
func (p *picture) decodeFrames(data []byte) error {
	g, err := gif.DecodeAll(bytes.NewReader(data))
	if err != nil {
		return err
	}
	canvas := image.NewNRGBA(image.Rect(0, 0, g.Config.Width, g.Config.Height))
	for i, frame := range g.Image {
		shown := &image.NRGBA{Pix: bytes.Clone(canvas.Pix), Stride: canvas.Stride, Rect: canvas.Rect}
		draw.Draw(shown, frame.Rect, frame, frame.Rect.Min, draw.Over)
		if p.frames = append(p.frames, shown); g.Disposal[i] != gif.DisposalPrevious {
			copy(canvas.Pix, shown.Pix)
		}
		if g.Disposal[i] == gif.DisposalBackground {
			draw.Draw(canvas, frame.Rect, image.Transparent, image.Point{}, draw.Src)
		}
	}
	if p.timing.Delay = []int{0}; len(g.Image) > 1 {
		p.timing.Delay, p.timing.LoopCount = g.Delay, g.LoopCount
	}
	return nil
}

// parseRectangle reads a media fragment such as "xywh=0,0,200,100" or "xywh=percent:0,0,50,50".
func parseRectangle(selector string, size image.Rectangle) (image.Rectangle, bool) {
	list, ok := strings.CutPrefix(selector, "xywh=")
	list, percent := strings.CutPrefix(strings.TrimPrefix(list, "pixel:"), "percent:")
	var n []int
	for field := range strings.SplitSeq(list, ",") {
		value, err := strconv.ParseUint(field, 10, 20)
		n, ok = append(n, int(value)), ok && err == nil
	}
	if !ok || len(n) != 4 {
		return image.Rectangle{}, false
	}
	r := image.Rect(n[0], n[1], n[0]+n[2], n[1]+n[3])
	if w, h := size.Dx(), size.Dy(); percent {
		r = image.Rect(r.Min.X*w/100, r.Min.Y*h/100, (r.Max.X*w+99)/100, (r.Max.Y*h+99)/100)
	}
	return r, !r.Empty() && r.In(size)
}

// pixelAt returns a pixel in one form for all the ways of storing it.
func pixelAt(m image.Image, x, y int) color.NRGBA64 {
	wide := func(c color.NRGBA) color.NRGBA64 {
		return color.NRGBA64{R: uint16(c.R) * 0x101, G: uint16(c.G) * 0x101, B: uint16(c.B) * 0x101, A: uint16(c.A) * 0x101}
	}
	switch m := m.(type) {
	case *image.NRGBA:
		return wide(m.NRGBAAt(x, y))
	case *image.RGBA: // the decoders use it only for what is opaque
		return wide(color.NRGBA(m.RGBAAt(x, y)))
	case *image.YCbCr:
		c := m.YCbCrAt(x, y)
		r, g, b := color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
		return wide(color.NRGBA{R: r, G: g, B: b, A: 0xff})
	case turned:
		x, y = m.source(x, y)
		return pixelAt(m.Image, x, y)
	}
	c := m.At(x, y)
	if narrow, ok := c.(color.NRGBA); ok {
		return wide(narrow)
	}
	return color.NRGBA64Model.Convert(c).(color.NRGBA64)
}

func (p *picture) region(selector, kind string, r image.Rectangle) *made {
	m := &made{place: spanned(selector, kind)}
	for y, width := r.Min.Y, p.frames[0].Bounds().Dx(); y < r.Max.Y; y++ {
		if n := len(m.spans); n > 0 && r.Dx() == width {
			m.spans[n-1].End += width
		} else {
			m.spans = append(m.spans, span(y*width+r.Min.X, y*width+r.Max.X))
		}
	}
	m.sum = func() depgraph.Digest {
		h := xxh3.New()
		fmt.Fprintln(h, p.kind, r.Size(), p.timing.Delay, p.timing.LoopCount)
		var row []byte
		for _, frame := range p.frames {
			for y := r.Min.Y; y < r.Max.Y; y++ {
				row = row[:0]
				for x := r.Min.X; x < r.Max.X; x++ {
					c := pixelAt(frame, x, y)
					row = binary.LittleEndian.AppendUint64(row, uint64(c.R)|uint64(c.G)<<16|uint64(c.B)<<32|uint64(c.A)<<48)
				}
				_, _ = h.Write(row)
			}
		}
		return h.Sum128().Bytes()
	}
	m.measure = func() Measures { return Measures{Width: r.Dx(), Height: r.Dy()} }
	m.asText = func() []byte { return []byte(m.measure().String()) }
	m.asPart = func() ([]byte, error) { return p.encode(r, func(_, _ int, c color.NRGBA64) color.NRGBA64 { return c }) }
	return m
}
