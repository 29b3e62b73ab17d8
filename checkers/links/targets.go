package links

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/suggest"
)

// root is the name of the workspace's own folder as a target.
const root = "."

// whyMissing says why a file or folder, or a fragment of it, is not there, or returns "". With explain it also suggests the nearest anchor.
func whyMissing(w checkers.Workspace, file, fragment string, explain bool) (string, error) {
	fragment, _, _ = strings.Cut(fragment, ":~:") // the rest asks the browser to find some text
	if isOutside(file) {
		return whyOutsideMissing(w, file, fragment, explain)
	}
	if file != root {
		if exists, err := w.Files().Exists(file); err != nil || !exists {
			return file + " does not exist", err
		}
	}
	if fragment == "" {
		return "", nil
	}
	if !isFolder(w, file) {
		return whyFragmentMissing(w, file, fragment, explain)
	}
	pages, err := pagesOf(w, file)
	problem := "the folder " + file + " has no README to hold #" + fragment
	for _, page := range slices.Backward(pages) {
		if problem, err = whyFragmentMissing(w, page, fragment, explain); problem == "" || err != nil || fragment == "readme" {
			return "", err
		}
	}
	return problem, err
}

func isFolder(w checkers.Workspace, name string) bool {
	listing, _ := w.Digest(depgraph.Input{Kind: depgraph.Listing, Name: name}) // an error comes again when it is read
	return name == root || !listing.Absent()
}

// pageGlobs returns where to look for what a link to a folder shows: GitHub's READMEs in its order, and last a site's index.
func pageGlobs(folder string) (globs []depgraph.Input) {
	const readme = "[Rr][Ee][Aa][Dd][Mm][Ee]"
	patterns := []string{readme + "{,.*}", "index.{html,htm,md}"}
	if folder == root {
		patterns = []string{".github/" + patterns[0], patterns[0], "docs/" + patterns[0], patterns[1]}
	}
	for _, pattern := range patterns {
		globs = append(globs, depgraph.Input{Kind: depgraph.Glob, Name: path.Join(depgraph.Escape(folder), pattern)})
	}
	return globs
}

// pagesOf returns the README that GitHub shows for a folder, and the folder's index page, as far as it has them.
func pagesOf(w checkers.Workspace, folder string) (pages []string, _ error) {
	globs := pageGlobs(folder)
	for i, glob := range globs {
		matches, err := w.Files().Matches(glob)
		if err != nil {
			return nil, err
		}
		if len(matches) > 0 && (len(pages) == 0 || i == len(globs)-1) {
			// README.md comes before a translation such as README.de.md, and before plain text.
			best := slices.IndexFunc(matches, func(in depgraph.Input) bool {
				return region.IsMarkdown(in.Name) && strings.Count(path.Base(in.Name), ".") == 1
			})
			pages = append(pages, matches[max(0, best)].Name)
		}
	}
	return pages, nil
}

func whyFragmentMissing(w checkers.Workspace, file, fragment string, explain bool) (string, error) {
	selector := withoutColumns(fragment)
	switch region.LinkingOf(file, selector) {
	case region.ToAnchors:
		if problem, err := whyAnchorMissing(w, file, fragment, explain); problem == "" || !region.IsLines(selector) {
			return problem, err
		}
		fallthrough
	case region.ToRegions:
		if digest, err := w.Digest(depgraph.Input{Kind: depgraph.Region, Name: file, Selector: selector}); err != nil || digest.Absent() {
			return file + " has no #" + fragment, err
		}
	}
	return "", nil
}

// withoutColumns returns the lines of a selection such as "L1C5-L2C9", and any other fragment as it is.
func withoutColumns(fragment string) string {
	ends := strings.Split(fragment, "-")
	for i, end := range ends {
		if line, column, _ := strings.Cut(end, "C"); column != "" && strings.Trim(column, "0123456789") == "" {
			ends[i] = line
		}
	}
	if lines := strings.Join(ends, "-"); region.IsLines(lines) {
		return lines
	}
	return fragment
}

// anchors are the fragments that a browser can jump to in one file.
type anchors struct {
	list []string
	has  map[string]bool
}

func anchorsOf(w checkers.Workspace, file string) (*anchors, error) {
	return checkers.Once(w, nil, "anchors", file, func() (*anchors, error) {
		const unreadable = "\x00"
		text, err := derive(w, file, "anchors", func(data []byte) string {
			list, err := region.Open(file, data).Anchors()
			if err != nil {
				return unreadable + err.Error()
			}
			return strings.Join(list, "\n")
		})
		if cause, failed := strings.CutPrefix(text, unreadable); failed {
			err = fmt.Errorf("%s: %s", file, cause)
		}
		a := &anchors{strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }), map[string]bool{}}
		for _, anchor := range a.list {
			a.has[anchor] = true
		}
		return a, err
	})
}

func whyAnchorMissing(w checkers.Workspace, file, fragment string, explain bool) (string, error) {
	a, err := anchorsOf(w, file)
	if err != nil || a.has[fragment] || strings.EqualFold(fragment, "top") {
		return "", err
	}
	// GitHub puts this before every anchor, and finds one with or without it. It also finds headings in any case.
	const prefix = "user-content-"
	if bare := strings.TrimPrefix(fragment, prefix); region.IsMarkdown(file) && (a.has[bare] || a.has[prefix+bare] || a.has[strings.ToLower(bare)]) {
		return "", nil
	}
	problem := file + " has no #" + fragment
	if explain && len(a.list) > 0 {
		problem += "; nearest: #" + suggest.Nearest(fragment, a.list[:min(len(a.list), 500)], 1)[0]
	}
	return problem, nil
}
