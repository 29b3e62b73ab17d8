package spec

import (
	"cmp"
	"path"
	"strings"
	"unicode"

	"revalidate/internal/region/outline"

	"golang.org/x/text/unicode/norm"
)

// TaskFiles returns the paths where the tasks of a spec would be. They need not exist.
func TaskFiles(specFile string) []string {
	tasks := path.Join(path.Dir(specFile), "tasks.md")
	if change, _, ok := cutChange(specFile); ok {
		tasks = path.Join(change, "tasks.md")
	}
	if tasks == specFile {
		return nil
	}
	return []string{tasks}
}

// cutChange splits the path of an OpenSpec delta into the folder of its change and the path of the spec that it changes.
func cutChange(file string) (change, target string, ok bool) {
	top, rest, _ := strings.Cut("/"+file, "/openspec/changes/")
	name, capability, ok := strings.Cut(rest, "/specs/")
	return path.Join(".", top, "openspec/changes", name), path.Join(".", top, "openspec/specs", capability), ok
}

func archived(file string) bool { return strings.Contains("/"+file, "/openspec/changes/archive/") }

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

// isMainFile reports whether a file stands for its folder.
func isMainFile(file string) bool {
	return outline.InList("spec.md requirements.md bugfix.md readme.md index.md", strings.ToLower(path.Base(file)))
}

// specName is the path of a spec without its extension, and without the parts that say only that it is a spec.
// So specs/001-login/spec.md gives 001-login, and web/features/cart.feature gives web/cart.
func specName(file string) string {
	if _, target, ok := cutChange(file); ok {
		file = target
	}
	var parts []string
	folders := strings.Split(path.Dir(file), "/")
	for i, folder := range folders {
		// What is directly inside "specs" is a spec, whatever it is called.
		if i > 0 && folders[i-1] == "specs" ||
			!outline.InList(". .kiro .planning .specify openspec specs spec features requirements docs doc src test tests resources", strings.ToLower(folder)) {
			parts = append(parts, safeName(folder))
		}
	}
	if !isMainFile(file) {
		parts = append(parts, safeName(stem(file)))
	} else if len(parts) == 0 {
		return strings.ToLower(stem(file))
	}
	return strings.Join(parts, "/")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// safeName replaces what a name may not contain by hyphens.
func safeName(s string) string {
	parts := strings.FieldsFunc(norm.NFC.String(s), func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("-_.", r) })
	return cmp.Or(strings.Trim(strings.Join(parts, "-"), "."), "unnamed")
}

// slug returns the words of a title in lower case, joined by hyphens.
func slug(title string) string {
	return cmp.Or(strings.Join(strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !isWordRune(r) }), "-"), "unnamed")
}
