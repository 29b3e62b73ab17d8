package spec

import (
	"fmt"
	"strings"
	"testing"
)

const tasked = `
-- specs/001-loans/spec.md --
### User Story 2 - Renew
- FR-003: Renew
## Requirements
- FR-001: Lend (US1)
- FR-002: Return, with its history 1 and STATUS1
-- specs/002-fees/spec.md --
- FR-001: Charge
-- .kiro/specs/holds/requirements.md --
### Requirement 1
1. Place
2. Cancel
### Requirement 2
1. Queue
2. Notify
-- openspec/specs/cards/spec.md --
### Requirement: Cards expire yearly
-- openspec/changes/x/specs/cards/spec.md --
## ADDED Requirements
### Requirement: Cards have photos
-- openspec/changes/archive/x/specs/cards/spec.md --
`

func TestClaims(t *testing.T) {
	const (
		loans   = "-- specs/001-loans/tasks.md --\n"
		fees    = "-- specs/002-fees/tasks.md --\n"
		holds   = "-- .kiro/specs/holds/tasks.md --\n"
		change  = "-- openspec/changes/x/tasks.md --\n"
		archive = "-- openspec/changes/archive/x/tasks.md --\n"
		plain   = "-- desk.md --\n"
	)
	for _, c := range []struct{ name, before, now, want string }{
		{"ticked", loans + "- [ ] T001 Lend FR-001", loans + "- [X] T001 Lend FR-001", "1 001-loans/FR-001"},
		{"not ticked", "", loans + "- [ ] FR-001\n- [-] FR-002\n~~~\n- [x] FR-003\n~~~\n<!--\n- [x] FR-003\n-->", ""},
		{"cites nothing", "", loans + "- [x] Set up, FR-099", ""},
		{"own spec", "", fees + "- [x] FR-001 and FR-002", "1 002-fees/FR-001"},
		{"another spec by name", "", fees + "- [x] 001-loans/FR-001", "1 001-loans/FR-001"},
		{"story mentioned", "", loans + "- [x] T002 [P] [US1] Model", "1 001-loans/FR-001"},
		{"story as a heading", "", loans + "- [x] [US2] Model", "1 001-loans/FR-003"},
		{"story without requirements", "", loans + "- [x] [US3] Model", "1 any 001-loans/FR-001 001-loans/FR-002 001-loans/FR-003"},
		{"Kiro", "", holds + "- [x] 1.2 Build\n  - a step\n  - _Requirements: 1.1, 2_", "1 holds/1.1 holds/2.1 holds/2.2"},
		{"Kiro range of stories", "", holds + "- [x] Build\n  _Requirements: 1-2_", "1 holds/1.1 holds/1.2 holds/2.1 holds/2.2"},
		{"subtasks", "", holds + "- [x] 1. All\n  - [ ] 1.1 A\n    - _Requirements: 1.1_\n  - [x]* 1.2 B\n    - **Validates: Requirements 2.2**", "4 holds/2.2"},
		{"title", "", change + "- [x] 1.1 Make sure that cards have photos", "1 cards/cards-have-photos"},
		{"ticked and archived", change + "- [ ] Cards expire yearly", archive + "- [x] Cards expire yearly", "1 cards/cards-expire-yearly"},
		{"archived", change + "- [x] Cards expire yearly", archive + "- [x] Cards expire yearly", ""},
		{"moved and renumbered", loans + "- [x] T001 FR-001\n- [ ] T002 FR-002", loans + "- [ ] T001 FR-002\n- [x] T002 FR-001", ""},
		{"reworded", loans + "- [x] Add the loan table for FR-001", loans + "- [x] Add a **loans** table for FR-001", ""},
		{"reworded and ticked", loans + "- [x] Add the table for FR-001\n- [ ] Add the table for FR-002",
			loans + "- [x] Add the table for FR-001\n- [x] Add a table for FR-002", "2 001-loans/FR-002"},
		{"replaced by a similar one", loans + "- [x] Write the tests for FR-001", loans + "- [x] Write the tests for FR-002", "1 001-loans/FR-002"},
		{"its requirement renumbered", plain + "- REQ-1: Open\n## Work\n- [x] Write the tests for REQ-1", plain + "- REQ-2: Open\n## Work\n- [x] Write the tests for REQ-2", ""},
		{"same words in another spec", loans + "- [x] Do FR-001", loans + "- [x] Do FR-001\n" + fees + "- [x] Do FR-001", "1 002-fees/FR-001"},
		{"a requirement with a checkbox", plain + "- [ ] REQ-1: Open\n- [x] REQ-2: Close",
			plain + "- [x] REQ-1: Open, unlike REQ-2\n- [x] REQ-2: Shut at six", "1 desk/REQ-1"},
		{"a task list in a spec", "", plain + "- REQ-1: Open\n## Work\n- [x] REQ-1 at last", "3 desk/REQ-1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, claim := range read(tasked + c.now).Claims(read(tasked + c.before)) {
				got = append(got, fmt.Sprint(claim.Line, map[bool]string{true: " any ", false: " "}[claim.Any], names(claim.Requirements)))
			}
			if strings.Join(got, "; ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAClaimHasTheTasksWordsClipped(t *testing.T) {
	claims := read(tasked + "-- specs/002-fees/tasks.md --\n- [x] T001 **FR-001**" + strings.Repeat(" word", 40)).Claims(nil)
	if want := "T001 FR-001" + strings.Repeat(" word", 13) + "..."; len(claims) != 1 || claims[0].Task != want || claims[0].File != "specs/002-fees/tasks.md" {
		t.Errorf("got %+v", claims)
	}
}
