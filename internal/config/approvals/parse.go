package approvals

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/region"
)

// Error says where the file is wrong, how, and what to do about it.
type Error struct {
	// Line counts from 1. It is 0 when the file as a whole is at fault.
	Line          int
	Message, Hint string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s; %s", e.Line, e.Message, e.Hint) }

const restoreHint = "restore the file from version control, or delete it and approve again"

// Parse reads the content of the file. With an error, which is an *Error for the
// first fault, it still returns the decisions that it could read.
func Parse(data []byte) (*File, error) {
	p := parser{File: &File{comments: map[depgraph.Subject]string{}}}
	text, err := region.Decode(data)
	if err != nil {
		return p.File, &Error{Message: err.Error(), Hint: restoreHint}
	}
	var first, conflict *Error
	for line := range strings.Lines(strings.ReplaceAll(string(text), "\r", "\n")) {
		p.number++
		if isConflictMarker(line) {
			conflict = cmp.Or(conflict, &Error{p.number, "a merge left a conflict here",
				"delete the marker lines and keep the lines of both sides; the gate names anything that then needs approving again"})
		} else {
			first = cmp.Or(first, p.line(strings.TrimSpace(line)))
		}
	}
	p.trailing = p.pending.String()
	if mistake := cmp.Or(conflict, first); mistake != nil {
		return p.File, mistake
	}
	return p.File, nil
}

func isConflictMarker(line string) bool {
	return len(line) >= 7 && strings.IndexAny(line, "<=>|") == 0 && line[:7] == strings.Repeat(line[:1], 7)
}

type parser struct {
	*File
	number    int
	versioned bool
	// last is the kind of the decision that a line of detail belongs to.
	last depgraph.SubjectKind
	// pending holds the comments since that decision.
	pending strings.Builder
}

func (p *parser) line(line string) *Error {
	switch {
	case line == "" || line == heading:
		return nil
	case line[0] == '#':
		p.pending.WriteString(line + "\n")
		return nil
	}
	e, err := parseEntry(line)
	if err == nil && e.kind == "version" && len(e.fields) == 0 {
		return p.version(e.name)
	}
	if err == nil {
		err = p.add(e)
	}
	switch {
	case !p.versioned:
		return &Error{p.number, "the file does not begin with its version", fmt.Sprintf("add the line: version %d", formatVersion)}
	case err != nil:
		return &Error{p.number, err.Error(), "correct the line, or delete it and approve or waive again"}
	}
	return nil
}

func (p *parser) version(text string) *Error {
	switch version, err := strconv.Atoi(text); {
	case err != nil || version < 1:
		return &Error{p.number, fmt.Sprintf("%q is not a version", text), restoreHint}
	case version > formatVersion:
		return &Error{p.number, fmt.Sprintf("version %d is newer than this revalidate, which reads version %d", version, formatVersion), "upgrade revalidate"}
	}
	p.versioned = true
	p.takeComments(depgraph.Subject{})
	return nil
}

func (p *parser) takeComments(s depgraph.Subject) {
	p.comments[s] += p.pending.String()
	p.pending.Reset()
}

func (p *parser) add(e entry) error {
	subject := depgraph.Subject{Kind: depgraph.SubjectKind(e.kind), Name: e.name}
	switch subject.Kind {
	case "saw":
		if p.last != depgraph.OfReview {
			return errors.New("a line that begins with saw belongs below a review")
		}
		p.Approvals[len(p.Approvals)-1].Parts[e.name] = e.fields["state"]
		return e.expect("state")
	case "excuses":
		if p.last != waiverKind {
			return errors.New("a line that begins with excuses belongs below a waiver")
		}
		w := &p.Waivers[len(p.Waivers)-1]
		w.Excuses = append(w.Excuses, e.name)
		return e.expect()
	case waiverKind:
		if err := e.expect("by", "at", "until", "reason"); err != nil {
			return err
		}
		p.Waivers = append(p.Waivers, depgraph.Waiver{Name: e.name, Reason: e.fields["reason"], Until: e.fields["until"], By: e.fields["by"], At: e.at()})
	case depgraph.OfCheck, depgraph.OfCommitment, depgraph.OfFile, depgraph.OfIgnored, depgraph.OfReview, depgraph.OfScript, depgraph.OfSetting, depgraph.OfTest:
		if err := e.expect("by", "at", "state"); err != nil {
			return err
		}
		p.Approvals = append(p.Approvals, depgraph.Approval{Subject: subject, State: e.fields["state"], By: e.fields["by"], At: e.at(), Parts: map[string]string{}})
	default:
		return fmt.Errorf("%.40q is no kind of decision; a line begins with check, commitment, file, ignored, review, script, setting, test or waiver", e.kind)
	}
	p.last = subject.Kind
	p.takeComments(subject)
	return nil
}

// entry is a line of the form: KIND NAME KEY=VALUE...
type entry struct {
	kind, name string
	fields     map[string]string
}

const blanks = " \t"

func parseEntry(line string) (e entry, err error) {
	if e.kind, line, err = cutWord(line); err != nil {
		return e, err
	}
	if e.name, line, err = cutWord(line); err != nil {
		return e, err
	}
	if e.name == "" {
		return e, fmt.Errorf("a name is missing after %.40q", e.kind)
	}
	for e.fields = map[string]string{}; line != ""; {
		key, rest, found := strings.Cut(line, "=")
		if !found || strings.ContainsAny(key, blanks) {
			return e, fmt.Errorf("expected KEY=VALUE at %.40q; text with spaces goes in double quotes", line)
		}
		if _, twice := e.fields[key]; twice {
			return e, fmt.Errorf("%.40q is given twice", key)
		}
		if e.fields[key], line, err = cutWord(rest); err != nil {
			return e, err
		}
	}
	return e, nil
}

// cutWord undoes quoteIfNeeded at the start of text, and returns what follows the blanks after it.
func cutWord(text string) (value, rest string, err error) {
	end := strings.IndexAny(text+" ", blanks)
	if value = text[:end]; strings.HasPrefix(text, `"`) {
		quoted, err := strconv.QuotedPrefix(text)
		if end = len(quoted); err != nil || end < len(text) && !strings.Contains(blanks, text[end:end+1]) {
			return "", "", fmt.Errorf(`the quoted text at %.40q does not end well; inside it, write \" and \\`, text)
		}
		value, _ = strconv.Unquote(quoted) // it has just been found valid
	}
	return value, strings.TrimLeft(text[end:], blanks), nil
}

// expect makes sure that the entry has just these fields, each with a value of its form.
func (e entry) expect(keys ...string) error {
	for _, key := range keys {
		value, want := e.fields[key], ""
		switch key {
		case "at":
			if year := e.at().UTC().Year(); year < 1970 || year > 9999 {
				want = "a time such as 2027-01-31T09:30:00Z"
			}
		case "until":
			if _, err := time.Parse(time.DateOnly, value); err != nil {
				want = "a date such as 2027-01-31"
			}
		case "state":
			digits, ok := strings.CutPrefix(value, "sha256:")
			if value != depgraph.Gone && (!ok || len(digits) != 64 || strings.Trim(digits, "0123456789abcdef") != "") {
				want = "sha256: and 64 hex digits, or " + depgraph.Gone
			}
		}
		switch {
		case strings.TrimSpace(value) == "":
			return fmt.Errorf("%s %.80q lacks %s=", e.kind, e.name, key)
		case want != "":
			return fmt.Errorf("%s=%.80q is not %s", key, value, want)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(e.fields)) {
		if !slices.Contains(keys, key) {
			return fmt.Errorf("%s %.80q has the unknown field %.40q", e.kind, e.name, key)
		}
	}
	return nil
}

// at returns the entry's time, which is zero if it has none.
func (e entry) at() time.Time {
	at, _ := time.Parse(time.RFC3339, e.fields["at"])
	return at.UTC().Truncate(time.Second)
}
