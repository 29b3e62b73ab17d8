package spec

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"
)

func filesOf(archive string) (files []File) {
	for _, f := range txtar.Parse([]byte(archive)).Files {
		files = append(files, File{f.Name, f.Data})
	}
	return files
}

// readFiles reads the files named tasks.md as task lists, and the others as specs.
func readFiles(files []File) *Set {
	isList := func(f File) bool { return strings.HasSuffix(f.Path, "tasks.md") }
	return Read(slices.DeleteFunc(slices.Clone(files), isList), slices.DeleteFunc(slices.Clone(files), func(f File) bool { return !isList(f) }))
}

func read(archive string) *Set { return readFiles(filesOf(archive)) }

func names(requirements []*Requirement) string {
	var all []string
	for _, r := range requirements {
		all = append(all, r.Name)
	}
	return strings.Join(all, " ")
}

func describe(s *Set) string {
	var b strings.Builder
	for _, r := range s.Requirements {
		b.WriteString(r.String() + " " + r.Name + " (" + r.ID + "|" + r.Title + ") " + r.Text + "\n")
	}
	for _, p := range s.Problems {
		b.WriteString(p.Kind + " " + p.Message + "\n")
	}
	return b.String()
}

var formats = []struct{ name, files, want string }{
	{"spec-kit", `
-- specs/001-loans/spec.md --
---
owner: desk
tags:
- FR-050: front matter
---
# Feature Specification: Loans

### User Story 1 - Borrow a book (Priority: P1)

1. **Given** a card, **When** it is scanned, **Then** its loans are shown

<!--
- **FR-051**: in a comment
-->
## Requirements

- **FR-001**: A loan MUST last
  21 days <!-- ask the desk -->
  - unless the book is reserved
  - FR-002 sets the fee
- **FR-002:** The fee is 2 * days, in ` + "`fee_cents`" + `
- **FR-002a Fee cap**: No fee exceeds the price of a café visit
- **FR-003**: System MUST [what it does, such as "lend [a book]" quickly]
- ~~**FR-004**: withdrawn~~
- UTF-8 is the encoding, and
- SHA-256 the digest
- **SC-001**: Lending takes under a minute

~~~
- FR-052: in code
~~~
`, `specs/001-loans/spec.md:17 001-loans/FR-001 (FR-001|) A loan MUST last 21 days unless the book is reserved FR-002 sets the fee
specs/001-loans/spec.md:21 001-loans/FR-002 (FR-002|) The fee is 2 * days, in fee_cents
specs/001-loans/spec.md:22 001-loans/FR-002a (FR-002a|Fee cap) Fee cap: No fee exceeds the price of a café visit
specs/001-loans/spec.md:27 001-loans/SC-001 (SC-001|) Lending takes under a minute
`},
	{"an open question is a requirement, except in a template", `
-- specs/a/spec.md --
- FR-1: Loans end after [NEEDS CLARIFICATION: how long?]
-- specs/b/spec.md --
- FR-1: Users MUST be able to [do something]
- FR-2: Loans end after [NEEDS CLARIFICATION: how long?]
`, "specs/a/spec.md:1 a/FR-1 (FR-1|) Loans end after [NEEDS CLARIFICATION: how long?]\n"},
	{"plain Markdown", `
-- docs/lending.md --
- [REQ-1](#req-1-renewing)
- REQ-1: summary

## 2.1 REQ-1: Renewing
Twice at most.

## Others

| Id | Wording |
|----|---------|
|REQ-2|Reminders go by mail|

**NFR1**: Pages load
within a second.
**NFR2**: Backups are daily.

1. [REQ-DB-3] Rows are kept
2. REQ-7, REQ-8 were dropped
3. REQ-9

## Traceability
| REQ-2 | mail.go |
- REQ-4: other.go

## Tasks
- [x] T-1 write it
`, `docs/lending.md:13 lending/NFR1 (NFR1|) Pages load within a second.
docs/lending.md:15 lending/NFR2 (NFR2|) Backups are daily.
docs/lending.md:4 lending/REQ-1 (REQ-1|Renewing) Renewing Twice at most.
docs/lending.md:11 lending/REQ-2 (REQ-2|) Reminders go by mail
docs/lending.md:17 lending/REQ-DB-3 (REQ-DB-3|) Rows are kept
`},
	{"a group of requirements called Tasks", `
-- REQUIREMENTS.md --
## First requirements
### Tasks
- [ ] TASK-01: A task has a date
`, "REQUIREMENTS.md:3 requirements/TASK-01 (TASK-01|) A task has a date\n"},
	{"a plan repeats its spec", `
-- specs/a/spec.md --
- FR-1: Lend
-- specs/a/plan.md --
- FR-1: with a table of loans
`, "specs/a/spec.md:1 a/FR-1 (FR-1|) Lend\n"},
	{"duplicate", `
-- specs/a/spec.md --
- FR-001: Lend
- FR-1: Return
`, `specs/a/spec.md:1 a/FR-001 (FR-001|) Lend Return
duplicate-id specs/a/spec.md:2: a/FR-001 is already defined at specs/a/spec.md:1; give one of them another id
`},
	{"Kiro", `
-- .kiro/specs/holds/requirements.md --
## Introduction
1. Not a criterion
### Requirement 1: Placing
**User Story:** As a reader, I want:
1. to wait in line
#### Acceptance Criteria
1. WHEN a book is out THEN the desk SHALL offer a hold
   1. by mail
3. IF it is in THEN the desk SHALL lend it
#### Notes
1. Not a criterion
### 要件2：取消
1. 予約を取り消せる
1. 通知を送る
1. WHEN [something] THEN the system SHALL [react]
-- .kiro/specs/late/bugfix.md --
### Current Behavior (Defect)
1.1 WHEN late THEN the fee doubles
### Expected Behavior (Correct)
2.1 WHEN late THEN the fee
SHALL be single
2.2 WHEN early THEN no fee SHALL be due
`, `.kiro/specs/holds/requirements.md:7 holds/1.1 (1.1|) WHEN a book is out THEN the desk SHALL offer a hold by mail
.kiro/specs/holds/requirements.md:9 holds/1.3 (1.3|) IF it is in THEN the desk SHALL lend it
.kiro/specs/holds/requirements.md:13 holds/2.1 (2.1|) 予約を取り消せる
.kiro/specs/holds/requirements.md:14 holds/2.2 (2.2|) 通知を送る
.kiro/specs/late/bugfix.md:4 late/2.1 (2.1|) WHEN late THEN the fee SHALL be single
.kiro/specs/late/bugfix.md:6 late/2.2 (2.2|) WHEN early THEN no fee SHALL be due
`},
	{"OpenSpec", `
-- openspec/specs/cards/spec.md --
## Requirements
### Requirement: Card Issue
Cards SHALL be free.
#### Scenario: First visit
- **WHEN** asked
- AC-1: one is printed
### Requirement: Expiry
After a year.
### Requirement: Fax
Old.
### Requirement: Loss
Report it.
### Requirement: Photo
Optional.
### Requirement: <!-- name -->
-- openspec/changes/tidy/specs/cards/spec.md --
## ADDED Requirements
### Requirement: REQ-5 Card PIN
Four digits.
### Requirement: Photo
Optional.
## MODIFIED Requirements
### Requirement: Expiry
After two years.
## REMOVED Requirements
### Requirement: Fax
## RENAMED Requirements
- FROM: ` + "`### Requirement: Loss`\n- TO: `### Requirement: Lost cards`" + `
-- openspec/changes/archive/2025-01-01-old/specs/cards/spec.md --
## ADDED Requirements
### Requirement: Stamp
Gone.
`, `openspec/specs/cards/spec.md:2 cards/card-issue (|Card Issue) Card Issue Cards SHALL be free. Scenario: First visit WHEN asked AC-1: one is printed
openspec/changes/tidy/specs/cards/spec.md:7 cards/expiry (|Expiry) Expiry After two years.
openspec/changes/tidy/specs/cards/spec.md:13 cards/lost-cards (|Lost cards) Lost cards Report it.
openspec/specs/cards/spec.md:13 cards/photo (|Photo) Photo Optional.
openspec/changes/tidy/specs/cards/spec.md:2 cards/req-5-card-pin (REQ-5|Card PIN) Card PIN Four digits.
`},
	{"Gherkin", `
-- features/shelf.feature --
Feature: Shelf
  Background:
    Given a shelf
  @slow @REQ-12
  Scenario: Add a book
    When I add
      """
      Scenario: only text
      """
  Rule: Weight
    Background:
      Given a scale
    Scenario Outline: Weigh <n>: *all*?
      Then it shows <n>
      Examples:
        | n |
        | 1 |
-- web/features/étagère.feature --
# language: fr
Fonctionnalité: Étagère
  Scénario: Ranger un livre
    Soit un livre
-- features/bad.feature --
Feature: Bad
  Scenario: One
    Given a step
    no step
`, `features/shelf.feature:5 shelf/add-a-book (REQ-12|Add a book) Add a book Given a shelf When I add Scenario: only text
features/shelf.feature:13 shelf/weigh-n-all (|Weigh <n>: *all*?) Weigh <n>: *all*? Given a shelf Given a scale Then it shows <n> | n | | 1 |
web/features/étagère.feature:3 web/étagère/ranger-un-livre (|Ranger un livre) Ranger un livre Soit un livre
unreadable-spec features/bad.feature:4: cannot read the file: it is not valid Gherkin (unexpected "no step"); correct this line
`},
}

