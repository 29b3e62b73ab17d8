package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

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
