package media

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
)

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
	for i := 8; kind == "PNG" && i+8 <= len(data); i += 12 + int(binary.BigEndian.Uint32(data[i:])) {
		if string(data[i+4:i+8]) == "acTL" {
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

func orient(m image.Image, orientation int) image.Image {
	if orientation < 2 || orientation > 8 {
		return m
	}
	return oriented{m, orientation}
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
