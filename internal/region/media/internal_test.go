package media

import (
	"image"
	"testing"
)

func TestExifOrientations(t *testing.T) {
	// Exif names each by the sides on which the stored first row and first column are shown.
	for orientation, want := range map[int]image.Point{2: {2, 0}, 3: {2, 1}, 4: {0, 1}, 5: {0, 0}, 6: {0, 1}, 7: {2, 1}, 8: {2, 0}} {
		if x, y := (oriented{image.NewGray(image.Rect(0, 0, 3, 2)), orientation}).source(0, 0); image.Pt(x, y) != want {
			t.Errorf("in orientation %d the top left pixel is stored at %d,%d, want %v", orientation, x, y, want)
		}
	}
}

// WAVFile gives the tests outside the package a WAV file with integer samples.
func WAVFile(rate, channels, bytes int, samples []byte) string {
	return string(sampleFormat{rate: rate, channels: channels, bytes: bytes}.file(samples))
}
