package depgraph

import (
	"errors"
	"testing"
)

func TestDecideUnit(t *testing.T) {
	now, then := snapshotOf("a", "2"), snapshotOf("a", "1")
	pass, fail, old, apart := now.receipt(Pass, "a"), now.receipt(Fail, "a"), then.receipt(Pass, "a"), now.receipt(Pass, "a")
	apart.Apart = true
	all, always := UnitSet{All: true}, func(*Receipt) bool { return true }
	moved := Outcome{Ending: EndedVoid, Problem: []Reason{{Kind: Moved, Input: "b"}}}
	for name, c := range map[string]struct {
		check      CheckPlan
		run        *Run
		mode       Mode
		receipt    *Receipt
		unaffected bool
		flaws      []Reason
		state      State
		reasons    string
	}{
		"a pass":                           {receipt: pass, state: Passed},
		"forced":                           {check: CheckPlan{Selected: all}, mode: Mode{Force: true}, receipt: pass, state: Stale, reasons: "forced"},
		"forced, but only needed":          {mode: Mode{Force: true}, receipt: pass, state: Passed},
		"forced, but idle":                 {check: CheckPlan{Selected: all, Idle: true}, mode: Mode{Force: true}, receipt: pass, state: Passed},
		"forced once only":                 {check: CheckPlan{Selected: all}, run: &Run{Receipts: []*Receipt{pass}}, mode: Mode{Force: true}, receipt: pass, state: Passed},
		"uncached":                         {check: CheckPlan{Uncached: true}, receipt: pass, state: Stale, reasons: "uncached"},
		"uncached, and just run":           {check: CheckPlan{Uncached: true}, run: &Run{Receipts: []*Receipt{pass}}, receipt: pass, state: Passed},
		"a failure picked for a retry":     {mode: Mode{RetryIf: always}, receipt: fail, state: Stale, reasons: "retry"},
		"a manual failure is not picked":   {check: CheckPlan{Manual: true}, mode: Mode{RetryIf: always}, receipt: fail, state: Failed},
		"a stopped retry":                  {run: &Run{Outcome: Stopped("", errors.New("late"))}, mode: Mode{RetryIf: always}, receipt: fail, state: Failed},
		"an error overrides a pass":        {run: &Run{Outcome: Outcome{Ending: EndedInError, Problem: []Reason{{Kind: NoVerdict}}}}, receipt: pass, state: Errored, reasons: "error"},
		"a missing input":                  {receipt: old, flaws: []Reason{{Kind: Missing, Input: "b"}}, state: Errored, reasons: "missing b"},
		"moved once":                       {run: &Run{Outcome: moved, Rounds: 1}, receipt: old, state: Stale, reasons: "changed a"},
		"kept moving":                      {run: &Run{Outcome: moved, Rounds: MaxRounds}, receipt: old, state: Errored, reasons: "moved b"},
		"kept changing after each run":     {run: &Run{Rounds: MaxRounds}, receipt: old, state: Errored, reasons: "moved a"},
		"kept moving until stopped":        {run: &Run{Outcome: moved, Rounds: MaxRounds}, mode: Mode{Stopping: true}, receipt: old, state: Stale, reasons: "changed a"},
		"unaffected outside the gate":      {receipt: old, unaffected: true, state: Stale, reasons: "changed a"},
		"gate: unaffected":                 {mode: Mode{Gate: true}, unaffected: true, state: Unaffected},
		"gate: affected":                   {mode: Mode{Gate: true}, state: Stale, reasons: "new"},
		"gate: unaffected, but required":   {check: CheckPlan{Required: all}, mode: Mode{Gate: true}, unaffected: true, state: Stale, reasons: "new"},
		"gate: unaffected, but forced":     {mode: Mode{Gate: true, Force: true}, unaffected: true, state: Stale, reasons: "new"},
		"gate: unaffected, but started":    {run: &Run{}, mode: Mode{Gate: true}, unaffected: true, state: Stale, reasons: "new"},
		"gate: a failure is never assumed": {mode: Mode{Gate: true}, receipt: fail, unaffected: true, state: Stale, reasons: "retry"},
		"gate: a manual failure stands":    {check: CheckPlan{Manual: true}, mode: Mode{Gate: true}, receipt: fail, state: Failed},
		"gate: a pass alone":               {mode: Mode{Gate: true}, receipt: apart, state: Stale, reasons: "together"},
		"gate: a pass alone, unaffected":   {mode: Mode{Gate: true}, receipt: apart, unaffected: true, state: Passed},
	} {
		history := historyOf()
		if c.receipt != nil {
			history = historyOf(c.receipt)
		}
		facts := UnitFacts{history, func() bool { return c.unaffected }, func() []Reason { return c.flaws }}
		if d := NewDecider(now).DecideUnit(&c.check, &UnitPlan{Run: c.run}, c.mode, facts); d.State != c.state || spell(d.Reasons) != c.reasons {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestMayUseShared(t *testing.T) {
	local := &Receipt{}
	for name, c := range map[string]struct {
		check CheckPlan
		unit  UnitPlan
		mode  Mode
		want  bool
	}{
		"stale":             {unit: UnitPlan{Decision: Decision{State: Stale}}, want: true},
		"failed here":       {unit: UnitPlan{Decision: Decision{State: Failed, Receipt: local}}},
		"retried here":      {unit: UnitPlan{Decision: Decision{Stale, local, []Reason{{Kind: Retried}}}}},
		"passed only alone": {unit: UnitPlan{Decision: Decision{Stale, local, []Reason{{Kind: Together}}}}, want: true},
		"started here":      {unit: UnitPlan{Decision: Decision{State: Stale}, Run: &Run{}}},
		"uncached":          {check: CheckPlan{Uncached: true}, unit: UnitPlan{Decision: Decision{State: Stale}}},
		"forced":            {check: *checkOf("c"), unit: UnitPlan{Decision: Decision{State: Stale}}, mode: Mode{Force: true}},
	} {
		if got := c.check.MayUseShared(&c.unit, c.mode); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestStands(t *testing.T) {
	now := snapshotOf("a", "2", "b", "1")
	pass, fail := now.receipt(Pass, "a"), now.receipt(Fail, "a")
	other := now.receipt(Pass, "b")
	gone := *other
	gone.Unit, gone.ID = "gone", 1
	check := checkOf("c", "=failed")
	check.Units[0].Decision.Receipt = fail
	for want, r := range map[string]*Receipt{
		"": fail, "superseded " + fail.ID.String(): pass, "changed a": snapshotOf("a", "1").receipt(Fail, "a"), "removed c:gone": &gone,
	} {
		if stands, reasons := NewDecider(now).Stands(check, r); stands != (want == "") || spell(reasons) != want {
			t.Errorf("got %v, %q; want %q", stands, spell(reasons), want)
		}
	}
}
