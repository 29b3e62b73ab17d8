package media

import (
	"encoding/binary"
	"iter"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

// chunks yields the parts of a PNG or WebP file, or those of a JPEG before its pixels, each with its header. A GIF has none.
func chunks(kind string, data []byte) iter.Seq[[]byte] {
	const startOfScan = 0xda
	return func(yield func([]byte) bool) {
		for at := map[string]int{"PNG": 8, "JPEG": 2, "WebP": 12, "GIF": len(data)}[kind]; at+8 <= len(data); {
			rest, size := data[at:], 0
			switch {
			case kind == "PNG":
				size = 12 + int(binary.BigEndian.Uint32(rest))
			case kind == "WebP":
				size = 8 + (int(binary.LittleEndian.Uint32(rest[4:]))+1)&^1
			case rest[1] != startOfScan:
				size = 2 + int(binary.BigEndian.Uint16(rest[2:]))
			}
			if at += size; size <= 0 || size > len(rest) || !yield(rest[:size]) {
				return
			}
		}
	}
}

// colourProfile digests the chunks of a picture that say what its colours mean. It returns zero if there are none.
func colourProfile(kind string, data []byte) depgraph.Digest {
	const iccSegment = 0xe2
	var profile []byte
	for chunk := range chunks(kind, data) {
		if kind == "PNG" && outline.InList("iCCP sRGB gAMA cHRM cICP", string(chunk[4:8])) || kind == "WebP" && string(chunk[:4]) == "ICCP" || kind == "JPEG" && chunk[1] == iccSegment {
			profile = append(profile, chunk...)
		}
	}
	if len(profile) == 0 {
		return depgraph.Digest{}
	}
	return depgraph.Sum(profile)
}
