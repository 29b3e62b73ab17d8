// Package revalidate_test holds the tests that are about the module as a whole.
package revalidate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders from the top down. A package may import from lower
// rows and from within its own folder, and from nowhere else.
var layers = [][]string{
	{"bench"},
	{"cmd/revalidate"},
	{"internal/agent", "internal/gate", "internal/starter", "internal/watch"},
	{"internal/challenge", "internal/query"},
	{"internal/evidence"},
	{"internal/follow", "internal/trial"},
	{"internal/engine"},
	{"internal/approval", "internal/plan", "internal/record", "internal/report", "internal/share"},
	{"internal/executor", "internal/snapshot"},
	{"internal/project"},
	{"internal/testindex"},
	{"checkers", "internal/daemon", "internal/inputs", "internal/result", "internal/sched", "internal/scripttest"},
	{"cache"},
	{"internal/config", "internal/workspace", "internal/trace"},
	{"internal/scripts", "internal/spec", "internal/testcode"},
	{"internal/region"},
	{"internal/shell", "internal/wire"},
	{"depgraph"},
	{"internal/atomicfile", "internal/detach", "internal/failtext", "internal/environ", "internal/parallel", "internal/stamp", "internal/suggest"},
	{"internal/secret"},
}

func layerOf(t *testing.T, pkg string) (row int, folder string) {
	t.Helper()
	for row, folders := range layers {
		for _, folder := range folders {
			if strings.HasPrefix(pkg+"/", "revalidate/"+folder+"/") {
				return row, folder
			}
		}
	}
	t.Fatalf("%s is in no layer", pkg)
	return 0, ""
}

// imports returns what each package of the module imports when built for goos.
func imports(t *testing.T, goos string) map[string][]string {
	t.Helper()
	args := []string{"list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./..."}
	benchmarks, _ := filepath.Glob("bench/*") // go.mod hides them from patterns
	for _, folder := range benchmarks {
		args = append(args, "./"+folder)
	}
	cmd := exec.Command("go", args...)
	cmd.Env = append(cmd.Environ(), "GOOS="+goos)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); len(fields) > 0 {
			all[fields[0]] = fields[1:]
		}
	}
	if len(all["revalidate/internal/engine"]) == 0 {
		t.Fatalf("go list shows no engine:\n%s", out)
	}
	return all
}

func TestImportsPointDown(t *testing.T) {
	for _, goos := range []string{"linux", "darwin", "windows"} {
		for pkg, imported := range imports(t, goos) {
			row, folder := layerOf(t, pkg)
			for _, other := range imported {
				if !strings.HasPrefix(other, "revalidate/") {
					continue
				}
				if otherRow, otherFolder := layerOf(t, other); otherRow <= row && otherFolder != folder {
					t.Errorf("on %s, %s imports %s, which is not below it", goos, pkg, other)
				}
			}
		}
	}
}

func TestDecisionsAndRegionsTouchNothing(t *testing.T) {
	forbidden := []string{"os", "os/exec", "io/ioutil", "net", "net/http", "syscall", "math/rand", "math/rand/v2", "revalidate/internal/stamp"}
	all := imports(t, "linux")
	for _, pkg := range []string{"revalidate/depgraph", "revalidate/internal/region"} {
		for _, other := range all[pkg] {
			if slices.Contains(forbidden, other) {
				t.Errorf("%s imports %s", pkg, other)
			}
		}
	}
}

// regionLayers lists the packages in internal/region from the top down. Each may import only from lower rows.
var regionLayers = [][]string{
	{"regiontest"}, {""}, {"media"}, {"data"}, {"markup", "code", "office"}, {"xmltree", "jsontree", "syntax"}, {"outline"},
}

func TestRegionPackagesPointDownAndTouchNothing(t *testing.T) {
	const top = "revalidate/internal/region"
	rowOf := func(pkg string) int {
		name, _, _ := strings.Cut(strings.TrimPrefix(pkg[len(top):], "/"), "/")
		return slices.IndexFunc(regionLayers, func(row []string) bool { return slices.Contains(row, name) })
	}
	forbidden := regexp.MustCompile(`^(os|net|net/http|syscall|io/ioutil|path/filepath|crypto/rand|revalidate/internal/stamp)$|^(os/|math/rand|golang.org/x/sys/)`)
	readsClock := regexp.MustCompile(`\btime\.(Now|Since|Until|Sleep|After|Tick|NewTi|Local|LoadLocation)`)
	for pkg, imported := range imports(t, "linux") {
		if !strings.HasPrefix(pkg, top) || pkg == top+"/regiontest" {
			continue
		}
		if rowOf(pkg) < 0 {
			t.Errorf("%s is in no row of regionLayers", pkg)
		}
		for _, other := range imported {
			pointsUp := strings.HasPrefix(other, top) && !strings.HasPrefix(other, top+"/syntax/") && rowOf(other) <= rowOf(pkg)
			if pointsUp || forbidden.MatchString(other) {
				t.Errorf("%s imports %s", pkg, other)
			}
		}
		files, _ := filepath.Glob(strings.TrimPrefix(pkg, "revalidate/") + "/*.go")
		for _, file := range files {
			if text, err := os.ReadFile(file); err != nil || readsClock.Match(text) && !strings.HasSuffix(file, "_test.go") {
				t.Errorf("%s uses the clock, or cannot be read: %v", file, err)
			}
		}
	}
}

// The variables and the time arrive in the request. Packages that measure how long
// things take, or compare file times, may read the clock but no variable.
func TestVariablesAndTimeComeFromTheRequest(t *testing.T) {
	variables, clock := regexp.MustCompile(`os\.(Getenv|LookupEnv|Environ)\(`), regexp.MustCompile(`time\.(Now|Since|Until)\(`)
	for folders, mayReadClock := range map[string]bool{
		"depgraph internal/approval internal/inputs internal/plan internal/project internal/query internal/result internal/share internal/snapshot": false,
		"internal/engine internal/executor internal/record internal/sched":                                                                          true,
	} {
		for folder := range strings.FieldsSeq(folders) {
			files, _ := filepath.Glob(folder + "/*.go")
			for _, file := range files {
				source, err := os.ReadFile(file)
				if err != nil {
					t.Fatal(err)
				}
				if !strings.HasSuffix(file, "_test.go") && (variables.Match(source) || !mayReadClock && clock.Match(source)) {
					t.Errorf("%s reads the process's variables or the clock", file)
				}
			}
		}
	}
}
