package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"revalidate/internal/environ"
)

// run runs a script with the sh of an environment, in a new folder, and returns its exit code and what it printed on stdout.
func run(t *testing.T, env environ.Env, script string) (code int, output string) {
	t.Helper()
	args, _, err := NewFinder(env).Resolve([]string{"sh", "-c", script, "sh", "a b", "-e", "it's"}, false)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = t.TempDir()
	for name, text := range map[string]string{"lines": "good\nbad\n", "check.sh": "#!/bin/sh -e\necho \"$0 $1 $SHARED $own\"\ntest \"$1\" = good\necho checked\n"} {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), string(out)
}

func TestAgreesWithSh(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil && os.Getenv("CI") == "" {
		t.Skip("sh is not installed")
	}
	const agreed = `true
		exit 3
		printf '%s|' "$0" "$#" "$@"
		false; true
		set -e; false; echo on
		set -eu; echo $unset; echo on
		set -e; x=$(false); echo on
		set -e; (false; echo on); echo on
		set -e; f() { false; echo on; }; f; echo on
		set -e; false || true; ! true; false && true; echo on
		set -e; true | false; echo on
		set -e; for x in 1 2; do test $x = 2; done; echo on
		echo ${unset:?}; echo on
		false | true
		echo a | exit 0; false
		echo a | read x; test "$x" = a
		while read x; do test $x = good; done < lines
		while read x; do test $x = bad; done < lines
		while read x; do test $x = bad || continue; done < lines; echo $?
		while read x; do test $x = bad && break; done < lines
		while read x; do while read y; do false; done < lines; done < lines
		cat lines | while read x; do test $x = good || exit 4; done
		f() { while read x; do return 5; done < lines; }; f
		until test "$x"; do x=1; false; done
		false; while false; do :; done
		for x in 1 2; do test $x = 1; done
		for f in *.sh none*; do echo $f; done
		if false; then :; fi
		case a in a) false;; esac
		test "" -eq 0
		[ many -lt 10 ]
		[ ! many -gt 10 ]
		[ " 7" -lt 10 ] && [ "$2" = -e ] && [ x != -eq ]
		test $((7 / 2 + 7 % 2)) -eq 4
		cat < missing
		echo a > missing/file
		cd missing
		false & wait $!
		echo $(echo a; exit 1) >&2; echo b 2>&1 > /dev/null
		own=1; export SHARED=2; ./check.sh good
		./check.sh bad
		sh check.sh bad
		sh -ec 'false; echo on'; echo $?
		sh -c 'exit 0'; false
		export A=1; A=2 env | grep ^A=; unset A; env | grep ^A=
		command -v no-such-program || echo absent
		exec false; true
		grep -q bad lines && ! grep -q ugly lines`
	for script := range strings.SplitSeq(agreed, "\n\t\t") {
		want, wantOutput := run(t, os.Environ(), script)
		got, output := run(t, nil, script)
		if (got == 0) != (want == 0) || got >= exitCannotRun || want > 2 && got != want || output != wantOutput {
			t.Errorf("%s\nexits with %d and prints %q; sh exits with %d and prints %q", script, got, output, want, wantOutput)
		}
	}
}

func TestGivesNoVerdictOnWhatItCannotRun(t *testing.T) {
	const refused = `! no-such-program
		test -z "$(no-such-program 2>/dev/null)"
		no-such-program | true
		sh missing.sh; true
		./lines; true
		sh -c 'if'; true
		test $((1 / 0)) = 1
		n=0; test $((1 % n)) = 1
		test "$(<missing)" = 1
		cmp <(echo a) <(echo b)
		! echo a 3>&1
		! echo a >&3
		! echo a >| file
		[[ many -lt 10 ]]
		trap 'exit 1' EXIT
		set -eC; false; true
		eval 'while read x; do false; done < lines'
		. ./missing; true
		command test many -lt 10
		! kill -0 $$`
	for script := range strings.SplitSeq(refused, "\n\t\t") {
		if code, _ := run(t, nil, script); code != exitCannotRun && code != exitNotFound {
			t.Errorf("%s\nexits with %d", script, code)
		}
	}
}

func TestPathExtendedWithColonsSuitsWindows(t *testing.T) {
	if got := withSemicolons(`C:/a/bin:tools:D:\b;"C:\c d"`); got != `C:/a/bin;tools;D:\b;"C:\c d"` {
		t.Errorf("got %s", got)
	}
}
