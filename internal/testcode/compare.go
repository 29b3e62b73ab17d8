package testcode

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Changes is how a new version of a file differs for the tests that the old one had.
type Changes struct {
	// Tests are those that were changed or removed, as they were.
	Tests []*Decl
	// Others says that something else changed which any of the old tests may notice.
	Others bool
}

// None reports whether all the old tests are still what they were.
func (c Changes) None() bool { return len(c.Tests) == 0 && !c.Others }

// byKey returns the declarations under keys that are the same in two versions of a file. Those of one name stay in order.
func (f *File) byKey() map[string][]*Decl {
	decls := map[string][]*Decl{}
	for _, d := range f.Decls {
		decls[d.key()] = append(decls[d.key()], d)
	}
	return decls
}

func (d *Decl) key() string {
	key := strconv.Itoa(int(d.Kind)) + strings.Join(d.Path(), "\x00")
	if d.Kind == Statement {
		key += d.Sum()
	}
	return key
}

// NotIn returns the definitions of the file that another version of it lacks.
func (f *File) NotIn(other *File) []*Decl {
	known := other.byKey()
	return slices.DeleteFunc(slices.Clone(f.Decls), func(d *Decl) bool { return d.Kind == Import || d.Name == "" || known[d.key()] != nil })
}

// Compare returns how a file differs from an earlier version, which is nil for a new file.
// It makes no difference to add tests, rows, assertions, statements at the end of a test, or names that the earlier version did not mention.
func Compare(before, now *File) (c Changes) {
	if before == nil {
		return Changes{Others: slices.ContainsFunc(now.Decls, func(d *Decl) bool { return d.Kind == Startup })}
	}
	if !before.Parsed || !now.Parsed {
		return Changes{Others: true}
	}
	was, is := before.byKey(), now.byKey()
	oldWords, newWords := sync.OnceValue(before.Words), sync.OnceValue(now.Words)
	for _, d := range before.Decls {
		same := slices.EqualFunc(was[d.key()], is[d.key()], func(before, now *Decl) bool { return now.extends(before) })
		switch gone := is[d.key()] == nil; {
		case same, gone && d.Kind == Import && !newWords()[d.Name], gone && d.Kind == Group && !d.inherits:
		case d.Kind == Test:
			c.Tests = append(c.Tests, d)
		default:
			c.Others = true
		}
	}
	for _, d := range now.Decls {
		switch inOldGroup := d.Group == nil || was[d.Group.key()] != nil; {
		case was[d.key()] != nil:
		case d.Only:
			c.Others = true
		case !inOldGroup:
		case d.Kind == Test: // it may replace one that its class inherits
			c.Others = c.Others || d.Group != nil && d.Group.inherits
		case d.Kind == Group && now.language == javaScript:
		default:
			c.Others = c.Others || d.Kind >= Statement || oldWords()[d.Name] || d.Group != nil && d.Group.inherits
		}
	}
	return c
}

// extends reports whether a declaration is an earlier one, with nothing but harmless additions.
func (d *Decl) extends(earlier *Decl) bool {
	if slices.Equal(d.tokens, earlier.tokens) || len(d.offsets) != len(d.tokens) {
		return slices.Equal(d.tokens, earlier.tokens)
	}
	old := earlier.tokens
	for i := 0; i < len(d.tokens); {
		if slices.Equal(old, d.tokens[len(d.tokens)-d.tail:]) && slices.Contains(d.statements, d.offsets[i]) {
			return true
		}
		next := i + 1
		end, isAddition := d.additions[d.offsets[i]]
		for isAddition && next < len(d.tokens)-d.tail && d.offsets[next] < end {
			next++
		}
		if piece := d.tokens[i:next]; len(old) >= len(piece) && slices.Equal(old[:len(piece)], piece) {
			old = old[len(piece):]
		} else if !isAddition || slices.Contains(piece, "only") {
			return false
		}
		i = next
	}
	return len(old) == 0
}

var (
	termPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-?\d[\d.]*|\p{Lu}*[\p{Ll}\p{Lo}]+|\p{Lu}+`) })
	// boilerplate has the words that tests have in common whatever they are about.
	boilerplate = sync.OnceValue(func() []string {
		return strings.Fields("test it t testing def func function async await self assert expect require to be equal equals is not if for in range " +
			"got want expected actual result err error errorf fatal fatalf nil const let var return with pytest run should d s v q the a")
	})
)

func (d *Decl) terms() map[string]bool {
	terms := map[string]bool{}
	for _, term := range termPattern().FindAllString(strings.Join(d.tokens, " "), -1) {
		if term = strings.ToLower(term); !slices.Contains(boilerplate(), term) {
			terms[term] = true
		}
	}
	return terms
}

// MinSimilarity is how alike a new test has to be to one that is gone, to count as that test under another name.
const MinSimilarity = 0.55

// Similarity returns a function that tells how much two tests have in common, from 0 to 1, by their words and numbers.
func Similarity() func(a, b *Decl) float64 {
	known := map[*Decl]map[string]bool{}
	termsOf := func(d *Decl) map[string]bool {
		if known[d] == nil {
			known[d] = d.terms()
		}
		return known[d]
	}
	return func(a, b *Decl) float64 {
		x, y, shared := termsOf(a), termsOf(b), 0
		for term := range x {
			if y[term] {
				shared++
			}
		}
		return float64(2*shared) / float64(max(1, len(x)+len(y)))
	}
}
