// Package links is the checker for the references of a document.
// It reads files through the workspace, and touches nothing else: no link is fetched.
//
// A unit rests on whether its targets exist, and not on what they hold.
//
// A fragment must name a heading by GitHub's anchor, an id or an <a name>, in the file or in a folder's README or
// index page. It may also name lines, or a region of data, a table, an Office file or a scene. A reference or footnote
// needs a definition, but a lone [label] may be plain text. A link within a docx must name a bookmark.
//
// Code, math, URLs, paths that leave the repository and templates are passed over. A link that only a site generator
// can resolve fails.
package links
