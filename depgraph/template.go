package depgraph

import "strings"

// A template is an entry of the config that holds {file}, {dir} or {address}, and so differs from unit to unit.

// IsTemplate reports whether an entry holds a placeholder.
func IsTemplate(entry string) bool {
	return strings.Contains(entry, "{file}") || strings.Contains(entry, "{dir}") || strings.Contains(entry, "{address}")
}

// Fill replaces the placeholders in an entry by the unit's names.
func (u Unit) Fill(entry string) string {
	return u.fill(entry, func(name string) string { return name })
}

// FillGlob is Fill for an entry that is read as a glob, in which the names must match only themselves.
func (u Unit) FillGlob(entry string) string { return u.fill(entry, Escape) }

func (u Unit) fill(entry string, quote func(string) string) string {
	if !IsTemplate(entry) {
		return entry
	}
	address := Input{Name: quote(u.Subject.Name), Selector: u.Subject.Selector}.Address()
	return strings.NewReplacer("{file}", quote(u.Subject.Name), "{dir}", quote(u.Folder()), "{address}", address).Replace(entry)
}

// ForAnyUnit returns a glob that matches whatever an entry can be filled to.
func ForAnyUnit(entry string) string {
	if !IsTemplate(entry) {
		return entry
	}
	segments := strings.Split(entry, "/")
	for i, s := range segments {
		if s == "{dir}" {
			segments[i] = "**"
		} else if IsTemplate(s) {
			segments[i] = "**/" + strings.NewReplacer("{file}", "*", "{dir}", "*", "{address}", "*").Replace(s)
		}
	}
	return strings.Join(segments, "/")
}

// Escape returns a pattern that matches exactly the path s.
func Escape(s string) string {
	const special = `*?[]{}\#!`
	if !strings.ContainsAny(s, special) {
		return s
	}
	var b strings.Builder
	for i := range len(s) {
		if strings.IndexByte(special, s[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(s[i])
	}
	return b.String()
}
