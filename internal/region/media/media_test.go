package media_test

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"testing"

	"revalidate/internal/region"
	"revalidate/internal/region/media"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/regiontest"
)

func FuzzScene(f *testing.F) {
	regiontest.FuzzArtifact(f, "a.gltf", "node=Door", nil, regiontest.Sample(f, ".gltf"))
}

func FuzzGIF(f *testing.F) {
	regiontest.FuzzArtifact(f, "a.gif", "xywh=1,1,2,2", nil, regiontest.Artifact(f, "pictures/a.gif"))
}

func FuzzJPEG(f *testing.F) {
	regiontest.FuzzArtifact(f, "a.jpg", "xywh=1,1,2,2", nil, regiontest.Artifact(f, "pictures/a-turned.jpg"))
}

func FuzzWAV(f *testing.F) {
	regiontest.FuzzArtifact(f, "a.wav", "t=0,0.01", nil, media.WAVFile(800, 2, 3, make([]byte, 120)))
}

// tone returns three seconds of WAV sound. If edit is set, it may change the samples.
func tone(edit func(samples []uint16)) string {
	samples := make([]uint16, 24000)
	for i := range samples {
		samples[i] = uint16(int16(9000 * math.Sin(float64(i)/7)))
	}
	if edit != nil {
		edit(samples)
	}
	data, _ := binary.Append(nil, binary.LittleEndian, samples)
	return media.WAVFile(8000, 1, 2, data)
}

func TestRectanglesCoverTheirPixels(t *testing.T) {
	const left, right = "xywh=0,0,32,32", "!xywh=percent:75,0,25,100"
	for _, kind := range []string{".png", ".jpg", ".gif", ".webp"} {
		regiontest.CheckChange(t, "a"+kind, regiontest.Artifact(t, "pictures/a"+kind), regiontest.Artifact(t, "pictures/b"+kind), left, right)
		d, r := regiontest.Find(t, "a"+kind, regiontest.Artifact(t, "pictures/a"+kind), "xywh=2,4,10,16")
		part, extension, _ := d.Cut(r)
		crop, whole := regiontest.Find(t, "part"+extension, string(part), "")
		if m, _ := crop.Measure(whole); m.Width != 10 || m.Height != 16 || (kind == ".png" || kind == ".gif") && whole.Digest != r.Digest {
			t.Errorf("the crop of %s is %v, or has other pixels", kind, m)
		}
	}
	regiontest.CheckChange(t, "a.png", regiontest.Artifact(t, "pictures/a.png"), regiontest.Artifact(t, "pictures/a-resaved.png"), "", left)
	regiontest.CheckText(t, "a.webp", regiontest.Artifact(t, "pictures/lossy.webp"), "", "[64 by 32 pixels]\n")
	regiontest.CheckText(t, "a.jpg", regiontest.Artifact(t, "pictures/a-turned.jpg"), "", "[32 by 64 pixels]\n")
	regiontest.CheckError(t, "a.png", regiontest.Artifact(t, "pictures/a.png"), "xywh=60,0,5,5", "within the 64 by 32 pixels")
}

func TestSpansCoverTheirSamples(t *testing.T) {
	regiontest.CheckChange(t, "a.wav", tone(nil), tone(func(s []uint16) { s[8000]++ }), "!t=1,2", "!t=0:01,", "!t=0,1.001", "t=,1", "t=1.01,3")
	regiontest.CheckChange(t, "a.wav", tone(nil), strings.Replace(tone(nil), "data", "LIST\x03\x00\x00\x00abc\x00data", 1), "", "t=1,2")
	d, r := regiontest.Find(t, "a.wav", tone(nil), "t=1,2.5")
	if _, clip := regiontest.Find(t, "a.wav", string(d.Part(r)), "t=0,1.5"); clip.Digest != r.Digest {
		t.Error("the clip has other samples than its span")
	}
	regiontest.CheckError(t, "a.wav", tone(nil), "t=2,4", "within the 3 that the file lasts")
}

