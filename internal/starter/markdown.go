package starter

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"revalidate/checkers/links"
	"revalidate/internal/region/outline"
)

// markdownLinks adds a check of the links in the project's own Markdown. It names the top folders
// one by one, and leaves out those below them that are not the project's own.
func markdownLinks(p *project) {
	c := Check{Name: "links", Use: "links"}
	var left []string
	for _, dir := range p.folders {
		entries, _ := os.ReadDir(p.path(dir)) // a folder that cannot be read has no Markdown
		top, _, _ := strings.Cut(dir, "/")
		if strings.ContainsAny(top, `*?[]{}\#!`) || strings.ContainsFunc(top, unprintable) || outline.InList("test tests", top) {
			continue
		}
		for _, e := range entries {
			switch glob := path.Join(top, "**/*.md#*"); {
			case e.IsDir() && dir != "" && holdsSamples(e.Name()) && !strings.ContainsAny(e.Name(), `*?[]{}\#`):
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
		if top, _, _ := strings.Cut(exclusion[1:], "/"); slices.Contains(c.Inputs, top+"/**/*.md#*") && len(p.Match(exclusion[1:]+"/*.md")) > 0 {
			c.Inputs = append(c.Inputs, exclusion)
		}
	}
	if p.allowOldFindings(&c); c.Source != "" && slices.ContainsFunc(c.Inputs, func(glob string) bool { return glob[0] != '!' }) {
		p.add(c)
	}
}

// allowOldFindings lists the links that are broken now, since the project never had this check. A top folder
// with many is left out, as its pages are likely written for a site generator.
func (p *project) allowOldFindings(c *Check) {
	const many = 10
	exclusions := slices.DeleteFunc(slices.Clone(c.Inputs), func(glob string) bool { return glob[0] != '!' })
	c.Inputs = slices.DeleteFunc(c.Inputs, func(glob string) bool {
		if glob[0] == '!' {
			return false
		}
		var broken []string
		files := p.Match(append([]string{strings.TrimSuffix(glob, "#*")}, exclusions...)...)
		for _, file := range files {
			found, err := links.Broken(p.workspace, file)
			if broken = append(broken, found...); err != nil {
				p.note("the links of %s are not checked: %v", glob, err)
				return true
			}
		}
		if len(broken) > many {
			p.note("the links of %s are not checked, since %d are broken or need a site generator", strings.TrimSuffix(glob, "#*"), len(broken))
			return true
		}
		c.KnownBroken = append(c.KnownBroken, broken...)
		return len(files) == 0 // all are excluded or ignored, and a glob that matches nothing is an error
	})
}

// holdsSamples reports whether the Markdown in a folder of that name may be test data.
func holdsSamples(name string) bool {
	return foreign(name) || outline.InList("test tests snapshots", name) || strings.Contains(name, "fixture")
}
