package query

import (
	"os"
	"strings"
	"testing"
	"time"

	"revalidate/internal/engine"
	"revalidate/internal/workspace/workspacetest"
)

func request(dir string) engine.Request {
	return engine.Request{Dir: dir, Env: append(os.Environ(), "REVALIDATE_CACHE="), Now: time.Now}
}

func TestAffectedBy(t *testing.T) {
	ws := workspacetest.New(t, "a.json", `{"x": {"y": 1}, "z": 2}`, "revalidate.toml", `
checks.x = {run = "true", inputs = ["a.json#/x"], hermetic = true}
checks.z = {run = "true", inputs = ["a.json#/z"], hermetic = true}
commitments.k = {statement = "It holds.", checks = ["x"]}`)
	e, err := engine.Open(request(ws.Root()))
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	for address, want := range map[string]string{
		"a.json#/x/y":                    "a.json#/x/y a.json#/x x; a.json#/x/y a.json#/x x k",
		"a.json#/z":                      "a.json#/z z",
		"a.json":                         "a.json#/x x; a.json#/z z; a.json#/x x k",
		"revalidate.toml#/checks/z/run":  "revalidate.toml z",
		"revalidate.toml#/commitments/k": "revalidate.toml k",
	} {
		impact, err := AffectedBy(t.Context(), e, []string{address})
		if err != nil {
			t.Fatal(err)
		}
		var paths []string
		for _, touch := range append(impact.Units, impact.Commitments...) {
			paths = append(paths, strings.Join(touch.Path, " "))
		}
		if got := strings.Join(paths, "; "); got != want {
			t.Errorf("%s: %q", address, got)
		}
	}
}

func TestAnAddressIsReadFromHereFirst(t *testing.T) {
	ws := workspacetest.New(t, "revalidate.toml", "", "both", "", "top", "", "sub/both", "")
	files, err := OpenFiles(request(ws.Absolute("sub")))
	if err != nil {
		t.Fatal(err)
	}
	for written, want := range map[string]string{"both#L1": "sub/both#L1", "top": "top", "./top": "sub/top", "../both": "both", ws.Absolute("top"): "top", "../../x": ""} {
		if got, err := files.Address(written); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: %q, %v", written, got, err)
		}
	}
}
