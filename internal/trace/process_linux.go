//go:build amd64 || arm64

package trace

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// process is a line of the process table. Its id and birth together never recur.
type process struct {
	id, parent, session int
	birth               string
	dead                bool
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func readProcess(pid int) (process, bool) {
	data, err := os.ReadFile(procPath(pid, "stat"))
	// The fields follow the program's name, which may itself hold spaces and brackets.
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if err != nil || len(fields) < 20 {
		return process{}, false
	}
	p := process{id: pid, birth: fields[19], dead: fields[0] == "Z" && fields[17] == "1"}
	p.parent, _ = strconv.Atoi(fields[1])
	p.session, _ = strconv.Atoi(fields[3])
	return p, true
}

func allProcesses() []process {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer func() { _ = proc.Close() }()
	names, _ := proc.Readdirnames(0)
	var all []process
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if p, ok := readProcess(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

// descendants lists the living processes beneath a keeper, parents first.
// Those in its session count too: they are what is left to find once it has died.
func descendants(keeper int) []process {
	var found []process
	children := map[int][]process{}
	for _, p := range allProcesses() {
		children[p.parent] = append(children[p.parent], p)
		if p.id != keeper && (p.parent == keeper || p.session == keeper) {
			found = append(found, p)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i].id] {
			if child.session != keeper {
				found = append(found, child)
			}
		}
		delete(children, found[i].id)
	}
	return slices.DeleteFunc(found, func(p process) bool { return p.dead })
}

// signal takes a handle before it checks the birth, so a reused id is never hit.
func (p process) signal(signals ...syscall.Signal) {
	handle, err := os.FindProcess(p.id)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, ok := readProcess(p.id); ok && now.birth == p.birth {
		for _, signal := range signals {
			_ = handle.Signal(signal)
		}
	}
}

// endTree signals all that is beneath a keeper until gone is closed, and says whether
// that happened in time. TERM goes out once, sparing what handlers start to tidy up.
func endTree(keeper int, gently bool, gone <-chan struct{}) bool {
	wait := func(d time.Duration) bool {
		select {
		case <-gone:
			return true
		case <-time.After(d):
			return false
		}
	}
	if gently {
		for _, p := range descendants(keeper) {
			p.signal(syscall.SIGTERM, syscall.SIGCONT)
		}
		if wait(grace) {
			return true
		}
	}
	for start := time.Now(); time.Since(start) < patience; {
		for _, p := range descendants(keeper) {
			p.signal(syscall.SIGKILL)
		}
		if wait(5 * time.Millisecond) {
			return true
		}
	}
	return false
}
