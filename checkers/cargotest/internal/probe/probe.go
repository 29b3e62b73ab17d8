// Package probe shows which functions a Rust test executed. rustc's own coverage counters do the counting, and
// probe.rs, which is linked in, writes them out between tests. The package reads those logs and ELF programs.
package probe

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Source is the Rust code to link in.
//
//go:embed probe.rs
var Source []byte

// Flags returns those that make rustc count, given the object file that was compiled from Source.
func Flags(object string) []string {
	return []string{"-Cinstrument-coverage", "-Clink-arg=" + object, "-Clink-arg=-Wl,--wrap=write,--defsym=__llvm_profile_filename=revalidate_nowhere"}
}

// Env returns the variables that make a test program write its log to a folder, and watch some of its statics.
func Env(dir string, watched []Variable) []string {
	var ranges []byte
	for _, v := range watched {
		ranges = fmt.Appendf(ranges, " %d %d", v.offset, v.size)
	}
	return []string{"REVALIDATE_PROBE=" + dir, "REVALIDATE_PROBE_WATCH=" + string(ranges)}
}

// ExampleEnv returns those that make each program which rustdoc starts write its log to a folder.
func ExampleEnv(dir string) []string { return []string{"REVALIDATE_PROBE=" + dir} }

// Divider returns the folder by which a program that logs to another divides its trace. The caller makes it.
func Divider(dir string) string { return filepath.Join(dir, "periods") }

// Period is the time from one line of a log to the next. The trace has the same periods, under the same numbers.
type Period struct {
	// Label is what libtest printed as it began, if anything.
	Label    string
	Duration time.Duration
	Counters []int
	// Wrote says that a watched static changed, or points to memory that may have.
	Wrote bool
}

// Log is what one process recorded.
type Log struct {
	Periods []Period
	// Exited says that the process ended in good order. Otherwise its last period lacks its counters.
	Exited bool
	// Program is a link to the program of a doc test.
	Program string
}

// Logs returns those in a folder.
func Logs(dir string) (logs []Log) {
	entries, _ := os.ReadDir(dir) // a test without a log rests on all its code
	for _, e := range entries {
		if process, isLog := strings.CutSuffix(filepath.Join(dir, e.Name()), ".log"); isLog {
			data, _ := os.ReadFile(process + ".log")
			log := parseLog(string(data))
			log.Program = process + ".exe"
			logs = append(logs, log)
		}
	}
	return logs
}

func parseLog(text string) Log {
	log, began := Log{Periods: []Period{{}}}, 0
	for line := range strings.Lines(text) {
		head, label, found := strings.Cut(line, "\t")
		var numbers []int
		for field := range strings.FieldsSeq(head) {
			n, err := strconv.Atoi(field)
			numbers, found = append(numbers, n), found && err == nil && n >= 0
		}
		if !found || len(numbers) < 2 || !strings.HasSuffix(label, "\n") {
			log.Exited = false
			break
		}
		last := &log.Periods[len(log.Periods)-1]
		last.Wrote, last.Counters, last.Duration, began = numbers[1] != 0, numbers[2:], time.Duration(numbers[0]-began)*time.Microsecond, numbers[0]
		log.Periods, log.Exited = append(log.Periods, Period{Label: strings.TrimSuffix(label, "\n")}), label == "exit\n"
	}
	return log
}
