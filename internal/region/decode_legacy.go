package region

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// fromCodePage returns text that is not UTF-8 as UTF-8. It is taken to be in the
// code page that it declares as XML and HTML do, or else in Windows-1252.
func fromCodePage(text []byte) ([]byte, error) {
	if utf8.Valid(text) {
		return text, nil
	}
	page := charmap.Windows1252
	if m := regexp.MustCompile(`(?i)<(?:\?xml|meta)[^>]*(?:encoding|charset)\s*=\s*["']?([\w-]+)`).FindSubmatch(text[:min(len(text), 1024)]); m != nil {
		if page = codePage(string(m[1])); page == nil {
			line := 1 + bytes.Count(text[:firstInvalid(text)], []byte("\n"))
			return nil, &SyntaxError{line, "the file declares the encoding " + string(m[1]) + ", and cannot be read so; save it as UTF-8"}
		}
	}
	decoded := make([]byte, 0, len(text)+len(text)/8)
	for _, b := range text {
		r := page.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b) // bytes that the page leaves out must still differ
		}
		decoded = utf8.AppendRune(decoded, r)
	}
	return decoded, nil
}

func codePage(label string) *charmap.Charmap {
	bare := strings.NewReplacer("-", "", "_", "", " ", "", "cp", "windows")
	label = bare.Replace(strings.ToLower(label))
	if label == "iso88591" || label == "latin1" || label == "usascii" {
		return charmap.Windows1252
	}
	for _, e := range charmap.All {
		if page, ok := e.(*charmap.Charmap); ok && bare.Replace(strings.ToLower(page.String())) == label {
			return page
		}
	}
	return nil
}

func firstInvalid(text []byte) (offset int) {
	for offset < len(text) {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		offset += size
	}
	return offset
}