func TestRead(t *testing.T) {
	inUTF16 := func(s string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	ways := map[string]func(string) string{
		"clean":            func(s string) string { return s },
		"byte order mark":  func(s string) string { return "\ufeff" + s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":               func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"UTF-16":           inUTF16,
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"trailing spaces":  func(s string) string { return strings.ReplaceAll(s, "\n", "  \n") },
		"no-break spaces":  func(s string) string { return strings.ReplaceAll(s, " ", "\u00a0") },
		"separate accents": func(s string) string { return strings.ReplaceAll(s, "café", "cafe\u0301") },
	}
	for _, c := range formats {
		for way, save := range ways {
			t.Run(c.name+"/"+way, func(t *testing.T) {
				files := filesOf(c.files)
				for i, f := range files {
					files[i].Data = []byte(save(string(f.Data)))
				}
				slices.Reverse(files)
				if got := describe(readFiles(files)); got != c.want {
					t.Errorf("got\n%swant\n%s", got, c.want)
				}
			})
		}
	}
}

func TestLayoutLeavesTheWordingAlone(t *testing.T) {
	const want = "A loan lasts 21 days, as in max_days: no more"
	for _, source := range []string{
		"- FR-1: A loan lasts 21 days, as in max_days:\n  - no more",
		"* [x] **FR-1**: A *loan* lasts\n  __21 days__, as in `max_days`:\n\n  1. no\n     more",
		"1) [ ] **FR-1:** A loan lasts 21\u00a0days, as in max\\_days: <!-- why? -->\n   + [x] no more",
		"> - FR\u20111 - A loan lasts 21 days,\n> as in max_days: no more",
	} {
		s := read("-- a.md --\n" + source)
		if len(s.Requirements) != 1 || s.Requirements[0].Text != want {
			t.Errorf("%q gives %s", source, describe(s))
		}
	}
}

func TestArchivingAChangeKeepsNamesAndWording(t *testing.T) {
	const body = "### Requirement: Expiry\nAfter two years.\n"
	open := read("-- openspec/changes/x/specs/cards/spec.md --\n## ADDED Requirements\n" + body).Requirements
	done := read("-- openspec/specs/cards/spec.md --\n## Requirements\n" + body).Requirements
	if len(open) != 1 || names(open) != names(done) || open[0].Text != done[0].Text {
		t.Errorf("got %+v and then %+v", open, done)
	}
}

func TestUnreadableFiles(t *testing.T) {
	for data, want := range map[string]string{
		strings.Repeat("a", MaxSize+1): "larger than 1 MiB",
		"-\x00 \x00F\x00R\x00":         "zero byte",
		"\xff\xfe-\x00 ":               "cut short",
	} {
		for _, s := range []*Set{Read([]File{{"a.md", []byte(data)}}, nil), Read(nil, []File{{"a.md", []byte(data)}})} {
			if len(s.Problems) != 1 || s.Problems[0].Kind != UnreadableSpec || !strings.Contains(s.Problems[0].Message, want) {
				t.Errorf("want %q, got %s", want, describe(s))
			}
		}
	}
}

func TestLongGherkinLines(t *testing.T) {
	for length, want := range map[int]string{1<<16 - 1: "a.feature:2 a/b ", 1 << 16: "a.feature:3: cannot read the file: this line has 64 KiB or more"} {
		if got := describe(read("-- a.feature --\nFeature: a\nScenario: b\n" + strings.Repeat("#", length))); !strings.Contains(got, want) {
			t.Errorf("a line of %d bytes gives %s", length, got)
		}
	}
}

func TestOddFilesAreReadInTime(t *testing.T) {
	for _, unit := range []string{">", "- ", "1. ", "`a``", "<!--", "[", "FR-1: a\n", "# Requirement 1\n", "- [x] FR-1 a\n", "|\n"} {
		start := time.Now()
		Read([]File{{"a.md", []byte(strings.Repeat(unit, MaxSize/4/len(unit)))}}, nil)
		if took := time.Since(start); took > 10*time.Second {
			t.Errorf("a file of %q took %v", unit, took)
		}
	}
}

func TestPaths(t *testing.T) {
	for _, c := range []struct{ file, name, tasks string }{
		{"specs/001-login/spec.md", "001-login", "specs/001-login/tasks.md"},
		{"apps/web/.kiro/specs/docs/requirements.md", "apps/web/docs", "apps/web/.kiro/specs/docs/tasks.md"},
		{"openspec/changes/x/specs/a/b/spec.md", "a/b", "openspec/changes/x/tasks.md"},
		{"api/openspec/changes/archive/x/specs/a/spec.md", "api/a", "api/openspec/changes/archive/x/tasks.md"},
		{"src/test/resources/features/my cart: [new].feature", "my-cart-new", "src/test/resources/features/tasks.md"},
		{"SPEC.md", "spec", "tasks.md"},
	} {
		if name, tasks := specName(c.file), TaskFiles(c.file); name != c.name || !slices.Equal(tasks, []string{c.tasks}) {
			t.Errorf("%s gives %q and %q", c.file, name, tasks)
		}
	}
}

func FuzzRead(f *testing.F) {
	paths := []string{".kiro/specs/a/requirements.md", "openspec/changes/x/specs/a/spec.md", "features/a.feature"}
	for _, c := range formats {
		for _, file := range filesOf(c.files) {
			f.Add(file.Data, "test_fr_001 FR-001..002, Req 1.1-1.3 (a), a/1.2 Add a book")
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, notes string) {
		for _, file := range paths {
			files := []File{{file, data}, {"specs/b/spec.md", data}, {TaskFiles(file)[0], []byte("- [x] " + notes)}}
			s := readFiles(files)
			for i, r := range s.Requirements {
				if strings.ContainsAny(r.Name, ": *?[]{}\\\n") || strings.Contains(r.Text, "\n") || r.Line < 1 || i > 0 && s.Requirements[i-1].Name >= r.Name {
					t.Errorf("bad requirement %+v", r)
				}
			}
			cited, _ := s.Cited(notes, string(data), Place{notes, 1})
			for _, claim := range s.Claims(nil) {
				cited = append(cited, claim.Requirements...)
			}
			for _, r := range cited {
				if !slices.Contains(s.Requirements, r) {
					t.Errorf("%s is not in the set", r.Name)
				}
			}
			if again := readFiles(files); !reflect.DeepEqual(again.Requirements, s.Requirements) || s.Claims(again) != nil {
				t.Errorf("a second reading differs:\n%s\n%s", describe(s), describe(again))
			}
		}
	})
}
