//go:build amd64 || arm64

package trace

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// process is an entry of the process table. Its id and start time together never recur.
type process struct {
	id, parent, session int
	started             string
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
	p := process{id: pid, started: fields[19], dead: fields[0] == "Z" && fields[17] == "1"}
	p.parent, _ = strconv.Atoi(fields[1])
	p.session, _ = strconv.Atoi(fields[3])
	return p, true
}

// descendants lists the living processes under a launcher, parents first. Those in
// its session count too, since the session is the only way to find them once the launcher has died.
func descendants(launcher int) []process {
	var found []process
	children := map[int][]process{}
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		p, ok := readProcess(pid)
		if !ok {
			continue
		}
		children[p.parent] = append(children[p.parent], p)
		if p.id != launcher && (p.parent == launcher || p.session == launcher) {
			found = append(found, p)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i].id] {
			if child.session != launcher {
				found = append(found, child)
			}
		}
		delete(children, found[i].id)
	}
	return slices.DeleteFunc(found, func(p process) bool { return p.dead })
}

// signal opens a handle before it checks the start time, so it never hits another process that has reused the id.
func (p process) signal(signals ...syscall.Signal) {
	handle, err := os.FindProcess(p.id)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, ok := readProcess(p.id); ok && now.started == p.started {
		for _, signal := range signals {
			_ = handle.Signal(signal)
		}
	}
}

// signalTree signals the processes under a launcher, and reports whether there were any.
func signalTree(launcher int, signals ...syscall.Signal) bool {
	tree := descendants(launcher)
	for _, p := range tree {
		p.signal(signals...)
	}
	return len(tree) > 0
}

// treeAsleep reports whether every thread under a launcher is sleeping. A tree that changes while it is read counts as awake.
func treeAsleep(launcher int) bool {
	tree := []int{launcher}
	for i := 0; i < len(tree); i++ {
		threads, err := os.ReadDir(procPath(tree[i], "task"))
		if err != nil {
			return false
		}
		for _, thread := range threads {
			dir := procPath(tree[i], "task/"+thread.Name())
			children, err := os.ReadFile(dir + "/children")
			if err != nil || i > 0 && !threadAsleep(dir) {
				return false
			}
			for child := range strings.FieldsSeq(string(children)) {
				id, _ := strconv.Atoi(child) // no process has the id zero
				tree = append(tree, id)
			}
		}
	}
	return len(tree) > 1
}

func threadAsleep(dir string) bool {
	stat, _ := os.ReadFile(dir + "/stat")
	state := stat[bytes.LastIndexByte(stat, ')')+1:]
	return bytes.HasPrefix(state, []byte(" S")) || bytes.HasPrefix(state, []byte(" Z"))
}
