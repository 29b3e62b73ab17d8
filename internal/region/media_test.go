package region

import (
	"encoding/binary"
	"errors"
	"image"
	"math"
	"strings"
	"testing"
)

// tone returns three seconds of WAV sound. If edit is set, it may change the samples.
func tone(edit func(samples []uint16)) string {
	samples := make([]uint16, 24000)
	for i := range samples {
		samples[i] = uint16(int16(9000 * math.Sin(float64(i)/7)))
	}
	if edit != nil {
		edit(samples)
	}
	return string(sampling{rate: 8000, channels: 1, bytes: 2}.file(pack(binary.LittleEndian, samples)))
}

// The buffer holds two accessors of three bytes each, interleaved: ACE and BDF.
const sampleScene = `{"asset": {"version": "2.0", "generator": "one"}, "scenes": [{"nodes": [0, 2]}],
"nodes": [{"name": "House", "translation": [1, 0, 0], "children": [1]}, {"name": "Door", "mesh": 0}, {"name": "Tree", "mesh": 1}],
"meshes": [{"primitives": [{"attributes": {"_A": 0}, "material": 0}]}, {"primitives": [{"attributes": {"_A": 1}}]}],
"materials": [{"name": "oak"}, {"name": "spare"}],
"animations": [{"channels": [{"sampler": 0, "target": {"node": 0, "path": "scale"}}], "samplers": [{"input": 0, "output": 0, "interpolation": "STEP"}]}],
"accessors": [{"bufferView": 0, "componentType": 5121, "type": "SCALAR", "count": 3}, {"bufferView": 0, "byteOffset": 1, "componentType": 5121, "type": "SCALAR", "count": 3}],
"bufferViews": [{"buffer": 0, "byteLength": 12, "byteStride": 4}],
"buffers": [{"byteLength": 12, "uri": "data:application/octet-stream;base64,QUIuLkNELi5FRi4u"}]}`

func TestRectanglesCoverTheirPixels(t *testing.T) {
	const left, right = "xywh=0,0,32,32", "!xywh=percent:75,0,25,100"
	for _, kind := range []string{".png", ".jpg", ".gif", ".webp"} {
		checkChange(t, "a"+kind, written(t, "pictures/a"+kind), written(t, "pictures/b"+kind), left, right)
		d, r := find(t, "a"+kind, written(t, "pictures/a"+kind), "xywh=2,4,10,16")
		part, extension, _ := d.Cut(r)
		crop, whole := find(t, "part"+extension, string(part), "")
		if m, _ := crop.Measure(whole); m.Width != 10 || m.Height != 16 || (kind == ".png" || kind == ".gif") && whole.Digest != r.Digest {
			t.Errorf("the crop of %s is %v, or has other pixels", kind, m)
		}
	}
	checkChange(t, "a.png", written(t, "pictures/a.png"), written(t, "pictures/a-resaved.png"), "", left)
	checkText(t, "a.webp", written(t, "pictures/lossy.webp"), "", "[64 by 32 pixels]\n")
	checkText(t, "a.jpg", written(t, "pictures/a-turned.jpg"), "", "[32 by 64 pixels]\n")
	checkFault(t, "a.png", written(t, "pictures/a.png"), "xywh=60,0,5,5", "within the 64 by 32 pixels")
}

func TestExifOrientations(t *testing.T) {
	// Exif names each by the sides on which the stored first row and first column are shown.
	for orientation, want := range map[int]image.Point{2: {2, 0}, 3: {2, 1}, 4: {0, 1}, 5: {0, 0}, 6: {0, 1}, 7: {2, 1}, 8: {2, 0}} {
		if x, y := (turned{image.NewGray(image.Rect(0, 0, 3, 2)), orientation}).source(0, 0); image.Pt(x, y) != want {
			t.Errorf("in orientation %d the top left pixel is stored at %d,%d, want %v", orientation, x, y, want)
		}
	}
}

func TestSpansCoverTheirSamples(t *testing.T) {
	checkChange(t, "a.wav", tone(nil), tone(func(s []uint16) { s[8000]++ }), "!t=1,2", "!t=0:01,", "!t=0,1.001", "t=,1", "t=1.01,3")
	checkChange(t, "a.wav", tone(nil), strings.Replace(tone(nil), "data", "LIST\x03\x00\x00\x00abc\x00data", 1), "", "t=1,2")
	d, r := find(t, "a.wav", tone(nil), "t=1,2.5")
	if _, clip := find(t, "a.wav", string(d.Part(r)), "t=0,1.5"); clip.Digest != r.Digest {
		t.Error("the clip has other samples than its span")
	}
	checkFault(t, "a.wav", tone(nil), "t=2,4", "within the 3 that the file lasts")
}

func TestNodesCoverWhatTheyDrawOn(t *testing.T) {
	scene := func(old, with string, selectors ...string) {
		t.Helper()
		checkChange(t, "a.gltf", sampleScene, replaced(t, sampleScene, old, with), selectors...)
	}
	scene("[1, 0, 0]", "[2, 0, 0]", "!node=Door", "!node=House:own", "node=Tree")
	scene("STEP", "LINEAR", "!node=Door", "node=Tree")
	scene("oak", "ash", "!node=Door", "!node=House", "node=House:own", "node=Tree")
	scene("QUIu", "QVou", "!node=Tree", "node=Door") // B becomes Z
	scene("spare", "unused", "!:own", "node=House")
	scene("[0, 2]", "[0]", "!node=Tree", "node=Door")
	scene(`"one"`, `"two"`, "")
	scene("[1, 0, 0]", "[1.0, 0, 0e0]", "")

	unknown := replaced(t, sampleScene, `"name": "Tree"`, `"name": "Tree", "extensions": {"X_lod": {"ids": [1]}}`)
	checkChange(t, "a.gltf", unknown, replaced(t, unknown, "oak", "ash"), "!node=Tree", "node=House:own")

	for old, with := range map[string]string{
		`"mesh": 1`: `"mesh": 2`, `"byteOffset": 1`: `"byteOffset": 4`, `"children": [1]`: `"children": [0]`, `"byteLength": 12, "uri"`: `"byteLength": 13, "uri"`,
		"data:application/octet-stream;base64,": "https://example.com/",
	} {
		if _, err := Open("a.gltf", []byte(replaced(t, sampleScene, old, with))).Regions(); !errors.Is(err, ErrBroken) {
			t.Errorf("with %s: %v", with, err)
		}
	}
}
