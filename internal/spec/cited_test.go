package spec

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

const library = `
-- specs/001-loans/spec.md --
- FR-001: Lend
- FR-002: Return
- FR-003: Renew
- FR-003a: Renew twice
- FR-012: Remind
- REQ-7: Log
- API-02: Page
- REQ-API-05: Limit
-- specs/002-fees/spec.md --
- FR-001: Charge
- FR-020: Waive
-- .kiro/specs/holds/requirements.md --
### Requirement 1
1. Place
2. Cancel
### Requirement 3
1. Queue
2. Notify
3. Expire
-- .kiro/specs/holds-admin/requirements.md --
### Requirement 1
1. List
2. Clear
-- openspec/specs/cards/spec.md --
### Requirement: Card Issue
### Requirement: Expiry
### Requirement: Reader's OAuth sign-in
### Requirement: Error handling rules
-- openspec/specs/desk/spec.md --
### Requirement: Error handling rules
-- features/shelf.feature --
Feature: Shelf
  @BUG-4 @REQ-7
  Scenario: Add a book
  @BUG-4
  Scenario: Add a book twice
`

func TestCited(t *testing.T) {
	s := read(library)
	for _, c := range []struct{ name, notes, file, want string }{
		{name: "test_fr_002_returns", want: "001-loans/FR-002"},
		{name: "TestFR002_404Page", want: "001-loans/FR-002"},
		{name: "TestREQ7", want: "001-loans/REQ-7"},
		{name: "loans FR-2: returns", want: "001-loans/FR-002"},
		{name: "test_fr_003a", want: "001-loans/FR-003a"},
		{name: "test_fr_002_a_book", want: "001-loans/FR-002"},
		{name: "test_fr_002_and_012", want: "001-loans/FR-002 001-loans/FR-012"},
		{name: "test_api_02", want: "001-loans/API-02"},
		{name: "test_api_2_pages test_api_404", notes: "api-002"},
		{notes: "REQ-API-05", want: "001-loans/REQ-API-05"},
		{notes: "NFR-002, X-FR-002, UTF-8, SHA-256, version 1.2, 3.1"},
		{notes: `@pytest.mark.req("FR-012")`, want: "001-loans/FR-012"},
		{notes: "FR-002/003, FR-020", want: "001-loans/FR-002 001-loans/FR-003 002-fees/FR-020"},
		{notes: "FR-002, 100 times", want: "001-loans/FR-002"},
		{notes: "FR-002 - 20 books", want: "001-loans/FR-002"},
		{notes: "FR-002 - FR-012", want: "001-loans/FR-002 001-loans/FR-003 001-loans/FR-003a 001-loans/FR-012"},
		{notes: "FR-002–003", want: "001-loans/FR-002 001-loans/FR-003"},
		{notes: "FR-002 through FR-003", want: "001-loans/FR-002 001-loans/FR-003"},
		{notes: "FR-002..FR-004", want: "001-loans/FR-002 001-loans/FR-003 001-loans/FR-003a unknown-id"},
		{notes: "FR-013 and FR-013", want: "unknown-id"},
		{notes: "FR-002b", want: "unknown-id"},
		{name: "test_api_09", want: "unknown-id"},

		{notes: "FR-001", want: "ambiguous-id"},
		{notes: "002-fees/FR-001", file: "001-loans/a_test.go", want: "002-fees/FR-001"},
		{notes: "001-loans/FR-001, FR-002; 002-fees/FR-001", want: "001-loans/FR-001 001-loans/FR-002 002-fees/FR-001"},
		{notes: "002-fees/FR-002", want: "unknown-id"},
		{name: "test_002_fees_fr_001", want: "002-fees/FR-001"},
		{notes: "FR-001\nsee specs/002-fees/spec.md", want: "002-fees/FR-001"},
		{notes: "FR-001", file: "tests/002_fees/test_a.py", want: "002-fees/FR-001"},

		{notes: "**Feature: holds, Property 2: order**\n**Validates: Requirements 1.2, 3.1**", want: "holds/1.2 holds/3.1"},
		{notes: "Feature: holds-admin\nclears the holds\nValidates: Requirements 1.2", want: "holds-admin/1.2"},
		{notes: "Feature: holds-admin\nValidates: Requirements 3.1", want: "unknown-id"},
		{notes: "Requirements: 3.1 (in order),\n * 3.3", want: "holds/3.1 holds/3.3"},
		{notes: "Req 3.1-3.3", want: "holds/3.1 holds/3.2 holds/3.3"},
		{notes: "Req 3.1-4", want: "holds/3.1"},
		{notes: "Req 3.1, 5 readers", want: "holds/3.1"},
		{name: "test_req_3_2_notifies", want: "holds/3.2"},
		{notes: "holds/1.2", want: "holds/1.2"},
		{notes: "Req 1.1, 1.2", want: "ambiguous-id"},
		{notes: "Requirement 3"},
		{notes: "Requirement 9.9", want: "unknown-id"},

		{name: "test_readers_oauth_signin_works", want: "cards/reader-s-oauth-sign-in"},
		{name: "TestAddABook", want: "shelf/add-a-book"},
		{name: "can add a book twice", want: "shelf/add-a-book-twice"},
		{name: "add a bookmark"},
		{name: "TestCards test_card_issue", want: "cards/card-issue"},
		{name: "TestCardIssue test_is_free", want: "cards/card-issue"},
		{name: "Card issue", want: "cards/card-issue"},
		{name: "cards expiry", want: "cards/expiry"},
		{notes: "# Requirement: Expiry\nmore", want: "cards/expiry"},
		{notes: "see cards/expiry for more", want: "cards/expiry"},
		{notes: `"""Expiry."""`, want: "cards/expiry"},
		{name: "test_card_issue_fee test_hold_expiry", notes: "We test expiry\nand then the\nexpiry.\n@mark.parametrize(\"expiry\")"},
		{name: "test_error_handling_rules", want: "ambiguous-id"},
		{name: "test_error_handling_rules", file: "desk/test_a.py", want: "desk/error-handling-rules"},
		{notes: "BUG-4", want: "shelf/add-a-book shelf/add-a-book-twice"},
	} {
		cited, problems := s.Cited(cmp.Or(c.name, "test_it"), c.notes, Place{cmp.Or(c.file, "a_test.go"), 3})
		got := names(cited)
		for _, p := range problems {
			got += " " + p.Kind
		}
		if got = strings.TrimSpace(got); got != c.want {
			t.Errorf("%q with %q in %q: got %q, want %q", c.name, c.notes, c.file, got, c.want)
		}
	}
}

