package region

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"revalidate/internal/suggest"
)

// maxNearest is how many selectors a [NotFoundError] offers.
const maxNearest = 3

// namedOutline is an outline whose selectors are plain names.
type namedOutline struct {
	top    node
	byName map[string]node
	// gist reduces a selector to what a person might type for it.
	gist func(string) string
	// hint explains a failed lookup in a file that has no regions at all.
	hint string

	once   sync.Once
	sorted []string
	byGist map[string][]string
}

func newNamedOutline(root node, gist func(string) string, hint string) *namedOutline {
	o := &namedOutline{top: root, byName: map[string]node{}, gist: gist, hint: hint}
	for _, n := range appendDescendants(nil, root) {
		o.byName[n.where().selector] = n
	}
	return o
}

func (o *namedOutline) root() node { return o.top }

func (o *namedOutline) lookup(selector string) node {
	if selector == "" {
		return o.top
	}
	return o.byName[selector]
}

func (o *namedOutline) advise(selector string) (nearest []string, hint string) {
	if len(o.byName) == 0 {
		return nil, o.hint
	}
	o.once.Do(func() {
		o.sorted, o.byGist = slices.Sorted(maps.Keys(o.byName)), map[string][]string{}
		for _, name := range o.sorted {
			gist := o.gist(name)
			o.byGist[gist] = append(o.byGist[gist], name)
		}
	})
	selector = unescapeURL(selector)
	candidates := o.byGist[o.gist(selector)]
	if len(candidates) == 0 {
		candidates = o.sorted
	}
	at, _ := slices.BinarySearch(candidates, selector)
	return suggest.Nearest(selector, around(candidates, at), maxNearest), ""
}

// around returns the items near an index. Comparing a misspelling only with
// those keeps a failed lookup cheap in a file with very many regions.
func around[T any](items []T, index int) []T {
	const reach = 200
	return items[max(0, index-reach):min(len(items), index+reach)]
}

// unescapeURL undoes the escapes in a selector that was copied from a browser.
func unescapeURL(selector string) string {
	if plain, err := url.PathUnescape(selector); err == nil {
		selector = plain
	}
	return strings.TrimSpace(selector)
}
