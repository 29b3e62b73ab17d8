package script

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for the part of a word that only the running shell knows.
const unknown = "\x00"

// literal returns a word without its quotes, and with "sh" for a variable that names a shell.
func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil && (part.Param.Value == "SHELL" || part.Param.Value == "BASH") {
				text.WriteString("sh")
			} else {
				text.WriteString(unknown)
			}
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}

// wordsOf returns the words of a call, from the name of what it runs.
func wordsOf(call *syntax.CallExpr) []string {
	var words []string
	for _, arg := range call.Args {
		if word := literal(arg.Parts); len(words) > 0 || word != "command" && word != "builtin" && word != "exec" {
			words = append(words, word)
		}
	}
	return words
}

// readAsCode refuses an argument of call that a shell will parse a second time.
func readAsCode(call *syntax.CallExpr, arg syntax.Node) *refusal {
	words := wordsOf(call)
	at := slices.IndexFunc(call.Args, func(w *syntax.Word) bool { return w == arg }) - (len(call.Args) - len(words))
	if at <= 0 {
		return nil
	}
	switch name := path.Base(words[0]); name {
	case "eval", "trap", "alias":
		return &refusal{"in the code given to " + name, `assign it first, as in name={}, and write "$name" inside single quotes`}
	case "ssh":
		return &refusal{"in the arguments of ssh, which the remote shell parses again", "send the content instead, as in ssh HOST COMMAND < {}"}
	}
	// The shell may be started by another program, as by env, xargs, timeout or find.
	for i, word := range words[:at] {
		if operand, flags := shellOperand(words[i+1:]); isShell(word) && strings.Contains(flags, "c") && i+1+operand == at {
			return &refusal{"in the script of another shell", `pass it as an argument: sh -c 'COMMAND "$@"' sh {}`}
		}
	}
	return nil
}

// runsItsInput reports whether call is a shell that takes its script from standard input.
func runsItsInput(call *syntax.CallExpr) bool {
	words := wordsOf(call)
	for i, word := range words {
		if isShell(word) {
			operand, flags := shellOperand(words[i+1:])
			return !strings.Contains(flags, "c") && (strings.Contains(flags, "s") || i+1+operand == len(words))
		}
	}
	return false
}

func isShell(word string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "fish", "csh", "tcsh"}, path.Base(word))
}

// shellOperand returns the index of the first of a shell's arguments that is no option, and the
// letters of the options before it.
func shellOperand(args []string) (operand int, flags string) {
	for ; operand < len(args); operand++ {
		switch arg := args[operand]; {
		case arg == "--rcfile" || arg == "--init-file":
			operand++
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+"):
			flags += arg[1:]
			if strings.ContainsAny(arg, "oO") {
				operand++
			}
		default:
			return operand, flags
		}
	}
	return len(args), flags
}

// checkFiles refuses a {files} that would not give each file as a word of its own. A file that was
// lost or garbled on the way would pass without having been looked at.
func checkFiles(path []syntax.Node, changed syntax.Pos) *refusal {
	if slices.ContainsFunc(path, isFunction) {
		return &refusal{"inside a function", `call the function with {}, and write "$@" inside it`}
	}
	if changed.IsValid() && path[len(path)-1].Pos().After(changed) {
		return &refusal{"after shift or set with arguments", "move those into a function, which has parameters of its own"}
	}

	at := len(path) - 2
	if _, quoted := path[at].(*syntax.DblQuoted); quoted {
		at--
	}
	const loop = `write it as an argument of its own, or loop: for f in {}; do ... "$f" || exit; done`
	switch parent := path[at-1].(type) {
	case *syntax.CallExpr:
		if words := wordsOf(parent); words[0] == "echo" {
			return nil // it joins its arguments anyway
		}
	case *syntax.WordIter, *syntax.ArrayElem:
	default:
		return &refusal{"where the shell takes a single word", loop}
	}
	if word, ok := path[at].(*syntax.Word); ok {
		if pieces := strings.Split(literal(word.Parts), mark); len(pieces) == 3 && pieces[0] == "" && pieces[2] == "" {
			return nil
		}
	}
	return &refusal{"when joined to other text", loop}
}

func isFunction(n syntax.Node) bool {
	_, ok := n.(*syntax.FuncDecl)
	return ok
}

func isLoop(n syntax.Node) bool {
	switch n.(type) {
	case *syntax.WhileClause, *syntax.ForClause:
		return true
	}
	return false
}

// parametersChange returns the position after which the positional parameters may no longer be the
// files. It is not valid if they always are.
func parametersChange(file *syntax.File) (first syntax.Pos) {
	visit(file, func(path []syntax.Node) {
		call, ok := path[len(path)-1].(*syntax.CallExpr)
		if !ok || first.IsValid() || !changesParameters(wordsOf(call)) || slices.ContainsFunc(path, isFunction) {
			return
		}
		first = call.End()
		if i := slices.IndexFunc(path, isLoop); i >= 0 { // the next round starts above the call
			first = path[i].Pos()
			if loop, ok := path[i].(*syntax.ForClause); ok {
				first = loop.DoPos
			}
		}
	})
	return first
}

func changesParameters(words []string) bool {
	if len(words) > 0 && words[0] == "set" {
		operand, _ := shellOperand(words[1:])
		return 1+operand < len(words) || slices.Contains(words, "--")
	}
	return len(words) > 0 && words[0] == "shift"
}
