// Package approval finds the changes that need a person's approval, and records approvals and waivers.
//
// It reads files, now and at commits, and runs git. It writes only revalidate.approvals.
package approval

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
	"revalidate/internal/inputs"
	"revalidate/internal/parallel"
	"revalidate/internal/region"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
)

// Load reads the approvals and waivers of a workspace.
func Load(ws *workspace.Workspace) (*approvals.File, error) {
	f, err := approvals.Load(ws.Root())
	if wrong, ok := errors.AsType[*approvals.Error](err); ok {
		return nil, &workspace.FileError{File: approvals.FileName, Line: wrong.Line, Message: wrong.Message + "\n" + wrong.Hint}
	}
	return f, err
}

// Terms returns those of a workspace as it is now.
func Terms(ws *workspace.Workspace, c *config.Config) (*depgraph.Terms, error) {
	return termsProtecting(ws, c, c.Protect)
}

func termsProtecting(ws *workspace.Workspace, c *config.Config, protect []string) (*depgraph.Terms, error) {
	file, err := Load(ws)
	if err != nil {
		return nil, err
	}
	return termsIn(ws.View(), c, protect, file)
}

// TermsAt returns those of the workspace at a base.
func TermsAt(base *snapshot.Base) (*depgraph.Terms, error) {
	data, _, err := base.File(approvals.FileName)
	if err != nil {
		return nil, err
	}
	file, _ := approvals.Parse(data) // a line that could not be read there counts as new if it can be read now
	return termsIn(base.Commit.View, base.Config, base.Config.Protect, file)
}

func termsIn(view *workspace.View, c *config.Config, protect []string, file *approvals.File) (*depgraph.Terms, error) {
	files, err := protected(view, protect)
	if err != nil {
		return nil, err
	}
	terms := slices.Concat(files, c.Settings())
	for _, check := range c.Checks {
		terms = append(terms, check.Term())
	}
	for _, commitment := range c.Commitments {
		statement, _ := inputs.Statement(view, commitment) // a source that cannot be read says nothing, which is a rewording too
		terms = append(terms, commitment.Term(validUTF8(statement)))
	}
	return &depgraph.Terms{Version: depgraph.TermsVersion, Terms: terms, Approvals: file.Approvals, Waivers: file.Waivers, WholeText: wholeText(view)}, nil
}

// validUTF8 quotes a text that is not UTF-8. JSON would replace its bytes, and so make different texts equal.
func validUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strconv.Quote(text)
}

// protected returns a term for each file and region that the entries of `protect` match.
func protected(view *workspace.View, entries []string) ([]depgraph.Term, error) {
	var matches []depgraph.Input
	var exclusions []func(string) bool
	for _, entry := range entries {
		if glob, excluded := strings.CutPrefix(entry, "!"); excluded {
			exclusions = append(exclusions, workspace.Covers(glob))
			continue
		}
		found, err := protectedBy(view, view.Resolve(entry))
		if err != nil {
			return nil, fmt.Errorf("cannot read what protect names as %s: %w", entry, err)
		}
		matches = append(matches, found...)
	}
	// The file of approvals is never protected, since no line in it could approve its own arrival.
	matches = slices.DeleteFunc(matches, func(in depgraph.Input) bool {
		return in.Name == approvals.FileName || slices.ContainsFunc(exclusions, func(covers func(string) bool) bool { return covers(in.Name) })
	})
	slices.SortFunc(matches, func(a, b depgraph.Input) int { return cmp.Compare(a.Address(), b.Address()) })
	return fileTerms(view, slices.Compact(matches))
}

// protectedBy returns the matches of one entry. A file whose regions cannot be told is protected whole.
func protectedBy(view *workspace.View, in depgraph.Input) ([]depgraph.Input, error) {
	whole := depgraph.Input{Kind: depgraph.File, Name: in.Name}
	if in.Kind == depgraph.Glob {
		whole.Kind = depgraph.Glob
	}
	files, err := view.Expand(whole) // unlike Matches, this has links to folders
	if err != nil {
		return nil, err
	}
	var matches []depgraph.Input
	for _, file := range files.Parts {
		if file.Digest.Absent() {
			continue
		}
		found := []depgraph.Input{file.Input}
		if in.Selector != "" {
			if regions, err := view.Matches(depgraph.Input{Kind: depgraph.Glob, Name: depgraph.Escape(file.Input.Name), Selector: in.Selector}); err == nil {
				found = regions
			}
		}
		matches = append(matches, found...)
	}
	return matches, nil
}

func fileTerms(view *workspace.View, files []depgraph.Input) ([]depgraph.Term, error) {
	terms, errs := make([]depgraph.Term, len(files)), make([]error, len(files))
	parallel.Each(len(files), 16, func(i int) { terms[i], errs[i] = fileTerm(view, files[i]) })
	return terms, cmp.Or(errs...)
}

// fileTerm describes a file or region by its digest, which has all that can
// change about it, and by a SHA-256 of its content, which cannot be made to collide.
func fileTerm(view *workspace.View, in depgraph.Input) (depgraph.Term, error) {
	t := depgraph.Term{Subject: depgraph.Subject{Kind: depgraph.OfFile, Name: validUTF8(in.Address())}, File: in.Name}
	digest, err := view.Digest(in)
	if err != nil {
		return t, err
	}
	h := sha256.New()
	if in.Selector == "" {
		err = view.Stream(in.Name, h)
	} else {
		t.Line, err = view.StreamRegion(in, h)
	}
	t.Keys = contentKeys(digest, h)
	return t, err
}

func contentKeys(digest depgraph.Digest, content hash.Hash) map[string][]string {
	return map[string][]string{"digest": {digest.String()}, "content": {fmt.Sprintf("%x", content.Sum(nil))}}
}

// wholeText returns the [depgraph.WholeText] of a view. It is not safe for concurrent use.
func wholeText(view *workspace.View) depgraph.WholeText {
	states := map[string]string{}
	return func(address string) string {
		file, selector, _ := strings.Cut(address, "#")
		if selector == "" || strings.HasPrefix(selector, "@") || region.IsLines(selector) {
			return ""
		}
		if _, known := states[file]; !known {
			states[file] = wholeTextState(view, file)
		}
		return states[file]
	}
}

func wholeTextState(view *workspace.View, file string) string {
	if doc, err := view.Document(file); err == nil {
		if whole, hasSymbols := doc.WholeText(); hasSymbols {
			h := sha256.New()
			doc.Identify(h, whole)
			return depgraph.Term{Keys: contentKeys(whole.Digest, h)}.State()
		}
	}
	return ""
}

// Review returns what a person has to read for a commitment with review = true.
func Review(view *workspace.View, c *config.Commitment) (depgraph.Review, error) {
	statement, err := inputs.Statement(view, c)
	about, errs := inputs.About(view, c)
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil {
		return depgraph.Review{}, err
	}
	regions, err := fileTerms(view, slices.DeleteFunc(about, func(in depgraph.Input) bool { return in.Name == approvals.FileName }))
	parts := map[string]string{depgraph.StatementPart: depgraph.Term{Keys: map[string][]string{"statement": {statement}}}.State()}
	for _, r := range regions {
		parts[r.Name] = r.State()
	}
	return depgraph.Review{Subject: depgraph.Subject{Kind: depgraph.OfReview, Name: c.Name}, Parts: parts, WholeText: wholeText(view)}, err
}
