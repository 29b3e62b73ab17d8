//go:build !linux

package monitor

import "revalidate/internal/workspace"

// raisesEvents cannot be answered on this system. Only `revalidate watch` runs here, and at worst it misses a save.
func raisesEvents(string) bool { return true }

func mountsIn(*workspace.Workspace) mounts { return nil }
