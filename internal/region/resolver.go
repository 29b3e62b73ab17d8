package region

import (
	"errors"
	"io"
	"strings"
)

// Resolver gives a format what lies outside its file. It must be safe for concurrent use.
type Resolver interface {
	// File returns the bytes of the file at a path, with slashes, from the document's folder.
	// The error wraps [ErrBroken] if there is no such file.
	File(relative string) ([]byte, error)
	// FFmpeg does a job and hands its output to use.
	FFmpeg(job Transcoding, use func(io.Reader) error) error
}

// Transcoding is a job for ffmpeg.
type Transcoding struct {
	// Data is the input, and Container ffmpeg's name for its format.
	Data      []byte
	Container string
	// Args go between the input and the output.
	Args []string
	// Extension, if set, chooses the output's format. Without it, Args must name one that can be piped.
	Extension string
}

// ErrBroken is wrapped by the error for a scene that refers to something which is not there.
var ErrBroken = errors.New("broken reference")

// nothingOutside is the resolver of a document that was given none.
type nothingOutside struct{}

func (nothingOutside) File(string) ([]byte, error) { return nil, ErrBroken }

func (nothingOutside) FFmpeg(Transcoding, func(io.Reader) error) error {
	return faultf("it needs ffmpeg")
}

// SizeLimit returns the size in bytes of the largest file of this name that is divided into regions.
func SizeLimit(name string) int {
	if IsBinary(name) {
		return 8 * MaxSize
	}
	return MaxSize
}

// IsBinary reports whether a file of this name has regions, but no lines.
func IsBinary(name string) bool { return artifactFormat(extensionOf(name)).binary }

// IsOffice reports whether a file of this name has text, though its bytes are none.
func IsOffice(name string) bool { return artifactFormat(extensionOf(name)).office }

// Costly reports whether finding any region of such a file means decoding all its pixels, or running another program.
func Costly(name string) bool { return artifactFormat(extensionOf(name)).costly }

// MayDrawOnFiles reports whether the regions of a file, or of one that a glob matches, can depend on other files.
func MayDrawOnFiles(name string) bool {
	extension := extensionOf(name)
	return artifactFormat(extension).drawsOn || strings.ContainsAny(extension, "*?[{}") || strings.HasSuffix(name, "*") || strings.HasSuffix(name, "}")
}
