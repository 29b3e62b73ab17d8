package executor

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"revalidate/cache/remote"
	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/sched"
	"revalidate/internal/workspace/workspacetest"
)

// TestExecutors holds both to the same behaviour. The cluster cannot be reached, so it has to fall back.
func TestExecutors(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil && os.Getenv("CI") == "" {
		t.Skip("sh is not installed")
	}
	local, told := NewLocal(workspacetest.New(t, "sub/file", "text ")), 0
	cluster := &Cluster{
		Client: func() (*remote.Client, error) { return nil, errors.New("no server") },
		Failed: func(error) { told++ }, Local: local, Cores: make(sched.Slots, 1),
	}
	for name, e := range map[string]Executor{"local": local, "cluster": cluster} {
		command := Shell(`cat file; echo "$A" >&2; exit 3`, "sub")
		command.Env = []string{"A=set"}
		if p, err := e.Run(t.Context(), Job{Command: command, Timeout: time.Minute}); err != nil || p.ExitCode != 3 || string(p.Output) != "text set\n" {
			t.Errorf("%s: %+v, %v", name, p, err)
		}
		if _, err := e.Run(t.Context(), Job{Command: Shell("sleep 600", ""), Timeout: time.Millisecond}); !errors.Is(err, checkers.ErrTimeout) {
			t.Errorf("%s: %v", name, err)
		}
		for _, command := range []checkers.Command{Shell("true", ".."), Shell("true", "sub/file"), {Args: []string{"no-such-program"}}} {
			if p, err := e.Run(t.Context(), Job{Command: command, Timeout: time.Minute}); err == nil || p == nil {
				t.Errorf("%s: %+v started", name, command)
			}
		}
	}
	if told != 5 || len(cluster.Cores) > 0 {
		t.Errorf("told of %d failures, with %d cores still taken", told, len(cluster.Cores))
	}
}

func TestAClusterGetsOnlyWhatIsDeclared(t *testing.T) {
	t.Setenv("DECLARED", "1")
	t.Setenv("SECRET", "2")
	j := describe(workspacetest.New(t, "a", "", "b", "", "dist/old", ""), Job{Command: Shell("make", "sub"), Declared: Declared{
		Files: []string{"a"}, Variables: []string{"DECLARED", "UNSET"}, Outputs: []depgraph.Input{{Name: "dist/*"}, {Name: "app"}},
	}})
	if len(j.Files) != 1 || j.Files["a"] == "" || !slices.Equal(j.Env[1:], []string{"DECLARED=1"}) || !strings.HasPrefix(j.Env[0], "PATH=") {
		t.Errorf("files %v, variables %v", j.Files, j.Env)
	}
	if !slices.Equal(j.OutputFiles, []string{"app"}) || !slices.Equal(j.OutputFolders, []string{"dist"}) || !slices.Equal(j.Args[4:], []string{"dist", "", "sub", "sh", "-c", "make"}) {
		t.Errorf("%+v", j)
	}
}

func TestOutputsFromACluster(t *testing.T) {
	ws := workspacetest.New(t, "dist/old", "", "source", "")
	outputs := []depgraph.Input{ws.View().ResolveOutput("dist/*")}
	declared := Declared{Outputs: outputs, OwnOutputs: outputs}
	for _, o := range []remote.Output{{Path: "../x"}, {Path: "/x"}, {Path: "dist/../source"}, {Path: "dist/link", Link: "../../x"}} {
		if err := receive(t.Context(), ws, &remote.Outcome{Outputs: []remote.Output{o}}, declared); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
	if err := receive(t.Context(), ws, &remote.Outcome{Outputs: []remote.Output{{Path: "undeclared", Link: "source"}}}, declared); err != nil {
		t.Fatal(err)
	}
	for rel, want := range map[string]bool{"source": true, "dist/old": false, "undeclared": false} {
		if _, err := os.Lstat(ws.Absolute(rel)); (err == nil) != want {
			t.Errorf("%s: %v", rel, err)
		}
	}
}
