package starter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// command is a call of a tool that gives a verdict. Without args, it stands for any call of the tool.
type command struct{ dir, tool, args string }

// A judge reads the body of a script or target. It accepts only what it knows to leave the project's
// files alone and to end by itself.
type judge struct {
	*project
	dir      string
	makefile *makefile

	// why is the first reason for doubt, and lacks the first program that is not installed.
	why, lacks string
	commands   []command
	// asserts is set by a program such as test or diff, and snapshots by a test runner that saves
	// new snapshots unless it is told that it runs in CI.
	asserts, snapshots bool

	inScript bool     // programs are also looked for in node_modules
	moved    bool     // after cd, files cannot be looked up
	stack    []string // the scripts and targets that led here
	steps    int
}

func (j *judge) doubt(format string, args ...any) {
	why := fmt.Sprintf(format, args...)
	if len(j.stack) > 1 || len(j.stack) == 1 && j.hooked() {
		why += " (in " + j.stack[len(j.stack)-1] + ")"
	}
	j.why = cmp.Or(j.why, why)
}

func (j *judge) hooked() bool {
	return strings.HasPrefix(j.stack[0], "script pre") || strings.HasPrefix(j.stack[0], "script post")
}

func (j *judge) unknown(text string) {
	j.doubt("`%s` is not known to be read-only and to end by itself", brief(text))
}

func brief(text string) string {
	if runes := []rune(text); len(runes) > 50 {
		return string(runes[:47]) + "..."
	}
	return text
}

// maxSteps bounds the work on scripts or targets that call each other many times over.
const maxSteps = 1000

// enter judges a script or target that the current one leads to.
func (j *judge) enter(kind, name string, body func()) {
	name = kind + " " + name
	switch j.steps++; {
	case j.why != "":
	case slices.Contains(j.stack, name):
		j.doubt("%s calls itself", name)
	case j.steps > maxSteps:
		j.doubt("it calls too many others to follow")
	default:
		j.stack = append(j.stack, name)
		body()
		j.stack = j.stack[:len(j.stack)-1]
	}
}

// shell judges every command of a script, whether or not it would be reached.
func (j *judge) shell(script string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		j.doubt("`%s` is not a valid shell command", brief(script))
		return
	}
	outer := j.moved
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			if n.Background || n.Coprocess {
				j.doubt("it starts a process in the background")
			}
		case *syntax.Redirect:
			j.redirect(n, script[n.Word.Pos().Offset():n.Word.End().Offset()])
		case *syntax.CallExpr:
			for _, a := range n.Assigns {
				j.variable(a.Name.Value + "=" + value(a.Value))
			}
			args := make([]string, len(n.Args))
			for i, w := range n.Args {
				args[i] = value(w)
			}
			j.call(args)
		case *syntax.WhileClause, *syntax.CStyleLoop:
			j.doubt("it has a loop that may not end")
		case *syntax.FuncDecl, *syntax.DeclClause, *syntax.CoprocClause:
			j.unknown(script[n.Pos().Offset():n.End().Offset()])
		}
		return j.why == ""
	})
	j.moved = outer
}

func (j *judge) redirect(r *syntax.Redirect, asWritten string) {
	target := value(r.Word)
	switch r.Op {
	case syntax.RdrIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
	default:
		if !listed("/dev/null /dev/stderr /dev/stdout", target) && (r.Op != syntax.DplOut || !listed("1 2", target)) {
			j.doubt("it writes to %s", brief(asWritten))
		}
	}
}

// opaque stands in a word for a part whose value is not known, and so might be any flag.
const opaque = "${...}"

// value returns a word as the program would see it.
func value(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	return partsValue(w.Parts)
}

func partsValue(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			b.WriteString(strings.ReplaceAll(p.Value, `\`, ""))
		case *syntax.SglQuoted:
			if b.WriteString(p.Value); p.Dollar {
				b.WriteString(opaque)
			}
		case *syntax.DblQuoted:
			b.WriteString(partsValue(p.Parts))
		case *syntax.CmdSubst:
			if listsNames(p) {
				b.WriteString("NAMES")
			} else {
				b.WriteString(opaque)
			}
		default:
			b.WriteString(opaque)
		}
	}
	return b.String()
}

// listsNames reports whether a substitution starts with a command that prints files or packages.
func listsNames(s *syntax.CmdSubst) bool {
	if len(s.Stmts) != 1 {
		return false
	}
	cmd := s.Stmts[0].Cmd
	for {
		pipe, ok := cmd.(*syntax.BinaryCmd)
		if !ok || pipe.Op != syntax.Pipe {
			break
		}
		cmd = pipe.X.Cmd
	}
	call, ok := cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) < 2 {
		return false
	}
	name := call.Args[0].Lit()
	return name == "find" || listed("go:list git:ls-files", name+":"+call.Args[1].Lit())
}

// variable judges NAME=VALUE, which can ask for a rewrite as well as a flag can.
func (j *judge) variable(assignment string) {
	name, value, _ := strings.Cut(assignment, "=")
	if risky(name) || strings.HasSuffix(name, "FLAGS") && strings.Contains(value, opaque) ||
		slices.ContainsFunc(strings.Fields(value), func(w string) bool { return w[0] == '-' && risky(w) }) {
		j.unknown(assignment)
	}
}

// call judges one simple command, looking through the programs that only start another.
func (j *judge) call(args []string) {
	if len(args) == 0 {
		return
	}
	name, rest := args[0], args[1:]
	switch {
	case name == "cd":
		j.moved = true
	case listed("env cross-env", name):
		j.need(name)
		for ; len(rest) > 0 && strings.Contains(rest[0], "=") && rest[0][0] != '-'; rest = rest[1:] {
			j.variable(rest[0])
		}
		j.call(rest)
	case name == "npx" && len(rest) > 0:
		j.localCall(rest)
	case listed("python python3", name) && len(rest) > 1 && rest[0] == "-m" && rest[1] == "unittest":
		j.program(name, rest)
	case listed("python python3", name) && len(rest) > 1 && rest[0] == "-m":
		j.need(name)
		j.program(rest[1], rest[2:])
	case listed("npm pnpm yarn bun", name):
		j.packageManagerCall(name, rest)
	case listed("npm-run-all run-s run-p", name):
		j.runAll(name, rest)
	case name == "make":
		j.makeCall(rest)
	default:
		j.program(name, rest)
	}
}

// need notes a program that is not installed.
func (j *judge) need(program string) {
	if j.inScript && (strings.Contains(j.localBin(j.dir, program), "node_modules") || j.nodeInstall(j.dir) == plugAndPlay) {
		return
	}
	j.lacks = cmp.Or(j.lacks, missing(program))
}
