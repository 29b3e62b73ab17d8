package links

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/suggest"
)

// lack says why a file, or a fragment of it, is not there, or returns "". With explain it also looks for what was meant.
func lack(w checkers.Workspace, file, fragment string, explain bool) (string, error) {
	if exists, err := w.Files().Exists(file); err != nil || !exists {
		return file + " does not exist", err
	}
	switch linking := region.LinkingOf(file, fragment); {
	case fragment == "" || strings.HasPrefix(fragment, ":~:"):
	case linking == region.ToAnchors:
		if fault, err := lackOfAnchor(w, file, fragment, explain); fault == "" || !region.IsLines(fragment) {
			return fault, err
		}
		fallthrough
	case linking == region.ToRegions:
		if digest, err := w.Digest(depgraph.Input{Kind: depgraph.Region, Name: file, Selector: fragment}); err != nil || digest.Absent() {
			return file + " has no #" + fragment, err
		}
	}
	return "", nil
}

func lackOfAnchor(w checkers.Workspace, file, fragment string, explain bool) (string, error) {
	const unreadable = "\x00"
	list, err := w.Files().Derive(file, "anchors", func(data []byte) string {
		anchors, err := region.Open(file, data).Anchors()
		if err != nil {
			return unreadable + err.Error()
		}
		return "\n" + strings.Join(slices.DeleteFunc(anchors, func(a string) bool { return a == "" }), "\n") + "\n"
	})
	if cause, failed := strings.CutPrefix(list, unreadable); failed {
		err = fmt.Errorf("%s: %s", file, cause)
	}
	has := func(anchor string) bool { return strings.Contains(list, "\n"+anchor+"\n") }
	// GitHub, which names the headings, also finds them in any case.
	if err != nil || has(fragment) || strings.EqualFold(fragment, "top") || region.IsMarkdown(file) && has(strings.ToLower(fragment)) {
		return "", err
	}
	fault := file + " has no #" + fragment
	if anchors := strings.Fields(list); explain && len(anchors) > 0 {
		fault += "; nearest: #" + suggest.Nearest(fragment, anchors[:min(len(anchors), 2000)], 1)[0]
	}
	return fault, nil
}
