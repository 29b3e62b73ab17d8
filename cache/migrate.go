package cache

import (
	"strings"

	"revalidate/depgraph"
)

// The first release stored a receipt's coupling only as sentences among its
// notes. These are their beginnings. See TestFirstReleaseCouplingIsMigrated.
var couplingNotes = []struct {
	prefix   string
	coupling depgraph.Coupling
}{
	{"its verdict differs when it runs alone", depgraph.NeedsNeighbours},
	{"to save starting a process, it shared one with", depgraph.SharedProcess},
	{"it can reach what an earlier test left in memory", depgraph.SharedMemory},
}

// couplingFromNotes returns the coupling of a receipt that the first release wrote.
func couplingFromNotes(notes []string) (coupling depgraph.Coupling) {
	for _, note := range notes {
		for _, known := range couplingNotes {
			if strings.HasPrefix(note, known.prefix) {
				coupling |= known.coupling
			}
		}
	}
	return coupling
}

// isOldMemo reports whether a key among the receipts is that of a memo. The first
// release stored those as receipts of checks whose names no config can have.
// Nothing reads them, and they go when the database is next rewritten.
func isOldMemo(key []byte) bool { return key[0] == ':' }
