// Package markup divides Markdown into sections, and HTML and XML into the elements that have an id. It also finds
// their links and anchors. It touches no file, clock or variable.
//
// # Markdown
//
// A section is named by the anchor that GitHub gives its heading: `## Getting *started*!` is `#getting-started`, and a
// second heading like it is `#getting-started-1`. The first heading whose anchor would be empty, such as a lone emoji,
// is `#-0`.
//
//   - A section runs to the next heading of its level or a higher one, so it includes its subsections.
//   - Its digest covers the link reference definitions and footnotes that it uses, wherever they stand. Blank lines at
//     its end do not count.
//   - `#` in a code block, an HTML block or front matter starts no section, and neither does `<h2>`. Front matter is
//     part of `#:own`.
//   - A heading inside a quote or a list does not end the section around it. Its own section ends with the quote or
//     list.
//
// # HTML, SVG and XML
//
// A region is an element with an `id` or `xml:id`. HTML is parsed as a browser would, with the end tags that it
// implies. The text is what a reader sees, or the markup if that is nothing.
//
// The digest covers the element, the tags of its ancestors, the doctype, every `<style>`, any other element with the
// same id, and what it refers to by `url(#id)` or by an `href="#id"` that is not a hyperlink. Quoting, escapes and the
// order of attributes do not count. Other files, such as a linked style sheet or picture, count only by their names.
//
// It also covers the scripts that name its id in quotes, and the animations that target it. In HTML it covers:
//
//   - its text as written, if the parser moves, drops or repairs any of it, as with `{% for %}` directly inside a
//     `<table>`, or if a tag has attributes such as `[value]` or `@click`, whose order and case can matter;
//   - the template logic before it (`{% %}`, `<% %>`, `<?php ?>`, `{{#each}}`, `{{if}}` and the like), except what is
//     inside another element with an id that does not contain it.
//
// Text that is not UTF-8 or UTF-16 is read in the encoding that it declares, or else as Windows-1252. The encodings
// are those that browsers know, such as Shift_JIS, GBK and ISO-8859-2. If a byte is undefined in its encoding, every
// region covers the whole file. Entities that a doctype spells out stand for plain text. Using an external one is an
// error.
package markup