// The buffer of the sample holds two accessors of three bytes each, interleaved: ACE and BDF.
func TestNodesCoverTheirDependencies(t *testing.T) {
	scene := func(old, with string, selectors ...string) {
		t.Helper()
		regiontest.CheckChange(t, "a.gltf", regiontest.Sample(t, ".gltf"), regiontest.Replaced(t, regiontest.Sample(t, ".gltf"), old, with), selectors...)
	}
	scene("[1, 0, 0]", "[2, 0, 0]", "!node=Door", "!node=House:own", "node=Tree")
	scene("STEP", "LINEAR", "!node=Door", "node=Tree")
	scene("oak", "ash", "!node=Door", "!node=House", "node=House:own", "node=Tree")
	scene("QUIu", "QVou", "!node=Tree", "node=Door") // B becomes Z
	scene("spare", "unused", "!:own", "node=House")
	scene("[0, 2]", "[0]", "!node=Tree", "node=Door")
	scene(`"one"`, `"two"`, "")
	scene("[1, 0, 0]", "[1.0, 0, 0e0]", "")

	unknown := regiontest.Replaced(t, regiontest.Sample(t, ".gltf"), `"name": "Tree"`, `"name": "Tree", "extensions": {"X_lod": {"ids": [1]}}`)
	regiontest.CheckChange(t, "a.gltf", unknown, regiontest.Replaced(t, unknown, "oak", "ash"), "!node=Tree", "node=House:own")

	for old, with := range map[string]string{
		`"mesh": 1`: `"mesh": 2`, `"byteOffset": 1`: `"byteOffset": 4`, `"children": [1]`: `"children": [0]`, `"byteLength": 12, "uri"`: `"byteLength": 13, "uri"`,
		"data:application/octet-stream;base64,": "https://example.com/",
	} {
		if _, err := region.Open("a.gltf", []byte(regiontest.Replaced(t, regiontest.Sample(t, ".gltf"), old, with))).Regions(); !errors.Is(err, outline.ErrBroken) {
			t.Errorf("with %s: %v", with, err)
		}
	}
}

func TestDamageChangesOnlyItsRegion(t *testing.T) {
	regiontest.CheckDamage(t, "a.png", regiontest.Artifact(t, "pictures/a.png"), "xywh=0,0,32,32", "xywh=32,0,32,32")
	regiontest.CheckDamage(t, "a.gif", regiontest.Artifact(t, "pictures/a.gif"), "xywh=0,0,32,32", "xywh=32,0,32,32")
	regiontest.CheckDamage(t, "a.wav", tone(nil), "t=1,2", "t=0,1")
	regiontest.CheckDamage(t, "a.gltf", regiontest.Sample(t, ".gltf"), "node=Door", "node=Tree")
}

func TestBadFilesNameTheCause(t *testing.T) {
	png, huge := regiontest.Artifact(t, "pictures/a.png"), []byte(regiontest.Artifact(t, "pictures/a.gif"))
	copy(huge[6:], "\xff\xff\xff\xff")
	for _, c := range [][3]string{
		{"a.png", png[:len(png)-30], "cut short"},
		{"a.png", regiontest.Artifact(t, "pictures/a.jpg"), "not a PNG picture but a JPEG picture"},
		{"a.png", regiontest.Artifact(t, "pictures/animated.png"), "animated PNG"},
		{"a.jpg", regiontest.Artifact(t, "pictures/a.jpg")[:700], "cut short"},
		{"a.gif", string(huge), "65535 by 65535 pixels"},
		{"a.wav", tone(nil)[:5000], "cut short: it has 4956 of its 48000 bytes"},
		{"a.wav", png, "not WAV sound"},
		{"a.glb", "glTF\x02\x00\x00\x00\xff\x00\x00\x00", "cut short"},
		{"a.gltf", `{"asset": {"version": "1.0"}}`, "not glTF 2"},
	} {
		regiontest.CheckError(t, c[0], c[1], "", c[2])
	}
}
