package data

import "revalidate/internal/region/outline"

// The formats of this family. CSV also serves TSV.
var (
	JSON     = outline.Format{ParseText: parseJSON, Damage: damageValues, Linking: outline.ToPointers}
	YAML     = outline.Format{ParseText: parseYAML, MaxSize: 32 << 20, Damage: damageValues, Linking: outline.ToPointers}
	TOML     = outline.Format{ParseText: parseTOML, Damage: damageValues, Linking: outline.ToPointers}
	CSV      = outline.Format{ParseFile: parseCSVFile, Damage: damageCSV, Linking: outline.ToRegions, CodePages: true}
	Notebook = outline.Format{ParseFile: parseNotebook, Damage: damageNotebook}
)

func parseJSON(src *outline.Source) (outline.Outline, error) {
	return parseValues(src, "json", readJSON, writeJSON)
}
func parseYAML(src *outline.Source) (outline.Outline, error) {
	return parseValues(src, "yaml", readYAML, writeYAML)
}
func parseTOML(src *outline.Source) (outline.Outline, error) {
	return parseValues(src, "toml", readTOML, writeTOML)
}

// parseValues returns the outline for a format that is addressed by JSON Pointer. Such a format only has to read
// its text into a finished value, and to write a value as a file.
func parseValues(src *outline.Source, format string, read func(*outline.Source) (*value, error), write func(*value) []byte) (outline.Outline, error) {
	top, err := read(src)
	if err != nil {
		return nil, err
	}
	return &valueOutline{src, top, format, write}, top.checkLimits(src, 0)
}

// maxLoaded limits the values that are loaded as maps and slices.
const maxLoaded = 600_000

// Value is a region of JSON, YAML or TOML, written as JSON with the types that a program would get.
type Value struct {
	Selector string
	JSON     []byte
}

// Values returns the value of a node, one for each document if YAML has several, or none for another format.
// It refuses what would take too much memory once it is loaded.
func Values(n outline.Node) (values []Value, err error) {
	const maxLoadedText = 32 << 20
	top, ok := n.(*valueNode)
	if !ok {
		return nil, nil
	} else if top.value.count > maxLoaded || top.value.textSize > maxLoadedText {
		return nil, outline.Errorf(0, "it has more than %d,000 values or %d MiB of text, too much to load at once; name its parts instead", maxLoaded/1000, maxLoadedText>>20)
	}
	nodes := []outline.Node{top}
	if top.value.kind == streamKind {
		nodes = top.Children()
	}
	for _, n := range nodes {
		if v := n.(*valueNode).value; v.kind != nullKind || len(nodes) == 1 { // A final "---" makes an empty document.
			values = append(values, Value{n.Where().Selector, jsonWriter{fromJSON: top.outline.format == "json", typed: true}.write(v)})
		}
	}
	return values, nil
}
