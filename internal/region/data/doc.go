// Package data divides structured data: JSON, YAML and TOML by JSON Pointer, CSV by column, row and cell, and Jupyter
// notebooks by cell. It touches no file, clock or variable.
//
// # JSON, YAML and TOML
//
// The digest is that of the parsed value. Types and every digit count, so 1, "1" and 1.0 differ, as do 1.1 and 1.10.
// JSON may have comments and trailing commas. A key given twice in JSON or YAML is one region that holds both values.
// A key wins over the :own suffix, so if both a and a:own are keys, the own part of the first is #/a~:own.
//
// In YAML, a tag is part of the value and of all below it. Among the pieces, an alias is one piece, and merged keys
// belong to their mapping's :own. An empty document counts, and an alias inside its own value is an error.
//
// # CSV and TSV
//
// Each region covers its header. The delimiter is the one that a `sep=` line names, or else whichever of tab,
// semicolon, comma and bar cuts the first 50 rows most evenly. Leading rows that fill at most half the table's width
// are a title, which is `#:own`. Text that is not UTF-8 or UTF-16 is read as Windows-1252.
//
// The delimiter, quoting, encoding, empty lines and empty cells at the ends change no column. Values count as written,
// so `1.5` and `1,5` differ.
//
// # Notebooks
//
// A cell is named by its id or, if it has none, by its number from 1. It covers its source, outputs, attachments, tags
// and the name of the kernel, but not run counters, timings or whether it is folded. Its text is the source and then
// what it printed.
package data
