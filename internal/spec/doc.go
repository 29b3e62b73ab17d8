// Package spec reads the requirements that a project already has, and finds the tests and tasks that cite them.
// Bytes go in and values come out: it touches no file, clock or variable.
//
// Code blocks, comments, template placeholders and traceability tables define nothing, and a file may have up to 1
// MiB. OpenSpec's open changes are applied, and its archived ones are not read.
//
// A task cites a requirement by id or title. In spec-kit it may cite a story, as in [US1]; if no requirement is linked
// to that, one of its spec's has to be verified. In Kiro it writes "_Requirements: 1.2, 3_", where 3 is all that
// requirement's criteria. A Markdown requirement with a checkbox claims itself.
//
// A test may spell an id as FR-001, fr_001, FR001 or FR-1, and list ids as FR-001/002 or FR-001 to FR-005. With an
// unusual prefix, an identifier needs the spec's digits. A title matches whatever its case and punctuation. A Gherkin
// tag cites every scenario that has it, unless a spec defines that id. A spec's folder counts anywhere in the citing
// text, or in the test's path.
package spec
