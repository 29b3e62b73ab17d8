package script

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var awkward = []string{
	"two  words", "it's", `"quoted"`, "$(echo ran)", "`echo ran`", "line\nbreak", "*", "[a-z]?", "résumé",
	`back\slash\`, "a;b|c&d>e", "$HOME", "~", "{file}", "a=b", " #x",
}

// inShells runs f with the system's sh, and with bash, which is sh on other systems.
func inShells(t *testing.T, f func(t *testing.T, run func(script, file string, files ...string) string)) {
	for _, shell := range []string{"sh", "bash"} {
		t.Run(shell, func(t *testing.T) {
			program, err := exec.LookPath(shell)
			if err != nil && os.Getenv("CI") != "" {
				t.Fatal("needs " + shell)
			} else if err != nil {
				t.Skip("needs " + shell)
			}
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "bait"), nil, 0o666); err != nil { // for a stray glob to match
				t.Fatal(err)
			}
			f(t, func(script, file string, files ...string) string {
				s, err := Parse(`p() { printf '<%s>' "$@"; }; ` + script)
				if err != nil {
					return err.Error()
				}
				args, env := s.Command(map[string]string{"file": file, "dir": "d d"}, files)
				cmd := &exec.Cmd{Path: program, Args: args, Env: append(os.Environ(), env...), Dir: dir}
				out, err := cmd.CombinedOutput()
				if err != nil {
					t.Errorf("%s: %v", args[2], err)
				}
				return string(out)
			})
		})
	}
}

func TestNamesStayData(t *testing.T) {
	// In want, N stands for the name.
	cases := []struct{ script, want string }{
		{`p {file} "{file}" '{file}'`, "<N><N><N>"},
		{`p {dir}/{file} --in={file}x "a {file} b" 'a "{file}" b' "it's {file}"`, `<d d/N><--in=Nx><a N b><a "N" b><it's N>`},
		{`x=1; p $x{file} "$x{file}" \\{file}`, `<1N><1N><\N>`},
		{`p "$(p {file} "{file}" '{file}')"`, "<<N><N><N>>"},
		{"x=`p {file} \"{file}\" '{file}'`; p \"$x\"", "<<N><N><N>>"},
		{"p \"`p {file} '{file}' \\\"{file}\\\"`\"", "<<N><N><N>>"},
		{"x=`y=\\`p {file}\\`; p \"$y\"`; p \"$x\"", "<<<N>>>"},
		{"cat <<EOF\n{file} '{file}' \"{file}\" $(p {file}) `p {file}`\nEOF", "N 'N' \"N\" <N> <N>\n"},
		{"cat <<-EOF\n\t{file}\n\tEOF", "N\n"},
		{`echo x > ./{file}; p $(( $(wc -l < ./{file}) + 1 )); rm ./{file}`, "<2>"},
		{`x={file}; export y={file}; p "$x" "$y"`, "<N><N>"},
		{`x={file}.go; p ${unset:-{file}} "${unset:-{file}}" "${x#{file}}"`, "<N><N><.go>"},
		{`case bait in {file}) p pattern;; *) p {file};; esac`, "<N>"},
		{`f() { p {file}; }; set -- a; f b`, "<N>"},
		{`sh -c 'printf %s "$1"' sh {file}`, "N"},
		{"file=v; p ${file} \\{file} {file} # it's {dir}", "<v><{file}><N>"},
	}
	inShells(t, func(t *testing.T, run func(string, string, ...string) string) {
		for _, c := range cases {
			for _, name := range awkward {
				if got, want := run(c.script, name), strings.ReplaceAll(c.want, "N", name); got != want {
					t.Errorf("%s\ngot  %q\nwant %q", c.script, got, want)
					break
				}
			}
		}
	})
}

func TestFilesGivesAWordEach(t *testing.T) {
	want := "<" + strings.Join(awkward, "><") + ">"
	inShells(t, func(t *testing.T, run func(string, string, ...string) string) {
		for _, script := range []string{
			`p {files}`, `p "{files}"`, `p '{files}'`, `printf %s "$(p {files})"`,
			`for f in {files}; do p "$f"; done`,
			`set -eu -o noglob; p {files}`,
			`f() { shift; p "$@"; }; f x {files}`,
			`set -- {files}; while [ $# -gt 0 ]; do p "$1"; shift; done`,
			`echo "checking {files}" >/dev/null; p {files}`,
		} {
			if got := run(script, "", awkward...); got != want {
				t.Errorf("%s\ngot  %q\nwant %q", script, got, want)
			}
		}
	})
}

