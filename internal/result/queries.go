package result

import (
	"slices"

	"revalidate/cache"
	"revalidate/depgraph"
)

// Explanation is the result for one name, with what its parts depend on.
type Explanation struct {
	*Result
	// Receipts has, by the full name of a unit, the receipt that holds or else its newest.
	Receipts map[string]*depgraph.Receipt
	// Code has, by the same names, the functions and files of source that a test's receipt rests on. With many tests, only the first have an entry.
	Code map[string][]string
	// About is what a commitment is about, and Dependents what depends on a check.
	About      []string
	Dependents []depgraph.Node
	// Address is set if the name is one. The result then has the units that rest on it and the
	// commitments about it, and WithoutReceipt counts the units of which that is not yet known.
	Address        string
	WithoutReceipt int
}

// Log is the output of a unit's run.
type Log struct {
	Unit Unit
	// From is the receipt of that run, which may no longer hold. It is nil if the run gave no verdict.
	From *depgraph.Receipt
	// Note says why the output is missing, or why the run gave no verdict.
	Note   string
	Output []byte
	Found  bool
}

// Inspection is a receipt and whether it stands.
type Inspection struct {
	*depgraph.Receipt
	// Holds says that its inputs are unchanged and that no newer run on them gave the other verdict.
	Holds   bool
	Reasons []depgraph.Reason
}

// OK reports whether the receipt is a pass that holds.
func (i *Inspection) OK() bool { return i.Holds && i.Verdict == depgraph.Pass }

// Evidence is a result with the inputs and logs behind it.
type Evidence struct {
	*Result
	// Groups are lists of addresses. DependsOn has, for each unit of the result, the positions of its groups.
	Groups    [][]string
	DependsOn [][]int
	// Logs has the end of each unit's output, as far as there was room.
	Logs [][]byte
	// About has each commitment's addresses, and Backing the positions of its units.
	About   [][]string
	Backing [][]int
}

// Impact is what some changes touch. Its lists are sorted.
type Impact struct {
	// Base is the commit that was compared with, if any. Everything says why all counts as touched, if it does.
	Base, Everything   string
	Regions            []depgraph.Reason
	Units, Commitments []depgraph.Touch
}

// Audit is what came of running units again whose receipts held.
type Audit struct {
	// Holding counts the units that could have been picked.
	Holding     int
	Units       []AuditedUnit
	Interrupted bool
}

// OK reports whether every receipt proved right. With none to audit, that is no pass.
func (a *Audit) OK() bool {
	return a.Holding > 0 && !a.Interrupted && !slices.ContainsFunc(a.Units, func(u AuditedUnit) bool { return u.Differs() || len(u.Unrecorded) > 0 })
}

// AuditedUnit compares a unit's new run with its receipt.
type AuditedUnit struct {
	Unit Unit
	Was  *depgraph.Receipt
	// Undeclared are the files that it read beyond its declared inputs.
	// Unrecorded are those among them that its receipt did not have either.
	Undeclared, Unrecorded []string
}

// Differs reports whether the new run failed to give the receipt's verdict.
func (u *AuditedUnit) Differs() bool {
	return u.Unit.Receipt == nil || u.Unit.Receipt.Verdict != u.Was.Verdict
}

// Challenge is what came of damaging all that a commitment is about.
type Challenge struct {
	Statement
	Regions     []ChallengedRegion
	Interrupted bool
}

// OK reports whether damage to every region was noticed.
func (c *Challenge) OK() bool {
	return !c.Interrupted && !slices.ContainsFunc(c.Regions, func(r ChallengedRegion) bool { return r.NoticedBy == "" })
}

// ChallengedRegion is what came of damaging one region.
type ChallengedRegion struct {
	Address string
	// Tried describes each damage that still built. NoticedBy names a unit that did not pass after the last.
	Tried     []string
	NoticedBy string
}

// Mutation is what came of damaging the changed lines, one place at a time.
type Mutation struct {
	Base string
	// Noticed counts the damages that made a test fail, and Untried those that there was no time for.
	Noticed, Untried int
	Survivors        []Survivor
	// Untested has the changed functions that no test executes.
	Untested    []string
	Interrupted bool
}

// OK reports whether the tests noticed all the damage that was tried. If there was no time for any, that is no pass.
func (m *Mutation) OK() bool {
	return !m.Interrupted && len(m.Survivors)+len(m.Untested) == 0 && (m.Noticed > 0 || m.Untried == 0)
}

// Survivor is a damage with which all the tests that execute it still pass.
type Survivor struct {
	Address, File string
	Line          int
	// What is the kind of damage, and Diff has the lines that it takes out and puts in.
	What, Diff string
	Tests      int
}

// Decided is what `approve` or `waive` wrote.
type Decided struct {
	Approvals []depgraph.Approval
	Waivers   []depgraph.Waiver
}

// Store describes the store.
type Store struct {
	cache.Summary
	Dir         string
	Size, Limit int64
}
