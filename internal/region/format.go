package region

import (
	"bytes"
	"errors"
	"path"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region/syntax"
)

// formatOf is the one place where formats are registered.
func formatOf(name string) format {
	if IsMarkdown(name) {
		return format{parse: fromText(parseMarkdown), examples: markdownExamples, links: ToAnchors}
	}
	switch extensionOf(name) {
	case ".json", ".jsonc", ".jsonld", ".geojson", ".webmanifest", ".sarif", ".code-workspace":
		return dataFormat(parseJSON)
	case ".yaml", ".yml":
		return dataFormat(parseYAML)
	case ".toml":
		return dataFormat(parseTOML)
	case ".go":
		return format{parse: fromText(parseGo), examples: goRawStrings, namesLikeLines: true, damage: goDamager()}
	}
	if f := artifactFormat(extensionOf(name)); f.parse != nil {
		return f
	}
	if language := syntax.Of(name); language != nil {
		return codeFormat(language)
	}
	// The extension of a lock file does not tell its format.
	switch path.Base(name) {
	case "Pipfile.lock", "composer.lock", "flake.lock", "deno.lock", "bun.lock":
		return dataFormat(parseJSON)
	case "pubspec.lock", "Chart.lock", "Podfile.lock":
		return dataFormat(parseYAML)
	case "Cargo.lock", "poetry.lock", "uv.lock", "pdm.lock", "Pipfile":
		return dataFormat(parseTOML)
	}
	return format{}
}

func dataFormat(parse func(*source) (outline, error)) format {
	return format{parse: fromText(parse), links: toPointers, damage: damager{harms: harmData}}
}

// artifactFormat returns the format of a document, a table or a piece of media, or the zero format.
func artifactFormat(extension string) format {
	switch extension {
	case ".html", ".htm":
		return format{parse: fromText(parseHTML), codePages: true, links: ToAnchors, namesLikeLines: true, damage: damager{harms: harmMarkup}}
	case ".xml":
		return format{parse: fromText(parseXML), codePages: true, namesLikeLines: true, damage: damager{harms: harmMarkup}}
	case ".svg", ".xhtml":
		return format{parse: fromText(parseXML), codePages: true, links: ToAnchors, namesLikeLines: true, damage: damager{harms: harmMarkup}}
	case ".csv":
		return csvFormat(',')
	case ".tsv":
		return csvFormat('\t')
	case ".ipynb":
		return format{parse: parseNotebook, damage: damager{harms: harmNotebook}}
	case ".docx":
		return format{parse: parseManuscript, binary: true, office: true, links: ToRegions, damage: damager{harms: harmManuscript}}
	case ".pptx":
		return format{parse: parseDeck, binary: true, office: true, links: ToRegions, damage: damager{harms: harmDeck}}
	case ".xlsx", ".xlsm":
		return format{parse: parseWorkbook, binary: true, office: true, links: ToRegions, partExtension: ".xlsx", damage: damager{harms: harmWorkbook}}
	case ".png":
		return pictureFormat("PNG")
	case ".jpg", ".jpeg":
		return pictureFormat("JPEG")
	case ".gif":
		return pictureFormat("GIF")
	case ".webp":
		return pictureFormat("WebP")
	case ".wav":
		return format{parse: parseWAV, binary: true, damage: damager{harms: harmTimeline}}
	case ".mp4", ".m4a", ".m4v", ".mov":
		return ffmpegFormat("mov")
	case ".mkv", ".mka", ".webm":
		return ffmpegFormat("matroska")
	case ".ogg", ".oga", ".ogv", ".opus":
		return ffmpegFormat("ogg")
	case ".mp3", ".flac", ".aac", ".aiff", ".avi":
		return ffmpegFormat(extension[1:])
	case ".gltf", ".glb":
		return format{parse: parseScene, binary: extension == ".glb", drawsOn: true, links: ToRegions, damage: damager{harms: harmScene}}
	}
	return format{}
}

// format says how to read one kind of file. The zero format is plain text,
// which has only lines and markers.
type format struct {
	parse func(file) (outline, error)
	// examples, if set, returns the sorted stretches in which something that
	// looks like a marker is not one.
	examples func(*source) []depgraph.Span
	// namesLikeLines is set if a region can be called "L2". It then takes
	// precedence over the line, which remains addressable as "L2-L2".
	namesLikeLines bool
	// damage spoils a region for `challenge`. Without it, the file is damaged as text.
	damage damager
	// codePages is set if text that is not UTF-8 is taken to be in a code page.
	codePages bool
	// binary is set for a format without lines, office if it has text all the same, and costly if all of it must be decoded to samples.
	binary, office, costly bool
	// drawsOn is set if regions can take something from other files.
	drawsOn bool
	links   Linking
	// partExtension is set if parts are not always in the format of their file.
	partExtension string
}

// file is what a format is given: the bytes, and on request their text.
type file struct {
	data   []byte
	source func() (*source, error)
	// extension is in lower case.
	extension string
	resolver  Resolver
}

func fromText(parse func(*source) (outline, error)) func(file) (outline, error) {
	return func(f file) (outline, error) {
		src, err := f.source()
		if err != nil {
			return nil, err
		}
		o, err := parse(src)
		if fault, ok := errors.AsType[*SyntaxError](err); ok && !strings.HasSuffix(fault.Message, wholeFileAdvice) {
			fault.Message += invisibleCause(src, fault.Line)
		}
		return o, err
	}
}

// invisibleCause points out what an editor would not show on a line that does not parse.
func invisibleCause(src *source, line int) string {
	if line < 1 || line > len(src.starts()) {
		return ""
	}
	start := src.starts()[line-1]
	switch text := src.text[start:src.lineEnd(start)]; {
	case bytes.ContainsRune(text, '\r'):
		return "; the line holds a carriage return, so save the file with LF or CRLF line endings"
	case bytes.ContainsRune(text, '\u00a0'):
		return "; the line holds a no-break space (U+00A0), which does not count as a space"
	}
	return ""
}

// outline is a parsed file. It and its nodes must be safe for concurrent use.
type outline interface {
	// root is the whole file. Its selector is empty.
	root() node
	// lookup returns nil if the selector names nothing.
	lookup(selector string) node
	// advise explains a failed lookup.
	advise(selector string) (nearest []string, hint string)
}

// node is one region of an outline.
type node interface {
	where() *place
	// children are in file order.
	children() []node
	// own returns the node less those children that are not borrowed, and whether
	// that leaves nothing of meaning. It is called only if there is such a child.
	own() (rest node, blank bool)
	digest() depgraph.Digest
	text() []byte
	part() []byte
}

// place is what a node is called and where it lies.
type place struct {
	selector, kind string
	spans          []depgraph.Span
	// extent is the stretch of text whose lines are reported. It is the zero
	// Span in a format that has no lines.
	extent depgraph.Span
	// borrowed marks a region that is written elsewhere in the file. It can be
	// addressed, but among the pieces it is part of its parent.
	borrowed bool
}

func (p *place) where() *place { return p }

// writtenChildren returns the children that are not borrowed.
func writtenChildren(n node) []node {
	var written []node
	for _, child := range n.children() {
		if !child.where().borrowed {
			written = append(written, child)
		}
	}
	return written
}
