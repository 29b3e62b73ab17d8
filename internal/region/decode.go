package region

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// Decode returns text as UTF-8 with \n line endings. It strips a byte order
// mark, decodes UTF-16 and UTF-32, and turns CRLF into LF. Nothing else is
// folded together: bytes that are not valid UTF-8 are kept, and malformed UTF-16
// or UTF-32 is a [*SyntaxError]. The result may share memory with data.
func Decode(data []byte) ([]byte, error) {
	text, err := toUTF8(data)
	if err != nil {
		return nil, err
	}
	if crlf := []byte("\r\n"); bytes.Contains(text, crlf) {
		text = bytes.ReplaceAll(text, crlf, []byte("\n"))
	}
	return text, nil
}

func toUTF8(data []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return data[3:], nil
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")):
		return fromUTF32(data[4:], binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return fromUTF32(data[4:], binary.BigEndian)
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return fromUTF16(data[2:], binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return fromUTF16(data[2:], binary.BigEndian)
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if looksLikeUTF16(data, order) {
			if text, err := fromUTF16(data, order); err == nil {
				return text, nil
			}
		}
	}
	return data, nil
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

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	text := make([]byte, 0, len(data)/2)
	for len(data) >= 2 {
		r, size := rune(order.Uint16(data)), 2
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r, size = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))), 4; r == utf8.RuneError {
				break
			}
		}
		text, data = utf8.AppendRune(text, r), data[size:]
	}
	if len(data) > 0 {
		return nil, badEncoding("UTF-16", text)
	}
	return text, nil
}

func fromUTF32(data []byte, order binary.ByteOrder) ([]byte, error) {
	text := make([]byte, 0, len(data)/4)
	for len(data) >= 4 && utf8.ValidRune(rune(order.Uint32(data))) {
		text, data = utf8.AppendRune(text, rune(order.Uint32(data))), data[4:]
	}
	if len(data) > 0 {
		return nil, badEncoding("UTF-32", text)
	}
	return text, nil
}

func badEncoding(name string, decoded []byte) error {
	line := 1 + bytes.Count(decoded, []byte("\n"))
	return &SyntaxError{line, "the file begins as " + name + " but is cut short or damaged here; save it again as UTF-8"}
}
