package result

// Installation is what `install` or `uninstall` did.
type Installation struct {
	Removed bool
	Files   []InstalledFile
	Notes   []string
}

// InstalledFile is a file that was looked at.
type InstalledFile struct {
	Path string `json:"path"`
	// Action is "created", "updated", "removed" or "unchanged".
	Action string `json:"action"`
}
