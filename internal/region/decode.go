package region

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"revalidate/internal/region/outline"
)

// decode returns the text of the document.
func (d *Document) decode() (*outline.Source, error) {
	if d.format.Binary {
		return nil, outline.Errorf(0, "the file is not text")
	} else if err := d.checkSize(); err != nil {
		return nil, err
	}
	text, err := Decode(d.file.Data)
	if err == nil && d.format.CodePages {
		text, err = fromCodePage(text)
	}
	return outline.NewSource(text), err
}

const byteOrderMark = "\ufeff"

// Decode returns text as UTF-8 with \n line endings. It strips a byte order mark, decodes UTF-16 and UTF-32, and turns
// CRLF into LF. It changes nothing else: bytes that are not valid UTF-8 are kept, and malformed UTF-16 or UTF-32 is a
// [*SyntaxError]. The result may share memory with data.
func Decode(data []byte) ([]byte, error) {
	text, _, err := toUTF8(data)
	if text = bytes.TrimPrefix(text, []byte(byteOrderMark)); bytes.Contains(text, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text, err
}

// toUTF8 returns the text of data, with any byte order mark, and the encoding that it was in.
func toUTF8(data []byte) (text []byte, from encoding.Encoding, err error) {
	name := "UTF-16"
	switch starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }; {
	case starts("\xff\xfe\x00\x00"):
		name, from = "UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00\xfe\xff"):
		name, from = "UTF-32", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), !starts("\xfe\xff") && !starts(byteOrderMark) && looksLikeUTF16(data, binary.LittleEndian):
		from = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), !starts(byteOrderMark) && looksLikeUTF16(data, binary.BigEndian):
		from = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return data, encoding.Nop, nil
	}
	// These decoders never fail. They replace malformed input, which therefore does not encode back to itself.
	text, _ = from.NewDecoder().Bytes(data)
	rest := data
	for i, line := range bytes.SplitAfter(text, []byte("\n")) {
		switch encoded, _ := from.NewEncoder().Bytes(line); {
		case bytes.HasPrefix(rest, encoded):
			rest = rest[len(encoded):]
		case bytes.HasPrefix(text, []byte(byteOrderMark)):
			return nil, from, outline.Errorf(i+1, "the file begins as %s but is cut short or damaged here; save it again as UTF-8", name)
		default:
			return data, encoding.Nop, nil
		}
	}
	return text, from, nil
}

// encodeLike undoes [Decode] for edited text: it gives it the encoding, byte order mark and line endings with which
// decoded gives original. If there are none, as with mixed line endings, it returns the text as it is.
func encodeLike(original, decoded, edited []byte) []byte {
	raw, from, _ := toUTF8(original)
	mark := raw[:len(raw)-len(bytes.TrimPrefix(raw, []byte(byteOrderMark)))]
	for _, newline := range []string{"\n", "\r\n"} {
		restore := func(text []byte) []byte {
			return slices.Concat(mark, bytes.ReplaceAll(text, []byte("\n"), []byte(newline)))
		}
		if bytes.Equal(restore(decoded), raw) {
			encoded, _ := from.NewEncoder().Bytes(restore(edited)) // These encoders accept all text.
			return encoded
		}
	}
	return edited
}

// looksLikeUTF16 reports whether data, read as UTF-16, begins with mostly ASCII
// and no control characters. Text in UTF-8 never does, since it has no zero bytes.
func looksLikeUTF16(data []byte, order binary.ByteOrder) bool {
	const sample = 1024
	units, ascii := min(len(data)/2, sample), 0
	for i := range units {
		switch unit := order.Uint16(data[2*i:]); {
		case unit < ' ' && unit != '\t' && unit != '\n' && unit != '\r':
			return false
		case unit < utf8.RuneSelf:
			ascii++
		}
	}
	return units >= 2 && 2*ascii > units
}

// fromCodePage converts text that is not UTF-8 from the encoding that its XML or HTML declares, or Windows-1252.
func fromCodePage(text []byte) ([]byte, error) {
	if utf8.Valid(text) {
		return text, nil
	}
	page := charmap.Windows1252
	if m := regexp.MustCompile(`(?i)<(?:\?xml|meta)[^>]*(?:encoding|charset)\s*=\s*["']?([\w-]+)`).FindSubmatch(text[:min(len(text), 1024)]); m != nil {
		if page = codePage(string(m[1])); page == nil {
			line := 1 + slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
			return nil, outline.Errorf(line, "the file declares the encoding %s, and cannot be read so; save it as UTF-8", m[1])
		}
	}
	decoded := make([]byte, 0, len(text)+len(text)/8)
	for _, b := range text {
		r := page.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b) // Bytes that the code page does not define must still differ from each other.
		}
		decoded = utf8.AppendRune(decoded, r)
	}
	return decoded, nil
}

// codePage returns the single-byte encoding that a label names, or nil.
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