func TestEveryNameCitesItsRequirement(t *testing.T) {
	s := read(library + "-- web/specs/001-loans/spec.md --\n- FR-001: Show\n")
	for _, r := range s.Requirements {
		if cited, problems := s.Cited("test_it", "Covers spec/"+r.Name+".", Place{"a_test.go", 1}); names(cited) != r.Name || problems != nil {
			t.Errorf("%s gives %q and %v", r.Name, names(cited), problems)
		}
	}
}

func TestATestCitesTheSpecOfItsOwnProject(t *testing.T) {
	s := read("-- api/specs/001-a/spec.md --\n- FR-1: x\n-- web/specs/001-a/spec.md --\n- FR-1: y\n")
	if cited, _ := s.Cited("001-a/FR-1", "", Place{"web/a_test.go", 1}); names(cited) != "web/001-a/FR-1" {
		t.Errorf("got %q", names(cited))
	}
}

func TestCitationMessages(t *testing.T) {
	for notes, want := range map[string]string{
		"FR-013":          "a_test.go:3: the test cites FR-013, which no spec has; the nearest is 001-loans/FR-012 at specs/001-loans/spec.md:5: correct the id, or add the requirement",
		"002-fees/FR-002": "a_test.go:3: the test cites FR-002, which 002-fees does not have; the nearest is 002-fees/FR-001 at specs/002-fees/spec.md:1: correct the id, or add the requirement",
		"FR-001": "a_test.go:3: the test cites FR-001, which several specs have (specs/001-loans/spec.md:1, specs/002-fees/spec.md:1); " +
			"add the folder of the one that you mean, as in 001-loans/FR-001",
	} {
		if _, problems := read(library).Cited("t", notes, Place{"a_test.go", 3}); len(problems) != 1 || problems[0].Message != want {
			t.Errorf("%s gives %v", notes, problems)
		}
	}
}

// generated returns specs with that many requirements in all, half with ids and half with titles.
func generated(requirements int) (files []File) {
	for n := range requirements / 30 {
		var ids, titles strings.Builder
		for i := range 15 {
			fmt.Fprintf(&ids, "- **FR-%03d**: The desk MUST record each loan of kind %d with its reader, its date\n  and the branch that lent it.\n", i+1, i)
			fmt.Fprintf(&titles, "### Requirement: The reader can borrow kind %d at branch %d\nThe desk SHALL lend it.\n\n#### Scenario: In stock\n- **WHEN** asked\n- **THEN** it is lent\n\n", i, n)
		}
		files = append(files, File{fmt.Sprintf("specs/%03d-loans/spec.md", n), []byte(ids.String())}, File{fmt.Sprintf("openspec/specs/branch-%d/spec.md", n), []byte(titles.String())})
	}
	return files
}

func BenchmarkRead300(b *testing.B) {
	files := generated(300)
	for b.Loop() {
		if n := len(Read(files, nil).Requirements); n != 300 {
			b.Fatalf("got %d requirements", n)
		}
	}
}

func BenchmarkCited(b *testing.B) {
	for _, size := range []int{300, 3000} {
		s := Read(generated(size), nil)
		for _, c := range []struct {
			kind, name, notes string
			want              int
		}{
			{"nothing", "TestDesk test_refuses_a_blocked_card", "The reader gets a message that says why the card is blocked.", 0},
			{"id", "TestDesk test_records_a_loan", "Covers 007-loans/FR-012.", 1},
			{"title", "TestDesk test_the_reader_can_borrow_kind_3_at_branch_7", "", 1},
			{"ambiguous", "TestDesk test_fr_012", "", 0},
			{"unknown", "TestDesk test_fr_099", "", 0},
		} {
			b.Run(fmt.Sprint(size, "/", c.kind), func(b *testing.B) {
				for b.Loop() {
					if cited, _ := s.Cited(c.name, c.notes, Place{"tests/test_desk.py", 1}); len(cited) != c.want {
						b.Fatalf("got %q", names(cited))
					}
				}
			})
		}
	}
}
