//go:build !linux

package watch

import "syscall"

// daemonSupported is false where events of different folders may arrive out of order.
const daemonSupported = false

// raisesEvents cannot tell here. Only `watch` asks, which at worst misses a save.
func raisesEvents(string) bool { return true }

func detached() *syscall.SysProcAttr { return nil }
