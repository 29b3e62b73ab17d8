package harness

import (
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestTheFirstErrorEndsAStep(t *testing.T) {
	err := Catch(func() {
		During("edit 1", func() { Check(ErrWrongVerdict) })
		t.Error("the step went on")
	})
	if !errors.Is(err, ErrWrongVerdict) || !strings.HasPrefix(err.Error(), "edit 1: ") {
		t.Errorf("got %v", err)
	}
}

func TestCommands(t *testing.T) {
	s := Side{Dir: t.TempDir(), Env: []string{"WORD=one"}}
	if got := s.Output("sh", "-c", "echo $WORD"); got != "one\n" {
		t.Errorf("got the output %q", got)
	}
	if err := Catch(func() { s.Output("sh", "-c", "exit 3") }); err == nil || !strings.Contains(err.Error(), "exit code 3") {
		t.Errorf("a failure gives %v", err)
	}
	if err := Catch(func() { s.Run(io.Discard, "no-such-program") }); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("a missing program gives %v", err)
	}
	s.Limit = time.Millisecond
	if o := s.Run(io.Discard, "sleep", "3600"); !o.TimedOut || o.Code == 0 {
		t.Errorf("a hang gives %+v", o)
	}
}
