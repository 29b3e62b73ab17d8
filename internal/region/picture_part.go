package region

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
)

// encode writes a rectangle in the picture's format, or for WebP as PNG, with each pixel passed through paint.
func (p *picture) encode(r image.Rectangle, paint func(x, y int, c color.NRGBA64) color.NRGBA64) ([]byte, error) {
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
		var err error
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
		if err != nil {
			return nil, err
		}
	}
	if p.kind == "GIF" {
		if err := gif.EncodeAll(&out, &animation); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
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

// harmPicture inverts or blanks a rectangle. WebP has no encoder.
func harmPicture(t target) (harms []harm) {
	p := t.outline.(*picture)
	size := p.frames[0].Bounds()
	for i, what := range []string{"colours inverted", "painted over"} {
		data, err := p.encode(size, func(x, y int, c color.NRGBA64) color.NRGBA64 {
			if !holds(t.node.where().spans, y*size.Dx()+x) {
				return c
			}
			return [...]color.NRGBA64{{R: ^c.R, G: ^c.G, B: ^c.B, A: 0xffff}, {R: 0xffff, B: 0xffff, A: 0xffff}}[i]
		})
		if err == nil && p.kind != "WebP" {
			harms = append(harms, harm{what: what, data: data})
		}
	}
	return harms
}
