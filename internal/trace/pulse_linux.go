//go:build amd64 || arm64

package trace

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// follow points the pulse, if there is one, at a keeper until the result is called.
func (p *Pulse) follow(keeper int) (done func()) {
	if p == nil {
		return func() {}
	}
	p.keeper.Store(int64(keeper))
	return func() { p.keeper.Store(0) }
}

// asleepBeneath counts a tree that changes while it is read as awake.
func asleepBeneath(keeper int) bool {
	tree := []int{keeper}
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
