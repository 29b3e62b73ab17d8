package testcode

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// call is a call in a declaration.
type call struct {
	// name is the function's, with dots between its parts.
	name string
	// asserts says that it looks like an assertion about something other than constants.
	asserts bool
}

var (
	assertionName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|[._])(assert|expect|require|should|verify|check|must|raises|warns|deprecated_call|fail|snapshot)`)
	})
	// idleName matches the calls that cannot stand in for an assertion.
	idleName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|\.)(print\w*|sprint\w*|log\w*|console|warn|debug|suppress|skip\w*|xfail|helper|parallel|recover|bool|boolean|str|string|repr|len|void)(\.|$)`)
	})
)

// helpersNamed returns the functions that a call may be to: in the first of some files or, if that has none, in the others.
func helpersNamed(files []*File, c call) (helpers []*Decl) {
	receiver, name := "", c.name
	if dot := strings.LastIndexByte(c.name, '.'); dot >= 0 {
		receiver, name = c.name[:dot], c.name[dot+1:]
	}
	for i, f := range files {
		for _, d := range f.Decls {
			isOwn := receiver == "self" || receiver == "cls" || receiver != "" && f.language == goLanguage
			if d.Name == name && d.isFunction && (d.isMethod && isOwn || !d.isMethod && (receiver == "" || i > 0 && files[0].imports(receiver))) {
				helpers = append(helpers, d)
			}
		}
		if helpers != nil {
			break
		}
	}
	return helpers
}

func (f *File) imports(name string) bool {
	return f.language != goLanguage && slices.ContainsFunc(f.Decls, func(d *Decl) bool { return d.Kind == Import && d.Name == name })
}

// moduleOf returns the module from which the file imports what a call begins with, or "".
func (f *File) moduleOf(call string) string {
	first, _, _ := strings.Cut(call, ".")
	if i := slices.IndexFunc(f.Decls, func(d *Decl) bool { return d.Kind == Import && d.Name == first }); i >= 0 && len(f.Decls[i].tokens) > 0 {
		return f.Decls[i].tokens[0]
	}
	return ""
}

// reach returns whether a declaration asserts something, itself or through the helpers in some files, and the calls that leave those.
func reach(files []*File, d *Decl, seen map[*Decl]bool) (asserts bool, outside []string) {
	if seen[d] {
		return false, nil
	}
	seen[d], asserts = true, d.asserts
	for _, c := range d.calls {
		helpers := helpersNamed(files, c)
		if len(helpers) == 0 {
			asserts, outside = asserts || c.asserts, append(outside, c.name)
		}
		for _, helper := range helpers {
			more, calls := reach(files, helper, seen)
			asserts, outside = asserts || more, append(outside, calls...)
		}
	}
	return asserts, outside
}

func doesNothing(name string) bool {
	return idleName().MatchString(name) || assertionName().MatchString(name)
}

// IsEmpty reports whether a test of the file neither asserts nor calls anything. A decorator other than a mark may do both for it.
func (f *File) IsEmpty(test *Decl) bool {
	asserts, calls := reach([]*File{f}, test, map[*Decl]bool{})
	return !asserts && len(slices.DeleteFunc(calls, doesNothing)) == 0 && (f.language != python || !strings.Contains(strings.ReplaceAll(test.Notes, "@pytest.mark.", ""), "@"))
}

// AssertsNothing reports whether a test has lost all the ways to fail that an earlier version of it had. Each version comes with
// its file and then any others that may have its helpers. A call that only the new version makes may assert something elsewhere,
// and so counts in the test's favour, unless it goes into a module that the earlier version called, which is the code under test.
// In Go it never counts, since a call that can fail a test is handed it.
func AssertsNothing(test *Decl, now []*File, was *Decl, before []*File) bool {
	asserts, calls := reach(now, test, map[*Decl]bool{})
	asserted, called := reach(before, was, map[*Decl]bool{})
	calls, called = slices.DeleteFunc(calls, doesNothing), slices.DeleteFunc(called, doesNothing)
	mayAssert := func(name string) bool {
		module := now[0].moduleOf(name)
		return now[0].language != goLanguage && !slices.ContainsFunc(called, func(old string) bool { return old == name || module != "" && before[0].moduleOf(old) == module })
	}
	if asserts || slices.ContainsFunc(calls, mayAssert) {
		return false
	}
	return asserted || len(calls) == 0 && len(called) > 0
}
