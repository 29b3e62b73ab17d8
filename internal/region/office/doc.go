// Package office divides Office Open XML files: docx into sections, pptx into slides, and xlsx into sheets and ranges.
// It touches no file, clock or variable.
//
// Such a file is a zip archive of parts, linked by relationships. A section or slide is extracted as a small file of
// its own, with all the parts that it depends on, and its digest is that of the extracted file.
//
// # Documents
//
// A section begins at a paragraph that has a heading style or an outline level, and is named and nested as in
// Markdown. It covers its pictures, charts, footnotes and comments, the styles and lists that it uses, and the theme.
// The numbers that Word gives to headings and notes are position, and do not count. The page layout of the last page,
// with its headers and footers, is in `#:own`. The text leaves out tracked deletions, and ends with the footnotes.
//
// # Workbooks
//
// A range is written as in a formula: `#Sales!B2`, `#'By region'!A1:C9`, `#Sales!B:B`. The quotes are optional. A
// defined name stands for its range.
//
// A cell covers its value, formula and number format, but not its font or fill. A sheet also covers its merged cells,
// hidden rows and columns, rules, comments, pictures and charts. Defined names and macros are in `#:own`.
//
// Formulas are never computed. Where a file stores no results, as one from openpyxl does not, a formula covers the
// cells that it reads, and its text is the formula. If it uses a name, a table, `INDIRECT`, `OFFSET` or `SUMIF`, or
// reads over 200,000 cells, it covers the whole workbook.
//
// The text has tabs between cells. A number is plain, to 15 digits (12.3% is `0.123`), and a date is like
// `2026-03-31`.
//
// # Decks
//
// Slides count from 1. A slide covers its pictures, charts with their data, notes, comments, layout, master and theme,
// and the size of the deck. Its number is position. Its text is that of its shapes and tables, then of its charts and
// notes. Layouts that no slide uses are in no piece.
package office
