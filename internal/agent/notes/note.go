// Package notes keeps what the author of unfinished work wrote down, and says
// how far the evidence backs it.
package notes

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Kind says what a note is for.
type Kind string

// The kinds of note.
const (
	Next          Kind = "next"
	Failure       Kind = "failure"
	Uncertainty   Kind = "uncertainty"
	Rollback      Kind = "rollback"
	Understanding Kind = "understanding"
	Done          Kind = "done"
	Evidence      Kind = "evidence"
)

// Kinds lists the kinds, with the one that a reader needs most first.
func Kinds() []Kind {
	return []Kind{Next, Failure, Uncertainty, Rollback, Understanding, Done, Evidence}
}

// KindNames returns the kinds as a list for a message.
func KindNames() string {
	var names []string
	for _, kind := range Kinds() {
		names = append(names, string(kind))
	}
	return strings.Join(names, ", ")
}

// note is the content of one file.
type note struct {
	Version  int       `json:"version"`
	Time     time.Time `json:"time"`
	Kind     Kind      `json:"kind"`
	Text     string    `json:"text"`
	Receipts []string  `json:"receipts,omitempty"`
	About    []subject `json:"about,omitempty"`

	id string // the file's name, less its extension
}

// subject is an address with the digest that it had when the note was written.
type subject struct {
	Address string `json:"address"`
	Digest  string `json:"digest"`
}

const (
	maxText       = 16 << 10
	maxReferences = 32
)

// validate refuses what no note may hold, whether it is being written or read.
func (n *note) validate() error {
	switch {
	case n.Kind == "":
		return errors.New("a note needs a kind\nchoose one of: " + KindNames())
	case !slices.Contains(Kinds(), n.Kind):
		return fmt.Errorf("%q is not a kind of note\nchoose one of: %s", n.Kind, KindNames())
	case strings.TrimSpace(n.Text) == "":
		return errors.New("the note has no text")
	case len(n.Text) > maxText:
		return fmt.Errorf("the note has %d bytes, and the limit is %d\nsplit it, or put the text in a file and make the note about that", len(n.Text), maxText)
	case !utf8.ValidString(n.Text):
		return errors.New("the note's text is not UTF-8\nconvert it, for example with iconv")
	case len(n.Receipts) > maxReferences || len(n.About) > maxReferences:
		return fmt.Errorf("a note can name %d receipts and %[1]d addresses\nsplit it, or name a folder or a glob", maxReferences)
	}
	return nil
}
