// Package region divides a file's bytes into addressable parts and digests each by its content. It touches no file,
// clock or variable, and neither do the packages below it.
//
// This package holds [Document], the table of formats, and the regions that any text has: lines and markers. The
// formats are in the family packages data, markup, code, office and media, and package outline defines what a format is.
//
// Every format keeps the same promises, which TestEveryFormat checks. A digest covers a region's content and all that
// it depends on elsewhere in the file, but not its position. Regions with equal digests have equal text, and
// [Document.Cut] makes equal files of them. A child's spans lie within its parent's, and those of siblings never overlap.
//
// # Text
//
// Text is decoded first, so line endings, a byte order mark, a missing last newline, and UTF-8, UTF-16 or UTF-32 all
// give the same digest. The last two need their byte order mark. Other encodings are compared byte for byte, except in
// HTML, XML and CSV. Where readers of a format could disagree on whether two spellings mean the same, their digests
// differ. A lone carriage return can hide a heading or a statement, so every section or symbol of such a file covers
// all of it.
//
// A command or a test runner reads a region in its file, and can see more there. For them the order of keys also
// counts, and so do the variables that a function reads, a source file's directives, the front matter of a section
// that holds { or <, and a picture's colour profile. None of that counts for {text} and {part}, the document checkers
// or approvals.
//
// # Pieces and markers
//
// A blank piece is left out of #* and needs no evidence. No piece holds the order of the others. Marked regions are
// pieces only in plain text, since elsewhere they can cut across the format's own regions. A marker is a comment alone
// on its line, outside code blocks and the strings of parsed languages. Markers nest; an unclosed one, a stray end and
// a repeated name are errors.
//
// # Limits
//
// Each limit is a constant beside its parser. They keep the parsing of a text file under 500 MB. Those on archives and
// pictures are checked before anything is decoded.
//
// # Adding a format
//
//  1. Add a file to a family in `internal/region`, with an `outline.Format` (from `internal/region/outline`) whose
//     `ParseText` builds a tree. `TextRules.Root` and `TextRules.Node` make the nodes, and children go in a node's
//     `Subregions`. Give each its full selector, such as `server.port`, which must be unique and pass `ValidName`.
//     Return `outline.NewNamed` of the root, or `outline.Errorf` for bad syntax.
//  2. Put a sample in that family's `testdata/EXTENSION.sample`.
//  3. Add a row to the table in `internal/region/formats.go`.
//
// `go test ./internal/region` then holds it to the promises in this comment. Describe it for users in
// docs/addresses.md. A binary format has `ParseFile` instead, which can get other files and ffmpeg. A language is a
// table in `internal/region/syntax/languages.go`, with its grammar in `parse_cgo.go`.
package region
