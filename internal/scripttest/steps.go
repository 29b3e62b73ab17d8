package scripttest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// HangLimit is how long a test waits for something that must happen. It only turns a hang into a failure.
const HangLimit = time.Minute

// pauseProgram holds a check still if a test has armed a pause of that name. It
// polls a file, since waiting on a pipe would make the check's trace incomplete.
const pauseProgram = `#!/bin/sh
[ -e "$UNSEEN/armed-$1" ] || exit 0
: > "$UNSEEN/paused-$1"
while [ -e "$UNSEEN/paused-$1" ]; do sleep 0.01; done
`

// Eventually reports whether a condition came true.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(HangLimit); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// ArmPause makes the next `pause NAME` in a check wait.
func ArmPause(outside, name string) error {
	return os.WriteFile(filepath.Join(UnseenBeside(outside), "armed-"+name), nil, 0o600)
}

// AwaitPause returns once a check has paused, and disarms the pause.
func AwaitPause(outside, name string) error {
	if !Eventually(func() bool {
		_, err := os.Stat(filepath.Join(UnseenBeside(outside), "paused-"+name))
		return err == nil
	}) {
		return fmt.Errorf("no check reached `pause %s`", name)
	}
	return remove(filepath.Join(UnseenBeside(outside), "armed-"+name))
}

// EndPause lets a check go on.
func EndPause(outside, name string) error {
	return remove(filepath.Join(UnseenBeside(outside), "paused-"+name))
}

// remove tries again while the file is there, since Windows refuses in the moment when a check looks at it.
func remove(path string) (err error) {
	Eventually(func() bool {
		err = os.Remove(path)
		return err == nil || os.IsNotExist(err)
	})
	return err
}

func stepUsage(ts *testscript.TestScript, wrong bool, text string) {
	if wrong {
		ts.Fatalf("usage: %s", text)
	}
}

func armStep(ts *testscript.TestScript, negated bool, names []string) {
	stepUsage(ts, negated || len(names) == 0, "arm NAME...")
	for _, name := range names {
		ts.Check(ArmPause(ts.Getenv("OUTSIDE"), name))
	}
}

func pausedStep(ts *testscript.TestScript, negated bool, args []string) {
	stepUsage(ts, negated || len(args) != 1, "paused NAME")
	ts.Check(AwaitPause(ts.Getenv("OUTSIDE"), args[0]))
}

func resumeStep(ts *testscript.TestScript, negated bool, args []string) {
	stepUsage(ts, negated || len(args) != 1, "resume NAME")
	ts.Check(EndPause(ts.Getenv("OUTSIDE"), args[0]))
}

func unescape(ts *testscript.TestScript, text string) string {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	ts.Check(err)
	return text
}

func writeStep(ts *testscript.TestScript, negated bool, args []string) {
	stepUsage(ts, negated || len(args) != 2, "write FILE TEXT")
	file := ts.MkAbs(unescape(ts, args[0]))
	ts.Check(os.MkdirAll(filepath.Dir(file), 0o777))
	ts.Check(os.WriteFile(file, []byte(unescape(ts, args[1])), 0o666))
}

func editStep(ts *testscript.TestScript, negated bool, args []string) {
	stepUsage(ts, negated || len(args) != 3, "edit FILE OLD NEW")
	text, old := ts.ReadFile(args[0]), unescape(ts, args[1])
	if n := strings.Count(text, old); n != 1 {
		ts.Fatalf("%s holds %q %d times, want once", args[0], old, n)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, old, unescape(ts, args[2]), 1)), 0o666))
}

// JSONValues returns what a dotted path selects in a text that must be one JSON object and nothing else.
// A step is a key, an index, * for all elements, or key=value for the elements that have it.
func JSONValues(text, path string) ([]string, error) {
	var object map[string]any
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		return nil, fmt.Errorf("stdout is not one JSON object: %w", err)
	}
	values := []any{object}
	for step := range strings.SplitSeq(path, ".") {
		var next []any
		for _, value := range values {
			switch value := value.(type) {
			case map[string]any:
				if member, ok := value[step]; ok {
					next = append(next, member)
				}
			case []any:
				key, want, filters := strings.Cut(step, "=")
				for i, element := range value {
					if members, _ := element.(map[string]any); step == "*" || step == strconv.Itoa(i) || filters && fmt.Sprint(members[key]) == want {
						next = append(next, element)
					}
				}
			}
		}
		values = next
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
	}
	return texts, nil
}

func jsonStep(ts *testscript.TestScript, negated bool, args []string) {
	stepUsage(ts, negated || len(args) == 0, "json PATH [VALUE...]")
	got, err := JSONValues(ts.ReadFile("stdout"), args[0])
	ts.Check(err)
	if !slices.Equal(got, args[1:]) {
		ts.Fatalf("%s is %q, want %q", args[0], got, args[1:])
	}
}

func keepStep(ts *testscript.TestScript, negated bool, args []string) {
	stepUsage(ts, negated || len(args) != 2, "keep VARIABLE PATH")
	got, err := JSONValues(ts.ReadFile("stdout"), args[1])
	ts.Check(err)
	if len(got) != 1 {
		ts.Fatalf("%s is %q, want one value", args[1], got)
	}
	ts.Setenv(args[0], got[0])
	kept := ts.Value("kept").(*[]string)
	*kept = append(*kept, "-u", args[0])
}
