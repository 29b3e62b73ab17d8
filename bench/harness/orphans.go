package harness

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// leftovers is nil until [Isolate] has made us the parent of orphans.
var leftovers *orphans

// orphans are the processes that commands left behind, such as resident helpers. Commands run one at
// a time, so every child that we have between two of them is an orphan.
type orphans struct {
	// owner is the folder of the command that left each.
	owner map[int]string
	// charged is the CPU time of each that has been added to a command's cost.
	charged map[int]float64
}

// charge returns the CPU seconds that the orphans of a folder's commands have used since the last call.
func (o *orphans) charge(dir string) (seconds float64) {
	if o == nil {
		return 0
	}
	children := childrenByParent()
	for _, orphan := range children[os.Getpid()] {
		if _, known := o.owner[orphan.id]; !known {
			o.owner[orphan.id] = dir
		}
		if o.owner[orphan.id] != dir {
			continue
		}
		total := 0.0
		for _, p := range withDescendants(orphan, children) {
			total += p.cpu
		}
		seconds += max(0, total-o.charged[orphan.id])
		o.charged[orphan.id] = total
	}
	return seconds
}

// StillRunning returns the id and command line of each process that the side's commands have left running.
// It sees none before [Isolate].
func (s Side) StillRunning() (lines []string) {
	if leftovers == nil {
		return nil
	}
	children := childrenByParent()
	for _, orphan := range children[os.Getpid()] {
		if owner, known := leftovers.owner[orphan.id]; known && owner != s.Dir {
			continue
		}
		for _, p := range withDescendants(orphan, children) {
			id := strconv.Itoa(p.id)
			// A process that has ended has an empty command line.
			if argv, _ := os.ReadFile("/proc/" + id + "/cmdline"); len(argv) > 0 {
				lines = append(lines, id+" "+strings.TrimSpace(strings.ReplaceAll(string(argv), "\x00", " ")))
			}
		}
	}
	return lines
}

// end kills the orphans of a folder's commands, or all of them if dir is empty.
func (o *orphans) end(dir string) {
	if o == nil {
		return
	}
	children := childrenByParent()
	for _, orphan := range children[os.Getpid()] {
		if dir != "" && o.owner[orphan.id] != dir {
			continue
		}
		for _, p := range withDescendants(orphan, children) {
			if found, err := os.FindProcess(p.id); err == nil {
				_ = found.Kill() // it may have ended by itself
			}
		}
	}
}

type process struct {
	id, parent int
	// cpu is in seconds, and includes the children that it waited for.
	cpu float64
}

func withDescendants(p process, children map[int][]process) []process {
	all := []process{p}
	for _, child := range children[p.id] {
		all = append(all, withDescendants(child, children)...)
	}
	return all
}

// childrenByParent includes orphans that have ended. We never wait for them, so their times stay readable.
func childrenByParent() map[int][]process {
	children := map[int][]process{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	for _, file := range files {
		if text, err := os.ReadFile(file); err == nil && len(text) > 0 {
			p := parseStat(string(text))
			children[p.parent] = append(children[p.parent], p)
		}
	}
	return children
}

// parseStat reads the format that proc_pid_stat(5) describes.
func parseStat(text string) (p process) {
	const ticksPerSecond = 100
	id, _, _ := strings.Cut(text, " ")
	afterName := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	p.id, _ = strconv.Atoi(id)
	p.parent, _ = strconv.Atoi(afterName[1])
	for _, field := range afterName[11:15] {
		ticks, _ := strconv.ParseFloat(field, 64)
		p.cpu += ticks / ticksPerSecond
	}
	return p
}
