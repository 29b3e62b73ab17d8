package media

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
	"revalidate/internal/region/outline"
)

// maxPixels limits a picture, with all its frames.
const maxPixels = 50_000_000

// picture is a decoded image, after any rotation that its Exif data asks for.
type picture struct {
	*outline.Named
	// kind is "PNG", "JPEG", "GIF" or "WebP".
	kind   string
	frames []image.Image
	// timing has the delays and the loop count of an animation.
	timing gif.GIF
	// profile digests what says how to show its colours. It is zero if there is nothing.
	profile depgraph.Digest
}

func parsePicture(f outline.File) (outline.Outline, error) {
	kind := map[string]string{".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF", ".webp": "WebP"}[f.Extension]
	if want := "a " + kind + " picture"; outline.Sniff(f.Data) != want {
		return nil, outline.WrongType(f.Data, want)
	}
	p := &picture{kind: kind, profile: colourProfile(kind, f.Data)}
	if err := p.decode(f.Data); err != nil {
		return nil, err
	}
	size := p.frames[0].Bounds()
	hint := fmt.Sprintf("a rectangle is written as #xywh=LEFT,TOP,WIDTH,HEIGHT, and must lie within the %d by %d pixels of the picture", size.Dx(), size.Dy())
	p.Named = outline.NewNamed(p.region("", "picture", size), "")
	p.Unlisted = func(selector string) (outline.Node, string) {
		if r, ok := parseRectangle(selector, size); ok {
			return p.region(selector, "rectangle", r), ""
		}
		return nil, hint
	}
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
		return outline.LimitErrorf(0, "an animated %s cannot be divided", p.kind)
	}
	size, err := measure(bytes.NewReader(data))
	if pixels := float64(size.Width) * float64(size.Height); err == nil && (max(pixels, 1024)*float64(frames) > maxPixels || max(size.Width, size.Height) > 1<<16 || pixels == 0) {
		return outline.LimitErrorf(0, "the picture has %d by %d pixels in %d frames, and the limits are %d million in all and 65,536 a side", size.Width, size.Height, frames, maxPixels/1_000_000)
	}
	if err == nil && p.kind == "GIF" {
		err = p.decodeFrames(data)
	} else if err == nil {
		var m image.Image
		m, err = decode(bytes.NewReader(data))
		if orientation := orientationOf(data); orientation >= 2 && orientation <= 8 {
			m = oriented{m, orientation}
		}
		p.frames = []image.Image{m}
	}
	if err != nil {
		return outline.Errorf(0, "the picture is cut short or damaged (%v); export it again", err)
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

// pixelAt returns a pixel in the same form, however the image stores it.
func pixelAt(m image.Image, x, y int) color.NRGBA64 {
	wide := func(c color.NRGBA) color.NRGBA64 {
		return color.NRGBA64{R: uint16(c.R) * 0x101, G: uint16(c.G) * 0x101, B: uint16(c.B) * 0x101, A: uint16(c.A) * 0x101}
	}
	switch m := m.(type) {
	case *image.NRGBA:
		return wide(m.NRGBAAt(x, y))
	case *image.RGBA: // The decoders use this type only for opaque pictures, so no conversion is needed.
		return wide(color.NRGBA(m.RGBAAt(x, y)))
	case *image.YCbCr:
		c := m.YCbCrAt(x, y)
		r, g, b := color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
		return wide(color.NRGBA{R: r, G: g, B: b, A: 0xff})
	case oriented:
		x, y = m.source(x, y)
		return pixelAt(m.Image, x, y)
	}
	c := m.At(x, y)
	if narrow, ok := c.(color.NRGBA); ok {
		return wide(narrow)
	}
	return color.NRGBA64Model.Convert(c).(color.NRGBA64)
}

func (p *picture) region(selector, kind string, r image.Rectangle) *outline.Computed {
	m := &outline.Computed{Place: outline.NewPlace(selector, kind)}
	for y, width := r.Min.Y, p.frames[0].Bounds().Dx(); y < r.Max.Y; y++ {
		if n := len(m.Spans); n > 0 && r.Dx() == width {
			m.Spans[n-1].End += width
		} else {
			m.Spans = append(m.Spans, outline.Span(y*width+r.Min.X, y*width+r.Max.X))
		}
	}
	m.Sum = func() depgraph.Digest {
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
	m.InFileSum = func() depgraph.Digest { return p.profile }
	m.Measure = func() outline.Measures { return outline.Measures{Width: r.Dx(), Height: r.Dy()} }
	m.AsText = func() []byte { return []byte(m.Measure().String()) }
	m.AsPart = func() ([]byte, error) { return p.encode(r, func(_, _ int, c color.NRGBA64) color.NRGBA64 { return c }) }
	return m
}

// encode writes a rectangle in the picture's format, or for WebP as PNG, with each pixel passed through paint.
func (p *picture) encode(r image.Rectangle, paint func(x, y int, c color.NRGBA64) color.NRGBA64) (_ []byte, err error) {
	var out bytes.Buffer
	animation := p.timing
	for _, frame := range p.frames {
		wide, narrow, deep := image.NewNRGBA64(r.Sub(r.Min)), image.NewNRGBA(r.Sub(r.Min)), false
		for y := range r.Dy() {
			for x := range r.Dx() {
				c := paint(r.Min.X+x, r.Min.Y+y, pixelAt(frame, r.Min.X+x, r.Min.Y+y))
				wide.SetNRGBA64(x, y, c)
				narrow.SetNRGBA(x, y, color.NRGBA{R: uint8(c.R >> 8), G: uint8(c.G >> 8), B: uint8(c.B >> 8), A: uint8(c.A >> 8)})
				deep = deep || c.R%0x101|c.G%0x101|c.B%0x101|c.A%0x101 != 0
			}
		}
		switch {
		case p.kind == "GIF":
			animation.Image, animation.Disposal = append(animation.Image, paletted(narrow)), append(animation.Disposal, gif.DisposalBackground)
		case p.kind == "JPEG":
			err = jpeg.Encode(&out, narrow, &jpeg.Options{Quality: 100})
		case deep:
			err = png.Encode(&out, wide)
		default:
			err = png.Encode(&out, narrow)
		}
	}
	if p.kind == "GIF" { // The other formats have only one frame.
		err = gif.EncodeAll(&out, &animation)
	}
	return out.Bytes(), err
}

// paletted keeps the first 256 colours of a frame, and takes the nearest of them for any others.
func paletted(m *image.NRGBA) *image.Paletted {
	out, known := image.NewPaletted(m.Rect, nil), map[color.NRGBA]uint8{}
	for i := range out.Pix {
		c := m.NRGBAAt(i%m.Rect.Dx(), i/m.Rect.Dx())
		if _, seen := known[c]; !seen {
			if len(out.Palette) < 256 {
				out.Palette = append(out.Palette, c)
			}
			known[c] = uint8(out.Palette.Index(c))
		}
		out.Pix[i] = known[c]
	}
	return out
}

// damagePicture inverts or paints over a rectangle. There is no encoder for WebP, so it has no damage.
func damagePicture(t outline.Target) (damages []outline.Damage) {
	p := t.Outline.(*picture)
	if p.kind == "WebP" {
		return nil
	}
	size := p.frames[0].Bounds()
	for i, what := range []string{"colours inverted", "painted over"} {
		data, err := p.encode(size, func(x, y int, c color.NRGBA64) color.NRGBA64 {
			if !outline.Contains(t.Node.Where().Spans, y*size.Dx()+x) {
				return c
			}
			return [...]color.NRGBA64{{R: ^c.R, G: ^c.G, B: ^c.B, A: 0xffff}, {R: 0xffff, B: 0xffff, A: 0xffff}}[i]
		})
		if err == nil {
			damages = append(damages, outline.Damage{What: what, Data: data})
		}
	}
	return damages
}

// countFrames walks the blocks of a GIF, so that its size is known before it is decoded.
func countFrames(data []byte) (frames int) {
	at := func(i int) int {
		if i < len(data) {
			return int(data[i])
		}
		return 0
	}
	palette := func(flags int) int { return flags >> 7 * 3 << (flags&7 + 1) }
	for i := 13 + palette(at(10)); ; i++ {
		switch at(i) {
		case ',':
			frames, i = frames+1, i+11+palette(at(i+9))
		case '!':
			i += 2
		default:
			return frames
		}
		for at(i) != 0 {
			i += 1 + at(i)
		}
	}
}

// isAnimated reports whether a PNG or WebP file has further frames, which their decoders would ignore.
func isAnimated(kind string, data []byte) bool {
	if kind == "WebP" {
		return len(data) > 20 && data[15] == 'X' && data[20]&2 != 0
	}
	for chunk := range chunks(kind, data) {
		if kind == "PNG" && string(chunk[4:8]) == "acTL" {
			return true
		}
	}
	return false
}

// orientationOf returns the Exif orientation of a JPEG, from 1 to 8, or 0 if it has none.
func orientationOf(data []byte) int {
	const exifSegment, startOfScan, orientation, entrySize = 0xe1, 0xda, 0x112, 12
	for i := 2; data[0] == 0xff && i+4 <= len(data) && data[i] == 0xff && data[i+1] != startOfScan; i += 2 + int(binary.BigEndian.Uint16(data[i+2:])) {
		tiff, isExif := bytes.CutPrefix(data[i+4:], []byte("Exif\x00\x00"))
		if !isExif || data[i+1] != exifSegment || len(tiff) < 8 {
			continue
		}
		var order binary.ByteOrder = binary.BigEndian
		if tiff[0] == 'I' {
			order = binary.LittleEndian
		}
		list := int(order.Uint32(tiff[4:]))
		for n := 0; list+2+(n+1)*entrySize <= len(tiff) && n < int(order.Uint16(tiff[list:])); n++ {
			if entry := tiff[list+2+n*entrySize:]; order.Uint16(entry) == orientation {
				return int(order.Uint16(entry[8:]))
			}
		}
	}
	return 0
}

// oriented is an image as it is shown in an Exif orientation.
type oriented struct {
	image.Image
	orientation int
}

func (t oriented) Bounds() image.Rectangle {
	size := t.Image.Bounds()
	if t.orientation >= 5 {
		return image.Rect(0, 0, size.Dy(), size.Dx())
	}
	return size
}

func (t oriented) At(x, y int) color.Color { return t.Image.At(t.source(x, y)) }

// source returns where a pixel is stored.
func (t oriented) source(x, y int) (int, int) {
	if t.orientation >= 5 {
		x, y = y, x
	}
	if t.orientation%4 >= 2 && t.orientation != 6 || t.orientation == 8 {
		x = t.Image.Bounds().Dx() - 1 - x
	}
	if t.orientation == 3 || t.orientation == 4 || t.orientation == 6 || t.orientation == 7 {
		y = t.Image.Bounds().Dy() - 1 - y
	}
	return x, y
}