var refused = map[string]string{
	`cat "{file}`:                           "does not parse",
	"true\ncat <<'EOF'\n{file}\nEOF":        "{file} in line 3 of run cannot be filled safely in a quoted here-document",
	"cat <<\\EOF\n{file}\nEOF":              "quoted here-document",
	"cat <<{file}\n{file}\n":                "run",
	`echo $(( {file} + 1 ))`:                "arithmetic",
	`[[ {file} -eq 1 ]]`:                    "arithmetic",
	`echo ${x:{file}}`:                      "run",
	`echo $'{file}'`:                        "$'...'",
	`echo "${x#'{file}'}"`:                  "single quotes",
	"echo `echo \\\\{file}`":                "backquotes",
	`sh -c 'cat {file}'`:                    "another shell",
	`"$SHELL" -c "cat {file}"`:              "another shell",
	`env /bin/bash -eo pipefail -c {file}`:  "another shell",
	"bash -e <<EOF\ncat {file}\nEOF":        "fed to another shell",
	`command eval cat {file}`:               "eval",
	`trap 'rm {file}.tmp' EXIT`:             "trap",
	`ssh host cat {file}`:                   "ssh",
	`f() { lint {files}; }; f`:              "inside a function",
	`shift; lint {files}`:                   "after shift",
	`set -- a; lint {files}`:                "after shift or set",
	`set -e a; lint {files}`:                "after shift or set",
	`while x; do lint {files}; shift; done`: "after shift",
	`lint --in={files}`:                     "joined",
	`lint "{files} "`:                       "joined",
	`x={files}`:                             "single word",
	`lint < {files}`:                        "single word",
	"xargs lint <<EOF\n{files}\nEOF":        "single word",
}

func TestUnsafePlacesAreRefused(t *testing.T) {
	for script, want := range refused {
		if _, err := Parse(script); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "\n  ") {
			t.Errorf("%s\ngot %v, want %q and a hint", script, err, want)
		}
	}
}

func TestScriptWithoutPlaceholdersIsUntouched(t *testing.T) {
	for _, run := range []string{`not (valid "shell ${file} \{dir} {a,b} {`, "true # {files}"} {
		s, err := Parse(run)
		if err != nil {
			t.Fatal(err)
		}
		args, env := s.Command(map[string]string{"file": "a"}, []string{"b"})
		if !slices.Equal(args, []string{"sh", "-c", run}) || env != nil || s.Uses("file") || s.Uses("files") {
			t.Errorf("%s: args %q, env %q", run, args, env)
		}
	}
}

func TestOnlyUsedValuesArePassed(t *testing.T) {
	s, err := Parse("judge {text} {address} {text}")
	if err != nil {
		t.Fatal(err)
	}
	_, env := s.Command(map[string]string{"file": "f", "text": "t", "address": "a"}, nil)
	if want := []string{"REVALIDATE_TEXT=t", "REVALIDATE_ADDRESS=a"}; !slices.Equal(env, want) || !s.Uses("text") || s.Uses("file") {
		t.Errorf("env = %q, want %q", env, want)
	}
}

// FuzzParse runs nothing. It checks that a filled script still parses, and has nothing left to fill.
func FuzzParse(f *testing.F) {
	for script := range refused {
		f.Add(script)
	}
	f.Add("a {file} \"{dir}\" '{text}' `b {files}` ${x:-{part}} <<E # {file}\n{address}\nE")
	f.Fuzz(func(t *testing.T, run string) {
		s, err := Parse(run)
		if err != nil {
			return
		}
		if len(s.uses) == 0 {
			if s.source != run {
				t.Fatalf("changed to %q", s.source)
			}
			return
		}
		if _, err := parseShell(s.source); err != nil {
			t.Fatalf("%q: %v", s.source, err)
		}
		if again, err := Parse(s.source); err != nil || len(again.uses) > 0 {
			t.Fatalf("%q still has placeholders: %v", s.source, err)
		}
	})
}
