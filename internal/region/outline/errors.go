package outline

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// SyntaxError reports a file that is malformed or beyond a limit.
type SyntaxError struct {
	// Line counts from 1. It is 0 when the fault lies with the file as a whole.
	Line    int
	Message string
}

func (e *SyntaxError) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// IsLimit reports whether the file may be well-formed, and is only beyond a limit.
func (e *SyntaxError) IsLimit() bool { return strings.HasSuffix(e.Message, WholeFileAdvice) }

// ErrBroken is wrapped by the error for a file that refers to something which does not exist.
const ErrBroken = constantError("broken reference")

type constantError string

func (e constantError) Error() string { return string(e) }

// WholeFileAdvice ends the message of an error that no small edit would cure.
const WholeFileAdvice = "; name the whole file instead of a region"

// Errorf returns a [*SyntaxError]. The line is 0 for a fault of the file as a whole.
func Errorf(line int, format string, args ...any) error {
	return &SyntaxError{line, fmt.Sprintf(format, args...)}
}

// LimitErrorf is [Errorf] for a file that exceeds a limit.
func LimitErrorf(line int, format string, args ...any) error {
	return Errorf(line, format+WholeFileAdvice, args...)
}

// TooDeep reports nesting beyond [MaxDepth].
func TooDeep(line int) error { return LimitErrorf(line, "nested more than %d levels deep", MaxDepth) }

// TooMany reports more of something than its limit allows, which is a multiple of 1,000.
func TooMany(line, limit int, what string) error {
	if limit%1_000_000 == 0 {
		return LimitErrorf(line, "more than %d million %s", limit/1_000_000, what)
	}
	return LimitErrorf(line, "more than %d,000 %s", limit/1000, what)
}

// CountAny returns how many bytes of a text are in a set.
func CountAny(text []byte, set string) (count int) {
	for _, c := range []byte(set) {
		count += bytes.Count(text, []byte{c})
	}
	return count
}

// ParseText parses the text of the file. To a syntax error it adds any cause that an editor would not show.
func (f File) ParseText(parse func(*Source) (Outline, error)) (Outline, error) {
	src, err := f.Source()
	if err != nil {
		return nil, err
	}
	o, err := parse(src)
	e, ok := errors.AsType[*SyntaxError](err)
	if !ok || e.Line < 1 || e.Line > len(src.LineStarts()) || e.IsLimit() {
		return o, err
	}
	switch line := src.Slice(src.LineRange(e.Line, e.Line)); {
	case bytes.ContainsRune(line, '\r'):
		e.Message += "; the line holds a carriage return, so save the file with LF or CRLF line endings"
	case bytes.ContainsRune(line, '\u00a0'):
		e.Message += "; the line holds a no-break space (U+00A0), which does not count as a space"
	}
	return nil, err
}

// Shorten cuts a parser's message, which may quote any amount of the file, down to part of one line.
func Shorten(message string) string {
	const longest = 160
	if line, _, cut := strings.Cut(message, "\n"); cut || len(line) > longest {
		return strings.ToValidUTF8(line[:min(len(line), longest)], "") + "..."
	}
	return message
}

// Sniff describes the type of a file by its first bytes, as in "a PNG picture". It returns "" for an unknown type.
func Sniff(data []byte) string {
	for _, s := range []struct {
		offset      int
		bytes, what string
	}{
		{0, "version https://git-lfs", "a Git LFS pointer, whose content `git lfs pull` fetches"},
		{0, "\x89PNG", "a PNG picture"}, {0, "\xff\xd8\xff", "a JPEG picture"}, {0, "GIF87a", "a GIF picture"}, {0, "GIF89a", "a GIF picture"},
		{8, "WEBPVP8", "a WebP picture"}, {8, "WAVEfmt ", "WAV sound"}, {0, "%PDF-", "a PDF"}, {0, "{\\rtf", "an RTF document"},
		{0, "PK\x03\x04", "a zip archive or an Office file"}, {0, "\x1f\x8b", "gzip data"}, {0, "glTF\x02", "a GLB scene"},
		{0, CompoundFile, "an Office file that is encrypted or in the format of 1997"},
		{3, "\x18ftyp", "MP4 data"}, {3, "\x1cftyp", "MP4 data"}, {3, "\x20ftyp", "MP4 data"}, {0, "\x1a\x45\xdf\xa3", "Matroska or WebM data"},
		{0, "OggS\x00", "Ogg data"}, {0, "fLaC\x00", "FLAC sound"}, {0, "ID3\x03", "MP3 sound"}, {0, "ID3\x04", "MP3 sound"},
	} {
		if len(data) > s.offset && bytes.HasPrefix(data[s.offset:], []byte(s.bytes)) {
			return s.what
		}
	}
	return ""
}

// CompoundFile starts an Office file that is encrypted or in the binary format of 1997.
const CompoundFile = "\xd0\xcf\x11\xe0"

// WrongType reports a file whose content is not the wanted type, which is the one that its name says.
func WrongType(data []byte, want string) error {
	is := Sniff(data)
	switch head := bytes.TrimSpace(data[:min(len(data), 256)]); {
	case len(data) == 0:
		return Errorf(0, "the file is empty, so it is not %s", want)
	case is != "":
	case bytes.HasPrefix(head, []byte("<")):
		is = "HTML or XML"
	case utf8.Valid(head) && bytes.IndexByte(head, 0) < 0:
		is = "text"
	default:
		return Errorf(0, "the file is not %s, or its beginning is damaged; export it again", want)
	}
	return Errorf(0, "the file is not %s but %s; rename it, or export it again", want, is)
}
