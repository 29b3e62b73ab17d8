package region

import (
	"path"
	"slices"
	"strings"

	"revalidate/internal/region/code"
	"revalidate/internal/region/data"
	"revalidate/internal/region/markup"
	"revalidate/internal/region/media"
	"revalidate/internal/region/office"
	"revalidate/internal/region/outline"
)

// formats is the table of formats, each with its extensions in lower case and any whole file names. The languages that
// tree-sitter parses have their table in package syntax. For its first extension each row needs a file
// FAMILY/testdata/EXT.sample, on which TestEveryFormat runs.
var formats = []struct {
	format *outline.Format
	names  []string
}{
	{&code.Go, []string{".go"}},
	{&data.JSON, []string{".json", ".jsonc", ".jsonld", ".geojson", ".webmanifest", ".sarif", ".code-workspace",
		"Pipfile.lock", "composer.lock", "flake.lock", "deno.lock", "bun.lock"}},
	{&data.YAML, []string{".yaml", ".yml", "pubspec.lock", "Chart.lock", "Podfile.lock"}},
	{&data.TOML, []string{".toml", "Cargo.lock", "poetry.lock", "uv.lock", "pdm.lock", "Pipfile"}},
	{&data.CSV, []string{".csv", ".tsv"}},
	{&data.Notebook, []string{".ipynb"}},
	{&markup.Markdown, []string{".md", ".markdown", ".mdown", ".mkd", ".mdx"}},
	{&markup.HTML, []string{".html", ".htm"}},
	{&markup.XML, []string{".xml"}},
	{&markup.SVG, []string{".svg", ".xhtml"}},
	{&office.Docx, []string{".docx"}},
	{&office.Pptx, []string{".pptx"}},
	{&office.Xlsx, []string{".xlsx", ".xlsm"}},
	{&media.Picture, []string{".png", ".jpg", ".jpeg", ".gif"}},
	{&media.WebP, []string{".webp"}},
	{&media.WAV, []string{".wav"}},
	{&media.FFmpeg, []string{".mkv", ".mka", ".webm", ".mp4", ".m4a", ".m4v", ".mov", ".ogg", ".oga", ".ogv", ".opus",
		".mp3", ".flac", ".aac", ".aiff", ".avi"}},
	{&media.GLTF, []string{".gltf"}},
	{&media.GLB, []string{".glb"}},
}

// plainText is the format of every other file.
var plainText outline.Format

// tableFormat returns the format that the table has for a file name, or else plain text.
func tableFormat(name string) *outline.Format {
	extension, base := extensionOf(name), path.Base(name)
	for _, row := range formats {
		if slices.Contains(row.names, extension) || slices.Contains(row.names, base) {
			return row.format
		}
	}
	return &plainText
}

func extensionOf(name string) string { return strings.ToLower(path.Ext(name)) }

// SizeLimit returns the size in bytes of the largest file of this name that is divided into regions.
func SizeLimit(name string) int {
	if IsBinary(name) {
		return 8 * MaxSize
	}
	return MaxSize
}

// IsBinary reports whether a file of this name has regions, but no lines.
func IsBinary(name string) bool { return tableFormat(name).Binary }

// IsOffice reports whether a file of this name is binary, but has regions with text.
func IsOffice(name string) bool { return tableFormat(name).Office }

// IsMarkdown reports whether a file of this name is Markdown.
func IsMarkdown(name string) bool { return tableFormat(name) == &markup.Markdown }

// Costly reports whether finding any region in a file of this name means decoding all its pixels or running ffmpeg.
func Costly(name string) bool { return tableFormat(name).Costly }

// MayReadOtherFiles reports whether the regions of a file, or of any that a glob matches, can depend on other files.
func MayReadOtherFiles(name string) bool {
	return tableFormat(name).ReadsOtherFiles || strings.ContainsAny(path.Ext(name), "*?[{}") ||
		strings.HasSuffix(name, "*") || strings.HasSuffix(name, "}")
}
