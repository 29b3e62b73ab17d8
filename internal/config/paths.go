package config

import (
	"strings"

	"revalidate/depgraph"
)

// asInput accepts an address, a glob or an exclusion.
func asInput(n *node) (string, *Error) {
	rest, excludes := strings.CutPrefix(n.text, "!")
	a, err := readAddress(n, rest)
	switch {
	case err != nil:
		return "", err
	case !excludes:
		return a.files(), nil
	case a.selector != "":
		return "", badPath(n, "excludes a region, and only whole files can be excluded").
			hint(`list the regions that count instead; if # is part of the name, write \#`)
	}
	return "!" + a.files(), nil
}

// asRegions accepts an address or a glob.
func asRegions(n *node) (string, *Error) {
	a, err := readInclusion(n)
	return a.files(), err
}

func asOutput(n *node) (string, *Error) {
	a, err := readInclusion(n)
	switch {
	case err != nil:
		return "", err
	case a.selector != "":
		return "", badPath(n, "names a region, and outputs are whole files").
			hint(`write %q; if # is part of the name, write \#`, a.path)
	case a.path == "":
		return "", badPath(n, "is the whole workspace").hint("name the files or the folder that the check makes")
	}
	return a.files(), nil
}

func asUnread(n *node) (string, *Error) {
	a, err := readInclusion(n)
	switch {
	case err != nil:
		return "", err
	case a.selector != "" || depgraph.IsTemplate(a.path):
		return "", badPath(n, "has a region or a placeholder").hint(`name whole files, as in ["*.md", "docs/**"]`)
	case a.path == "":
		return "", badPath(n, "is the whole workspace").hint("list what the check reads in inputs, and set hermetic = true")
	}
	return a.files(), nil
}

func asEach(n *node) (string, *Error) {
	a, err := readInclusion(n)
	switch {
	case err != nil:
		return "", err
	case a.path == "":
		return "", badPath(n, "is the whole workspace").hint(`write "*" for the files in it, or "*/" for the folders`)
	case a.folder:
		return a.path + "/", nil
	}
	return a.path + a.selector, nil
}

// asFolder accepts a plain path, in which no character is special.
func asFolder(n *node) (string, *Error) { return cleanPath(n, n.text) }

// An address is an entry taken apart. Its path is clean, and empty for the workspace's root.
type address struct {
	path     string
	selector string // with its "#"
	folder   bool   // the path was written with a final "/"
}

// files returns the address as written in a list of files, in which a folder stands for all that is under it.
func (a address) files() string {
	switch {
	case a.path == "":
		return "**"
	case a.folder && strings.ContainsAny(a.path, "*?[{") && !strings.HasSuffix("/"+a.path, "/**"):
		return a.path + "/**"
	}
	return a.path + a.selector
}

func readInclusion(n *node) (address, *Error) {
	if n.text[0] == '!' {
		return address{}, badPath(n, "is an exclusion, which only inputs and optional_inputs can have").
			hint(`use a narrower glob; if ! is part of the name, write \!`)
	}
	return readAddress(n, n.text)
}

func readAddress(n *node, text string) (a address, err *Error) {
	path := text[:selectorStart(text)]
	a.selector, a.folder = text[len(path):], strings.HasSuffix(path, "/")
	if path == "" {
		return a, badPath(n, "names no file").hint(`write a path, as in "README.md" or "README.md#install"`)
	}
	if a.path, err = cleanPath(n, path); err != nil {
		return a, err
	}
	if a.selector != "" && (a.folder || a.path == "") {
		return a, badPath(n, "puts a selector on a folder").hint(`name files before the #; if # is part of a name, write \#`)
	}
	if strings.HasPrefix(a.path, "!") { // was "./!name", and must not turn into an exclusion
		a.path = `\` + a.path
	}
	return a, checkGlob(n, a.path)
}

func selectorStart(text string) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '#':
			return i
		}
	}
	return len(text)
}

func badPath(n *node, problem string) *Error {
	return errorAt(n, "%q in %s %s", n.text, n.name, problem)
}

func outsideError(n *node, problem string) *Error {
	return badPath(n, problem).hint("paths start at the folder that holds %s and stay inside it, whatever dir is", FileName)
}

// cleanPath removes empty segments, "." and "..". A ".." after a placeholder stays, since the number
// of segments that the placeholder stands for is not known yet.
func cleanPath(n *node, path string) (string, *Error) {
	if isAbsolute(path) {
		return "", outsideError(n, "is an absolute path")
	}
	if path[0] != '.' && path[len(path)-1] != '/' && !strings.Contains(path, "/.") && !strings.Contains(path, "//") {
		return path, nil
	}
	var kept []string
	for segment := range strings.SplitSeq(path, "/") {
		switch last := len(kept) - 1; {
		case segment == "" || segment == ".":
		case segment != "..":
			kept = append(kept, segment)
		case last < 0:
			return "", outsideError(n, "leaves the workspace")
		case kept[last] == ".." || placeholdersIn(kept[last]) != none:
			kept = append(kept, segment)
		case strings.ContainsAny(kept[last], "*?{}"):
			return "", badPath(n, `has ".." after a wildcard`).hint(`write the path without ".."`)
		default:
			kept = kept[:last]
		}
	}
	return strings.Join(kept, "/"), nil
}

func isAbsolute(path string) bool {
	drive := len(path) > 2 && isLetter(path[0]) && path[1] == ':' && (path[2] == '/' || path[2] == '\\')
	return drive || path[0] == '/' || strings.HasPrefix(path, "~/")
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// checkGlob refuses only a glob that is unlikely to be meant as a literal name: "[id]" and even "a[1" are
// accepted, but "*.{go,js" is a typing mistake.
func checkGlob(n *node, path string) *Error {
	var (
		braces      int  // open ones
		class       bool // a "[" is open in this segment
		star, comma bool // seen in this segment; seen inside braces
	)
	for i := 0; i <= len(path); i++ {
		if i == len(path) || path[i] == '/' {
			if class && star {
				return badPath(n, "has a [ that is not closed").hint(`add the ], or write \[ for the character itself`)
			}
			if i < len(path) {
				class, star = false, false
			}
			continue
		}
		switch c := path[i]; c {
		case '\\':
			if i++; i == len(path) || strings.IndexByte(`*?[]{},!^-#\ `, path[i]) < 0 {
				return badPath(n, "has a backslash that escapes nothing").
					hint(`separate folders with /; a backslash in a name is written \\`)
			}
		case '*':
			star = true
		case '[', ']':
			class = c == '['
		case '}':
			braces = max(braces-1, 0)
		case '{', ',':
			if class {
				continue
			}
			if c == '{' {
				braces++
			}
			comma = braces > 0 && (comma || c == ',')
			if braces > 0 && startsWithParent(path[i+1:]) {
				return badPath(n, `has ".." inside braces`).hint(`write an entry for each alternative, without ".."`)
			}
		}
	}
	if braces > 0 && (star || comma) {
		return badPath(n, "has a { that is not closed").hint(`add the }, or write \{ for the character itself`)
	}
	return nil
}

func startsWithParent(alternative string) bool {
	return len(alternative) > 2 && alternative[:2] == ".." && strings.IndexByte("/,}", alternative[2]) >= 0
}
