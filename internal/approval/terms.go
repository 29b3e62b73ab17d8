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
	return termsIn(source{view: ws.View()}, c, protect, file)
}

// TermsAt returns those of the workspace at a base.
func TermsAt(base *snapshot.Base) (*depgraph.Terms, error) {
	data, _, err := base.File(approvals.FileName)
	if err != nil {
		return nil, err
	}
	file, _ := approvals.Parse(data) // a line that could not be read there counts as new if it can be read now
	return termsIn(source{base.Commit.View, base.Commit, base.Commit.Disk().View()}, base.Config, base.Config.Protect, file)
}

func termsIn(s source, c *config.Config, protect []string, file *approvals.File) (*depgraph.Terms, error) {
	files, err := s.protected(protect)
	if err != nil {
		return nil, err
	}
	terms := slices.Concat(files, c.Settings())
	for _, check := range c.Checks {
		terms = append(terms, check.Term())
	}
	for _, commitment := range c.Written() {
		view := s.view
		if commitment.Source != "" {
			view = s.viewOf(view.Resolve(commitment.Source).Name)
		}
		statement, _ := inputs.Statement(view, commitment) // a source that cannot be read says nothing, which is a rewording too
		terms = append(terms, commitment.Term(validUTF8(statement)))
	}
	return &depgraph.Terms{Version: depgraph.TermsVersion, Terms: terms, Approvals: file.Approvals, Waivers: file.Waivers, WholeText: wholeText(s.view)}, nil
}

// validUTF8 quotes a text that is not UTF-8. JSON would replace its bytes, and so make different texts equal.
func validUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strconv.Quote(text)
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
	regions, err := fileTerms(matchesIn(view, slices.DeleteFunc(about, func(in depgraph.Input) bool { return in.Name == approvals.FileName })))
	parts := map[string]string{depgraph.StatementPart: depgraph.Term{Keys: map[string][]string{"statement": {statement}}}.State()}
	for _, r := range regions {
		parts[r.Name] = r.State()
	}
	return depgraph.Review{Subject: depgraph.Subject{Kind: depgraph.OfReview, Name: c.Name}, Parts: parts, WholeText: wholeText(view)}, err
}
