//go:build !linux

package daemon

import "errors"

func kill(string) error { return errors.ErrUnsupported }

// fileWatches do not exist on this system.
type fileWatches struct{}

func newFileWatches() *fileWatches            { return nil }
func (*fileWatches) close()                   {}
func (*fileWatches) add(string, uint64) int32 { return 0 }
func (*fileWatches) remove(int32)             {}
func (*fileWatches) ended() ([]int32, bool)   { return nil, false }
func (*fileWatches) onEvents(func())          {}
func watchLimit() int                         { return 0 }
