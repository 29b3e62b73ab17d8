package result

// Init describes the config that `revalidate init` wrote.
type Init struct {
	// Root is the project's folder, as an absolute path.
	Root   string
	Checks []InitCheck
	// Notes name what was found but could not be used.
	Notes []string
	// Enclosing is the config of a folder above, if there is one.
	Enclosing string
}

// InitCheck is one check of that config.
type InitCheck struct {
	Name string
	// Source is the file that suggested the check.
	Source string
	// Exactly one of Run and Use is set.
	Run, Use string
	// These are the keys of the same names.
	Command, Each, Dir string
	Manual             bool
	// Off is why the check is commented out. It is empty for a check that is in force.
	Off string
}
