package region

import (
	"bytes"
	"unicode/utf8"
)

// signatureOf says what a file's first bytes show it to be, or "".
func signatureOf(data []byte) string {
	for _, s := range []struct {
		offset      int
		bytes, what string
	}{
		{0, "version https://git-lfs", "a Git LFS pointer, whose content `git lfs pull` fetches"},
		{0, "\x89PNG", "a PNG picture"}, {0, "\xff\xd8\xff", "a JPEG picture"}, {0, "GIF87a", "a GIF picture"}, {0, "GIF89a", "a GIF picture"},
		{8, "WEBPVP8", "a WebP picture"}, {8, "WAVEfmt ", "WAV sound"}, {0, "%PDF-", "a PDF"}, {0, "{\\rtf", "an RTF document"},
		{0, "PK\x03\x04", "a zip archive or an Office file"}, {0, "\x1f\x8b", "gzip data"}, {0, "glTF\x02", "a GLB scene"},
		{0, compoundFile, "an Office file that is encrypted or in the format of 1997"},
		{3, "\x18ftyp", "MP4 data"}, {3, "\x1cftyp", "MP4 data"}, {3, "\x20ftyp", "MP4 data"}, {0, "\x1a\x45\xdf\xa3", "Matroska or WebM data"},
		{0, "OggS\x00", "Ogg data"}, {0, "fLaC\x00", "FLAC sound"}, {0, "ID3\x03", "MP3 sound"}, {0, "ID3\x04", "MP3 sound"},
	} {
		if len(data) > s.offset && bytes.HasPrefix(data[s.offset:], []byte(s.bytes)) {
			return s.what
		}
	}
	return ""
}

const compoundFile = "\xd0\xcf\x11\xe0"

// misnamed reports a file that is not what its name says.
func misnamed(data []byte, want string) error {
	is := signatureOf(data)
	switch head := bytes.TrimSpace(data[:min(len(data), 256)]); {
	case len(data) == 0:
		return faultf("the file is empty, so it is not %s", want)
	case is != "":
	case bytes.HasPrefix(head, []byte("<")):
		is = "HTML or XML"
	case utf8.Valid(head) && bytes.IndexByte(head, 0) < 0:
		is = "text"
	default:
		return faultf("the file is not %s, or its beginning is damaged; export it again", want)
	}
	return faultf("the file is not %s but %s; rename it, or export it again", want, is)
}
