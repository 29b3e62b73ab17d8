package starter

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"
)

// markdownLinks adds a check of the links in the project's own Markdown. It names the top folders
// one by one, and leaves out those below them that are not the project's own.
func markdownLinks(p *project) {
	c := Check{Name: "links", Use: "links"}
	var left []string
	for _, dir := range p.folders {
		entries, _ := os.ReadDir(p.path(dir)) // a folder that cannot be read has no Markdown
		top, _, _ := strings.Cut(dir, "/")
		if strings.ContainsAny(top, `*?[]{}\#!`) || strings.ContainsFunc(top, unprintable) {
			continue
		}
		for _, e := range entries {
			switch glob := path.Join(top, "**/*.md#*"); {
			case e.IsDir() && dir != "" && foreign(e.Name()) && !strings.ContainsAny(e.Name(), `*?[]{}\#`):
				left = append(left, "!"+path.Join(top, "**", e.Name(), "**"))
			case e.Type().IsRegular() && path.Ext(e.Name()) == ".md":
				if dir == "" {
					glob = "*.md#*"
				}
				c.Source = cmp.Or(c.Source, path.Join(dir, e.Name()))
				if !slices.Contains(c.Inputs, glob) {
					c.Inputs = append(c.Inputs, glob)
				}
			}
		}
	}
	slices.Sort(left)
	for _, exclusion := range slices.Compact(left) {
		if top, _, _ := strings.Cut(exclusion[1:], "/"); slices.Contains(c.Inputs, top+"/**/*.md#*") {
			c.Inputs = append(c.Inputs, exclusion)
		}
	}
	if len(c.Inputs) > 0 {
		p.add(c)
	}
}
