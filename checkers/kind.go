package checkers

// Kind is a kind of check that `use` can name.
type Kind struct {
	Name string
	// New makes the checker for one check. It runs on every command, so it reads no file.
	New func(Spec) (Checker, error)
	// Revision is part of each check's definition. Raise it after fixing a checker that
	// left out an input, so that the receipts from before the fix go stale.
	Revision int
	// UnitPerInput says that, without `each`, every file or region of the check's
	// inputs is a unit, which does not depend on the others.
	UnitPerInput bool
	// StartsNoProgram says that it reads its inputs itself, so nothing but a region's own text counts for the region.
	StartsNoProgram bool
	// SameRules says that it holds every unit to the same rules, and reads no other file for one unit than for another.
	SameRules bool
}

// Spec is the part of a check's definition that its checker interprets.
type Spec struct {
	Name, Run, Each string
	// Dir is the check's working folder. It is empty for the root.
	Dir string
	// HasInputs says that the check has inputs or optional_inputs.
	HasInputs bool
	// Options are the keys beside "use" that are not common to all checks.
	Options map[string]any
	// Commitments are all those of the config. They are no part of the check's definition.
	Commitments []Commitment
}

// Commitment has the addresses that a commitment is about, and its references to checks, as the config writes them.
type Commitment struct{ About, Checks []string }

// OptionError says that a key of a check's definition is wrong.
type OptionError struct{ Key, Message, Hint string }

func (e *OptionError) Error() string { return e.Message }
