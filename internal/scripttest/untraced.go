package scripttest

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

var buildUntraced = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", filepath.Dir(Binary), "revalidate/internal/scripttest/untraced").CombinedOutput()
})

// untracedStep has the system refuse the tracer for the rest of a script. Only Linux has one to refuse.
func untracedStep(ts *testscript.TestScript, negated bool, args []string) {
	if stepUsage(ts, negated || len(args) > 0, "untraced"); runtime.GOOS != "linux" {
		return
	}
	if out, err := buildUntraced(); err != nil {
		ts.Fatalf("%v\n%s", err, out)
	}
	kept := ts.Value("kept").(*[]string)
	*kept = append(*kept, filepath.Join(filepath.Dir(Binary), "untraced"), "env")
}
