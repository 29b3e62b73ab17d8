package config

import (
	"errors"
	"strings"
	"testing"
)

// These start a valid table, so that the line after them is line 3, or 4 after eachCheck.
const (
	aCheck      = "[checks.a]\nrun = 'x'\n"
	eachCheck   = aCheck + "each = '*'\n"
	aCommitment = "[commitments.c]\nstatement = 's'\n"
)

var mistakes = []struct {
	text          string
	line          int
	message, hint string
}{
	{"[checks.a]\nrun = make", 2, "invalid TOML", "in quotes"},
	{"[checks.a]\nrun = \"make\n", 2, "invalid TOML", "close the quotes"},
	{"[checks.a]\nrun: make", 2, "invalid TOML", `key = "value"`},
	{"[checks.a]\nrun = “make”", 2, "invalid TOML", "straight quotes"},
	{"[checks.a]\nrun\u00a0= 'make'", 2, "invalid TOML", "plain spaces"},
	{"[checks.a]\nrun = \"grep \\d\"", 2, "invalid TOML", "single quotes"},
	{"[checks.unit tests]", 1, "invalid TOML", "need quotes"},
	{"```toml\n" + aCheck, 1, "invalid TOML", "Markdown fence"},
	{"[checks.a]\rrun = 'x'\r", 1, "invalid TOML", "line endings"},
	{aCheck + "<<<<<<< HEAD", 3, "invalid TOML", "merge conflict"},
	{aCheck + "\n# note\nsetup = '''\na\nb\n", 5, "invalid TOML", "starts here"},
	{aCheck + "inputs = ['a'\ntags = []", 4, "invalid TOML", "starts on line 3"},
	{aCheck + "retries = 99999999999999999999", 3, "out of range", "correct it"},
	{aCheck + "run = 'y'", 3, "run is already defined on line 2", "keep one"},
	{aCheck + "[checks.a]", 3, "[checks.a] is already defined on line 1", "rename"},
	{string(monorepo(50)) + "[checks.p0040]", 251, "already defined on line 201", "rename"},
	{strings.Repeat("a.", 200) + "a = 1", 1, "more than 100 parts", "quotes"},

	{"surprise = 1\nversion = 2", 2, "version 2 is newer", "upgrade"},
	{"new syntax\nversion = 3\n[checks", 2, "version 3 is newer", "upgrade"},
	{"version = '1'", 1, "whole number", "version = 1"},
	{aCheck + "version = 1", 3, `unknown key "version"`, "top of the file"},

	{aCheck + "input = ['x']", 3, `check "a": unknown key "input"`, `"inputs"`},
	{aCheck + "depends-on = []", 3, "unknown key", `"needs"`},
	{aCheck + "sandbox = 'x'", 3, "unknown key", "the keys are"},
	{aCheck + "exclude = ['x']", 3, "unknown key", "!src"},
	{"[checks.a]\ncmd = 'x'", 2, "unknown key", `"run"`},
	{"[checks.a]\ncommand = 'x'", 2, "unknown key", `"run"`},
	{"[checks.a]\nrace = 1\nuses = 'x'", 3, "unknown key", `"use"`},
	{"[checks.a]\npackages = []\nuses = 'x'", 3, "unknown key", `"use"`},
	{aCommitment + "check = []", 3, `commitment "c": unknown key`, `"checks"`},
	{"[check.x]\nrun = 'x'", 1, "unknown table [check]", "[checks.x]"},
	{"[tasks.x]\nrun = 'x'", 1, "unknown table", "[checks.x]"},
	{"[lint]\nrun = 'x'", 1, "unknown table", "[checks.lint]"},
	{"hooks = ['edit']", 1, "hooks must be a table", "[hooks]"},
	{"[hooks]\non = ['save']", 2, `unknown event "save"`, `"edit"`},
	{"[hooks]\nbudget = 10", 2, "has no unit", `"10s"`},
	{"[hooks]\nbugdet = '5s'", 2, `unknown key "bugdet" in [hooks]`, `"budget"`},
	{"[hooks]\nclaude = true", 2, `unknown key "claude"`, "revalidate install"},
	{aCheck + "tags = ['slow']\n[hooks]\nskip = ['a', 'slwo']", 5, "no check has that name or tag", `"slow"`},
	{"[servers]\nurl = 'x'", 1, "unknown table", "the top level has"},
	{"[remote]\nurl = 'x'", 2, "must be grpc://", "write it like"},
	{"[remote]\nurl = 'grpc://a:b@c'", 2, "no credentials", "write it like"},
	{"[remote]\nheaders = 'x'", 2, "unknown key", "from the environment"},
	{"[checks.a]\nrun = 'x'\nremote = true", 3, "must be hermetic", "add hermetic"},
	{"[checks.a]\nrun = 'x'\nplatform = ['linux']", 3, "no property", "write it like"},
	{"run = 'x'", 1, "unknown key", "[checks.NAME]"},
	{"[[checks]]\nname = 'x'", 1, "named tables", "[checks.NAME]"},
	{"[[checks.a]]\nrun = 'x'", 1, "not a list", "[checks.a]"},
	{"[checks]\nrun = 'x'", 2, "with a name", "[checks.NAME]"},
	{"[checks]\nlint = 'x'", 2, "must be a table", "[checks.lint]"},
	{"[checks.py3.12]\nrun = 'x'", 1, "unknown key", `[checks."py3.12"]`},

	{aCheck + "inputs = 'src/**'", 3, "must be a list", `inputs = ["src/**"]`},
	{aCheck + "inputs = [\n'a',\n1]", 5, "list of strings", "inputs = ["},
	{aCheck + "manual = 'yes'", 3, "true or false", "without quotes"},
	{"[checks.a]\nrun = ['a']", 2, "must be a string", "&&"},
	{"[checks.a]\nrun = true", 2, "must be a string, not true", `run = "true"`},
	{"[checks.a]\nrun = ' '", 2, "run is empty", "remove"},
	{"[checks.a]\nrun = \"a\\u0000\"", 2, "NUL", "remove"},
	{"[checks.a]", 1, "neither run nor use", "add run"},
	{aCheck + "use = 'x'", 3, "both run (line 2) and use", "keep one"},
	{aCheck + "timeout = 30", 3, "no unit", `"30s"`},
	{aCheck + "timeout = '2 minutes'", 3, "not a duration", `"2m"`},
	{aCheck + "timeout = '0s'", 3, "longer than zero", "24h"},
	{aCheck + "retries = -1", 3, "negative", "retries = 0"},
	{aCheck + "retries = 1.5", 3, "whole number", "retries = 2"},
	{aCheck + "env = ['CC=gcc']", 3, "cannot set CC", `"CC"`},
	{aCheck + "env = ['${CC}']", 3, "not a variable's name", `"CC"`},
	{aCheck + "env = ['AWS_*']", 3, "not a variable's name", "in full"},
	{aCheck + "env = {CC = 'gcc'}", 3, "must be a list", "values in run"},
	{aCheck + "hermetic = true\ntrace = false", 3, "trace = false (line 4)", "remove one"},

	{"[checks.'a:b']\nrun = 'x'", 1, `holds ":"`, `"a-b"`},
	{"[checks.'']\nrun = 'x'", 1, "empty name", "NAME"},
	{aCheck + "[commitments.a]\nstatement = 's'", 3, "check on line 1", "rename"},
	{"[commitments.c]", 1, "neither statement nor source", "add statement"},
	{aCommitment + "source = 'a'", 3, "both statement (line 2) and source", "keep one"},
	{aCheck + "needs = ['lnit']\n[checks.lint]\nrun = 'x'", 3, `unknown check "lnit"`, `"lint" (line 4)`},
	{aCommitment + "checks = ['missing:x']\n" + aCheck, 3, `unknown check "missing"`, "[checks.missing]"},
	{aCommitment + "checks = ['c']", 3, "is a commitment", "checks that back it"},
	{aCommitment + "checks = ['a:x']\n" + aCheck, 3, "has none", "with each"},
	{aCommitment + "checks = ['a:']\n" + eachCheck, 3, "nothing after", `"a"`},
	{eachCheck + "needs = ['b-{dir}']", 4, "unknown check", "after the colon"},

	{aCheck + "inputs = [\n'a',\n'/etc/hosts']", 5, "absolute", "stay inside"},
	{aCheck + `inputs = ['C:\a']`, 3, "absolute", "stay inside"},
	{aCheck + "inputs = ['~/.npmrc']", 3, "absolute", "stay inside"},
	{aCheck + "outputs = ['a/../../b']", 3, "leaves the workspace", "stay inside"},
	{aCheck + "dir = '..'", 3, "leaves the workspace", "stay inside"},
	{aCheck + "inputs = ['**/../a']", 3, "after a wildcard", "without"},
	{aCheck + "inputs = ['{a,../b}/*']", 3, "inside braces", "each alternative"},
	{aCheck + "inputs = ['*.{go,js']", 3, "{ that is not closed", `\{`},
	{aCheck + "inputs = ['*.[ch/a']", 3, "[ that is not closed", `\[`},
	{aCheck + `optional_inputs = ['conf\local.env']`, 3, "backslash", "with /"},
	{aCheck + "inputs = ['!a']", 3, "only exclusions", `["**", "!a"]`},
	{aCheck + "inputs = ['a', '']", 3, "empty entry", "remove"},
	{aCheck + "inputs = ['a', '!']", 3, "names no file", "write a path"},
	{aCheck + "inputs = ['#a']", 3, "names no file", "write a path"},
	{aCheck + "inputs = ['a/#b']", 3, "selector on a folder", `\#`},
	{aCheck + "inputs = ['a', '!a#b']", 3, "excludes a region", `\#`},
	{aCheck + "each = '!a'", 3, "exclusion", "narrower"},
	{aCheck + "each = '.'", 3, "whole workspace", `"*/"`},
	{aCheck + "outputs = ['!a']", 3, "exclusion", "narrower"},
	{aCheck + "outputs = ['.']", 3, "whole workspace", "name the files"},
	{aCheck + "outputs = ['a#b']", 3, "whole files", `"a"`},
	{aCommitment + "about = ['!a']", 3, "exclusion", "narrower"},

	{"[checks.a]\nrun = 'x \"#\" {file}'", 2, "has no each", "add each"},
	{"[checks.a]\nrun = 'x \\\\{text}'", 2, "has no each", "add each"},
	{aCheck + "inputs = ['{dir}/a']", 3, "has no each", "add each"},
	{"[checks.a]\neach = '*'\nrun = 'x ${fil} {a,b} {fiel}'", 3, "{fiel} is no placeholder", "did you mean {file}?"},
	{eachCheck + "inputs = ['{files}']", 4, "{files} is not filled in inputs", "only in run"},
	{eachCheck + "setup = 'x {file}'", 4, "not filled in setup", "needs and dir"},
	{aCommitment + "about = ['{file}']", 3, "not filled in about", `\{file}`},
	{"[checks.a]\neach = '*'\nrun = 'x {files} {text}'", 3, "{text} in run stands for one unit", "use {file}"},
	{"[checks.a]\neach = '*'\nrun = 'x {files}'\ndir = '{dir}'", 4, "{dir} in dir stands for one unit", "use {file}"},
}

func TestMistakesAreLocatedAndExplained(t *testing.T) {
	for _, m := range mistakes {
		c, err := Parse([]byte(m.text))
		e, ok := errors.AsType[*Error](err)
		if !ok || c != nil || e.Line != m.line || !strings.Contains(e.Message, m.message) || !strings.Contains(e.Hint, m.hint) {
			t.Errorf("%s\ngot:  %v\nwant: line %d, %q, hint %q", m.text, err, m.line, m.message, m.hint)
		}
	}
}

func TestErrorText(t *testing.T) {
	for want, err := range map[string]*Error{
		"revalidate.toml:14: wrong\n  right": {Line: 14, Message: "wrong", Hint: "right"},
		"revalidate.toml: wrong":             {Message: "wrong"},
	} {
		if err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}
