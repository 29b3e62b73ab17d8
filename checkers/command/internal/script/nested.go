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
	switch path.Base(word) {
	case "sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "fish", "csh", "tcsh":
		return true
	}
	return false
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
