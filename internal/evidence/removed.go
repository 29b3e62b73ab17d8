package evidence

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/testcode"
)

// missingName matches the errors by which a compiler, an interpreter or a parser of flags says that a name does not exist.
var missingName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:undefined:|no field or method|unknown field|attribute|cannot import name|no module named|name|keyword argument|` +
		`cannot find (?:module|package)|resolve import|load url|export named|exported member|no such (?:option|command):?|unknown (?:flag|option|command):?|provides package|package)` +
		` ['"]?([-\w./@$]+)|([\w$]+)\)? is not a (?:function|constructor)|` +
		"(?:cannot find [\\w ,]+|named|unresolved imports?|no field|undeclared \\w+|could not find) `([\\w:]+)`")
})

// removals is what a change has taken out of the code.
type removals struct {
	// vanished has the words that some file has lost, and the names of the files and definitions that are gone. None has been defined anew elsewhere.
	vanished map[string]bool
	// gone and added are the definitions that only one version has.
	gone, added []*testcode.Decl
	// deprecations is how many fewer times the code says that something is deprecated.
	deprecations int
}

// findRemovals compares the two versions of some source files.
func (r *review) findRemovals(files []string) *removals {
	found := &removals{vanished: map[string]bool{}}
	for _, file := range files {
		before, now := r.versionsOf(file).original().Code(), r.versionsOf(file).now().Code()
		found.deprecations += testcode.Deprecations(before.Decls...) - testcode.Deprecations(now.Decls...)
		words := now.Words()
		for word := range before.Words() {
			found.vanished[word] = found.vanished[word] || !words[word]
		}
		found.gone, found.added = append(found.gone, before.NotIn(now)...), append(found.added, now.NotIn(before)...)
		if r.before.Undone[file].Kind == depgraph.Removed {
			found.vanished[stemOf(file)] = true
			if exists, _ := r.now.View.Exists(path.Dir(file)); !exists || stemOf(file) == "__init__" || stemOf(file) == "index" {
				found.vanished[path.Base(path.Dir(file))] = true
			}
		}
	}
	for _, d := range found.gone {
		found.vanished[d.Name] = true
	}
	for _, d := range found.added {
		if d.Group == nil {
			delete(found.vanished, d.Name)
		}
	}
	return found
}

func stemOf(file string) string {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	return stem
}

// has reports whether a name, or a part of a module's path, has vanished.
func (r *removals) has(name string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-./@:", r) }), func(word string) bool { return r.vanished[word] })
}

// explains reports whether a failure is for lack of a name that has vanished.
func (r *removals) explains(failure string) bool {
	return slices.ContainsFunc(missingName().FindAllStringSubmatch(failure, -1), func(m []string) bool { return r.has(m[1] + m[2] + m[3]) })
}

// codeRemoved reports whether a test was written for code that is gone. Either its old version fails for lack of a name that the change
// removed; or it mentions a definition, or gives an option, that no code has any more; or it is about something deprecated, and the
// change takes out a deprecation.
func (c *suiteChange) codeRemoved(t *oldTest) bool {
	removed := c.removals()
	if !slices.ContainsFunc(t.old.with(depgraph.Fail), func(v variant) bool { return !removed.explains(t.old[v].failure) }) {
		return true
	} else if t.was == nil {
		return false
	}
	names := slices.Clone(t.was.Keys())
	for _, d := range removed.gone {
		if t.was.Mentions(d.Name) {
			names = append(names, d.Name)
		}
	}
	return removed.deprecations > 0 && testcode.Deprecations(t.was.Decl) > 0 ||
		slices.ContainsFunc(names, func(name string) bool { return len(name) > 2 && removed.vanished[name] && !c.codeHas(name) })
}

// codeHas reports whether any source outside the tests has a word, other than in a comment.
func (c *suiteChange) codeHas(word string) bool {
	return slices.ContainsFunc(c.now.Match(c.suite.Sources), func(file string) bool {
		v := c.versionsOf(file)
		return bytes.Contains(v.is(), []byte(word)) && !c.suite.NamedForTests(file) && v.now().Code().Words()[word]
	})
}

// minRenamed is how alike two functions have to be for one to count as the other under a new name.
const minRenamed = 0.8

// followRenames gives the old test code the new names of the definitions and modules that were renamed. Otherwise
// all their old tests would fail, and any that was deleted would seem to have gone with its code.
func (c *suiteChange) followRenames(tests []string) {
	names, alike := map[string]string{}, testcode.Similarity()
	for _, file := range tests {
		for _, swap := range testcode.Swaps(c.versionsOf(file).before(), c.versionsOf(file).now()) {
			isDefined := slices.ContainsFunc(c.removals().added, func(d *testcode.Decl) bool { return d.Name == swap[1] })
			if c.removals().has(swap[0]) && (isDefined || c.versionsOf(file).now().Imports(swap[1])) {
				names[swap[0]] = swap[1]
			}
		}
	}
	for _, was := range c.removals().gone {
		for _, is := range c.removals().added {
			if names[was.Name] == "" && was.IsFunction() && is.IsFunction() && c.removals().has(was.Name) && is.Name != was.Name && alike(was, is) >= minRenamed {
				names[was.Name] = is.Name
			}
		}
	}
	for _, file := range tests {
		if v := c.versionsOf(file); len(names) > 0 && v.before().Parsed {
			text := v.before().Renamed(names)
			v.before, c.restored[file] = sync.OnceValue(func() *testcode.File { return testcode.Parse(file, text) }), text
		}
	}
}
