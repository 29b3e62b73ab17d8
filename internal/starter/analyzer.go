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

// An analyzer reads the body of a script or target. It accepts only what it knows to leave the project's
// files alone and to end by itself.
type analyzer struct {
	*project
	dir      string
	makefile *makefile

	// why is the first reason to reject the body, and notInstalled names the first program that is not installed.
	why, notInstalled string
	commands          []command
	// asserts is set by a program such as test or diff, and snapshots by a test runner that saves
	// new snapshots unless it is told that it runs in CI.
	asserts, snapshots bool

	inScript bool     // programs are also looked for in node_modules
	moved    bool     // after cd, files cannot be looked up
	stack    []string // the scripts and targets that led here
	steps    int
}

func (a *analyzer) reject(format string, args ...any) {
	why := fmt.Sprintf(format, args...)
	inLifecycleScript := len(a.stack) == 1 && (strings.HasPrefix(a.stack[0], "script pre") || strings.HasPrefix(a.stack[0], "script post"))
	if len(a.stack) > 1 || inLifecycleScript {
		why += " (in " + a.stack[len(a.stack)-1] + ")"
	}
	a.why = cmp.Or(a.why, why)
}

func (a *analyzer) unknown(text string) {
	a.reject("`%s` is not known to be read-only and to end by itself", brief(text))
}

func brief(text string) string {
	if runes := []rune(text); len(runes) > 50 {
		return string(runes[:47]) + "..."
	}
	return text
}

// maxSteps bounds the work on scripts or targets that call each other many times over.
const maxSteps = 1000

// enter analyzes a script or target that the current one leads to.
func (a *analyzer) enter(kind, name string, body func()) {
	name = kind + " " + name
	switch a.steps++; {
	case a.why != "":
	case slices.Contains(a.stack, name):
		a.reject("%s calls itself", name)
	case a.steps > maxSteps:
		a.reject("it calls too many others to follow")
	default:
		a.stack = append(a.stack, name)
		body()
		a.stack = a.stack[:len(a.stack)-1]
	}
}

// shell analyzes every command of a script, whether or not it would be reached.
func (a *analyzer) shell(script string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		a.reject("`%s` is not a valid shell command", brief(script))
		return
	}
	outer := a.moved
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			if n.Background || n.Coprocess {
				a.reject("it starts a process in the background")
			}
		case *syntax.Redirect:
			a.redirect(n, script[n.Word.Pos().Offset():n.Word.End().Offset()])
		case *syntax.CallExpr:
			for _, assign := range n.Assigns {
				a.variable(assign.Name.Value + "=" + value(assign.Value))
			}
			args := make([]string, len(n.Args))
			for i, w := range n.Args {
				args[i] = value(w)
			}
			a.call(args)
		case *syntax.WhileClause, *syntax.CStyleLoop:
			a.reject("it has a loop that may not end")
		case *syntax.FuncDecl, *syntax.DeclClause, *syntax.CoprocClause:
			a.unknown(script[n.Pos().Offset():n.End().Offset()])
		}
		return a.why == ""
	})
	a.moved = outer
}

func (a *analyzer) redirect(r *syntax.Redirect, asWritten string) {
	target := value(r.Word)
	switch r.Op {
	case syntax.RdrIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
	default:
		if !listed("/dev/null /dev/stderr /dev/stdout", target) && (r.Op != syntax.DplOut || !listed("1 2", target)) {
			a.reject("it writes to %s", brief(asWritten))
		}
	}
}

// unknownWord stands in a word for a part whose value is not known, and so might be any flag.
const unknownWord = "${...}"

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
				b.WriteString(unknownWord)
			}
		case *syntax.DblQuoted:
			b.WriteString(partsValue(p.Parts))
		case *syntax.CmdSubst:
			if listsNames(p) {
				b.WriteString("NAMES")
			} else {
				b.WriteString(unknownWord)
			}
		default:
			b.WriteString(unknownWord)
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

// variable analyzes NAME=VALUE, which can ask for a rewrite as well as a flag can.
func (a *analyzer) variable(assignment string) {
	name, value, _ := strings.Cut(assignment, "=")
	if risky(name) || strings.HasSuffix(name, "FLAGS") && strings.Contains(value, unknownWord) ||
		slices.ContainsFunc(strings.Fields(value), func(w string) bool { return w[0] == '-' && risky(w) }) {
		a.unknown(assignment)
	}
}

// call analyzes one simple command, looking through the programs that only start another.
func (a *analyzer) call(args []string) {
	if len(args) == 0 {
		return
	}
	name, rest := args[0], args[1:]
	switch {
	case name == "cd":
		a.moved = true
	case listed("env cross-env", name):
		a.need(name)
		for ; len(rest) > 0 && strings.Contains(rest[0], "=") && rest[0][0] != '-'; rest = rest[1:] {
			a.variable(rest[0])
		}
		a.call(rest)
	case name == "npx" && len(rest) > 0:
		a.localCall(rest)
	case listed("python python3", name) && len(rest) > 1 && rest[0] == "-m" && rest[1] == "unittest":
		a.program(name, rest)
	case listed("python python3", name) && len(rest) > 1 && rest[0] == "-m":
		a.need(name)
		a.program(rest[1], rest[2:])
	case listed("npm pnpm yarn bun", name):
		a.packageManagerCall(name, rest)
	case listed("npm-run-all run-s run-p", name):
		a.runAll(name, rest)
	case name == "make":
		a.makeCall(rest)
	default:
		a.program(name, rest)
	}
}

// need notes a program that is not installed.
func (a *analyzer) need(program string) {
	if a.inScript && (strings.Contains(a.localBin(a.dir, program), "node_modules") || a.nodeInstall(a.dir) == plugAndPlay) {
		return
	}
	a.notInstalled = cmp.Or(a.notInstalled, missing(program))
}
