package harness

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// PeakMemory has run start a command, and returns the peak resident megabytes of its largest process.
// GNU time measures it, since our own child would count what we held before its exec.
func PeakMemory(run func(argv ...string), argv ...string) float64 {
	file := Must(os.CreateTemp("", "memory-"))
	Check(file.Close())
	defer func() { _ = os.Remove(file.Name()) }()
	run(slices.Concat([]string{"time", "-q", "-f", "%M", "-o", file.Name()}, argv)...)
	return megabytes(string(Must(os.ReadFile(file.Name()))))
}

// UsageSoFar returns the CPU seconds and the peak resident megabytes of a process that is still running.
func UsageSoFar(id int) (cpu, memory float64) {
	read := func(name string) string { return string(Must(os.ReadFile("/proc/" + strconv.Itoa(id) + "/" + name))) }
	_, peak, _ := strings.Cut(read("status"), "VmHWM:")
	return parseStat(read("stat")).cpu, megabytes(peak)
}

// megabytes converts the number of kibibytes that a text begins with.
func megabytes(text string) float64 {
	var kibibytes float64
	Must(fmt.Sscan(text, &kibibytes))
	return kibibytes * 1024 / 1e6
}
