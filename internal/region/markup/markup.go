package markup

import "revalidate/internal/region/outline"

const (
	maxSize = 32 << 20
	// maxNodes limits the tags, attributes and texts of XML or HTML.
	maxNodes = 500_000
)

// The formats of this family. SVG, which also serves XHTML, is XML whose ids are anchors for links. Prose is any text
// without a format, and only says how to damage it.
var (
	Markdown = outline.Format{ParseText: parseMarkdown, MaxSize: maxSize, NonComments: markdownNonComments, Linking: outline.ToAnchors}
	HTML     = outline.Format{ParseText: parseHTML, MaxSize: maxSize, Damage: damageElements, CodePages: true, NamesLikeLines: true, Linking: outline.ToAnchors}
	SVG      = outline.Format{ParseText: parseXML, MaxSize: maxSize, Damage: damageElements, CodePages: true, NamesLikeLines: true, Linking: outline.ToAnchors}
	XML      = outline.Format{ParseText: parseXML, MaxSize: maxSize, Damage: damageElements, CodePages: true, NamesLikeLines: true}
	Prose    = outline.Format{Damage: damageProse}
)
