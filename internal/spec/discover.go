package spec

import (
	"path"
	"slices"
	"strings"

	"revalidate/internal/region/outline"
)

// minPlainRequirements is how many ids a Markdown file must define before its name is believed.
const minPlainRequirements = 2

// Discover returns globs for the specs among the paths of a workspace, sorted, and then exclusions that begin with "!".
// Each glob gives at least one requirement. read returns the bytes of a file, and is called only for likely specs.
func Discover(paths []string, read func(string) []byte) (globs []string) {
	var foreign []string
	for _, file := range slices.Sorted(slices.Values(paths)) {
		glob, needed := globFor(file)
		switch {
		case glob == "":
		case foreignPart(file) != "":
			foreign = append(foreign, file)
		case !slices.Contains(globs, glob) && len(Read([]File{{file, read(file)}}, nil).Requirements) >= needed:
			globs = append(globs, glob)
		}
	}
	slices.Sort(globs)
	var exclusions []string
	for _, file := range foreign {
		glob, _ := globFor(file)
		if exclusion := "!" + escapeGlob(foreignPart(file)); slices.Contains(globs, glob) {
			if exclusion != "!"+escapeGlob(file) {
				exclusion += "/**"
			}
			exclusions = append(exclusions, exclusion)
		}
	}
	return append(globs, slices.Compact(exclusions)...)
}

// globFor returns the glob for a file and for the specs that will be added beside it, if it is named like a spec.
// needed is how many requirements the file must have.
func globFor(file string) (glob string, needed int) {
	folders, name := strings.Split(path.Dir(file), "/"), path.Base(file)
	under := func(n int, pattern string) string { return path.Join(escapeGlob(path.Join(folders[:n]...)), pattern) }
	last := len(folders) - 1
	switch openspec, features := slices.Index(folders, "openspec"), slices.Index(folders, "features"); {
	case openspec >= 0 && name == "spec.md" && slices.Contains(folders[openspec:], "specs"):
		return under(openspec+1, "**/specs/**/spec.md"), 1
	case openspec >= 0:
		return "", 0
	case last > 0 && folders[last-1] == "specs" && outline.InList("spec.md requirements.md bugfix.md", name):
		return under(last, "*/"+name), 1
	case path.Ext(name) == ".feature" && features >= 0:
		return under(features+1, "**/*.feature"), 1
	case path.Ext(name) == ".feature":
		return under(last+1, "*.feature"), 1
	case path.Ext(name) != ".md" || slices.Contains(folders[:last], "specs") || slices.Contains(folders, "checklists"):
		return "", 0
	}
	for word := range strings.SplitSeq(slug(stem(name)), "-") {
		if outline.InList("requirements spec specification srs prd", word) {
			return escapeGlob(file), minPlainRequirements
		}
	}
	if outline.InList("requirements specs", folders[last]) && !outline.InList("tasks plan design readme changelog", strings.ToLower(stem(name))) {
		return escapeGlob(file), minPlainRequirements
	}
	return "", 0
}

// foreignPart returns the path up to its first part that holds templates, samples or other people's files, if one does.
func foreignPart(file string) string {
	folders := strings.Split(file, "/")
	folders = folders[:len(folders)-1]
	for i, folder := range folders {
		if folder == "archive" && archived(file) {
			return "" // Its tasks may have been ticked in the change that archived it.
		}
		hidden := strings.IndexAny(folder, "._") == 0 && !outline.InList(".kiro .planning .specify", folder)
		if hidden || outline.InList(foreignFolders, strings.ToLower(folder)) && !isCapability(folders[:i]) {
			return path.Join(folders[:i+1]...)
		}
	}
	name := slug(stem(file))
	if lastWord := name[strings.LastIndexByte(name, '-')+1:]; path.Ext(file) == ".md" && outline.InList("template example sample changelog", lastWord) {
		return file
	}
	return ""
}

const foreignFolders = "node_modules vendor third_party testdata fixture fixtures example examples sample samples " +
	"template templates archive milestones venv target"

// isCapability reports whether a folder inside these is one of OpenSpec's or Kiro's, which may be about templates or examples.
func isCapability(above []string) bool {
	return len(above) > 1 && above[len(above)-1] == "specs" && (slices.Contains(above, "openspec") || slices.Contains(above, ".kiro"))
}

func escapeGlob(literal string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(literal)
}
