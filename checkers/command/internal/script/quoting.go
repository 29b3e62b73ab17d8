package script

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser is shown a copy of the script in which each slot is its number between two marks, which
// are letters of no meaning to the shell. Slots are then found by content: braces would change how
// some places parse, and positions are unreliable inside backquotes.
const mark, otherLetter = "\ue000", "\ue001"

// setQuoting sets the quoting of every slot, or says why one cannot be filled.
func setQuoting(run string, slots []slot) error {
	var marked strings.Builder
	done := 0
	for i, s := range slots {
		marked.WriteString(strings.ReplaceAll(run[done:s.start], mark, otherLetter))
		marked.WriteString(mark + strconv.Itoa(i) + mark)
		done = s.end()
	}
	marked.WriteString(strings.ReplaceAll(run[done:], mark, otherLetter))
	file, err := parseShell(marked.String())
	if err != nil {
		return fmt.Errorf("run does not parse as a shell script (%w)\n"+
			"  correct it, or move it to a file and pass {%s} as an argument", err, slots[0].name)
	}

	changed := parametersChange(file)
	visit(file, func(path []syntax.Node) {
		pieces := strings.Split(textOf(path[len(path)-1]), mark)
		for i := 1; i < len(pieces) && err == nil; i += 2 {
			number, bad := strconv.Atoi(pieces[i])
			if bad != nil || number < 0 || number >= len(slots) {
				continue
			}
			s := &slots[number]
			var why *refusal
			s.quoting, why = quotingAt(path, strings.HasSuffix(run[:s.start], `\`))
			if why == nil && s.name == "files" && s.quoting != inComment {
				why = checkFiles(path, changed)
			}
			if why != nil {
				err = why.of(run, *s)
			}
		}
	})
	if i := slices.IndexFunc(slots, func(s slot) bool { return s.quoting == notFound }); err == nil && i >= 0 {
		return noWord().of(run, slots[i])
	}
	return err
}

// parseShell tries bash's grammar first: sh may be bash, which finds arithmetic in more places.
func parseShell(text string) (file *syntax.File, err error) {
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX} {
		parser := syntax.NewParser(syntax.Variant(language), syntax.KeepComments(true))
		file, failure := parser.Parse(strings.NewReader(text), "")
		if failure == nil {
			return file, nil
		}
		if err == nil {
			err = failure
		}
	}
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		err = fmt.Errorf("line %d: %s", e.Pos.Line(), e.Text)
	}
	return nil, err
}

// visit calls f for each node, with the nodes from the root down to it.
func visit(root syntax.Node, f func(path []syntax.Node)) {
	var path []syntax.Node
	syntax.Walk(root, func(n syntax.Node) bool {
		if n == nil {
			path = path[:len(path)-1]
		} else {
			path = append(path, n)
			f(path)
		}
		return true
	})
}

func textOf(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Lit:
		return n.Value
	case *syntax.SglQuoted:
		return n.Value
	case *syntax.Comment:
		return n.Text
	}
	return ""
}

// A refusal says where a placeholder stands, and what to write instead. In the hint, {} is the placeholder.
type refusal struct{ where, hint string }

func (r *refusal) of(run string, s slot) error {
	name, line := run[s.start:s.end()], ""
	if strings.Contains(strings.TrimSpace(run), "\n") {
		line = fmt.Sprintf("line %d of ", strings.Count(run[:s.start], "\n")+1)
	}
	return fmt.Errorf("%s in %srun cannot be filled safely %s\n  %s", name, line, r.where, strings.ReplaceAll(r.hint, "{}", name))
}

func noWord() *refusal {
	return &refusal{"in this place", `assign it first, as in name={}, and write "$name" here`}
}

// quotingAt returns the quoting of the text at the end of path. Only the nodes up to the nearest
// statement matter, since each command substitution starts afresh.
func quotingAt(path []syntax.Node, afterBackslash bool) (quoting, *refusal) {
	q := unquoted
	switch leaf := path[len(path)-1].(type) {
	case *syntax.Comment:
		return inComment, nil
	case *syntax.SglQuoted:
		if q = inSingleQuotes; leaf.Dollar {
			return q, &refusal{"inside $'...'", "close the quotes before it: $'...'{}"}
		}
	default:
		switch parent := path[len(path)-2].(type) {
		case *syntax.DblQuoted:
			q = inDoubleQuotes
		case *syntax.Word:
			if r, ok := path[len(path)-3].(*syntax.Redirect); ok && r.Hdoc == parent {
				q = inDoubleQuotes
			}
		default:
			return q, noWord()
		}
	}
	if afterBackslash && slices.ContainsFunc(path, isBackquoted) {
		return q, &refusal{"after a backslash between backquotes", "write $(...) instead of backquotes"}
	}

	for i := len(path) - 2; ; i-- {
		switch n := path[i].(type) {
		case *syntax.Stmt:
			return q, nil
		case *syntax.CallExpr:
			if why := readAsCode(n, path[i+1]); why != nil {
				return q, why
			}
		case *syntax.Redirect:
			stmt, _ := path[i-1].(*syntax.Stmt)
			if why := checkRedirect(stmt, n, path[i+1]); why != nil {
				return q, why
			}
		case *syntax.ParamExp:
			if q == inSingleQuotes { // whether these quotes count depends on the operator and the shell
				return q, &refusal{"in single quotes inside ${...}", "remove the quotes around it"}
			}
		}
		if isArithmetic(path[i], path[i+1]) {
			return q, &refusal{"in arithmetic, where a name would be evaluated", "pass it to a command instead, as in $(( $(wc -l < {}) + 1 ))"}
		}
	}
}

func isBackquoted(n syntax.Node) bool {
	s, ok := n.(*syntax.CmdSubst)
	return ok && s.Backquotes
}

func isArithmetic(parent, child syntax.Node) bool {
	switch n := parent.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		return true
	case *syntax.ParamExp:
		return n.Index == child || n.Slice != nil
	case *syntax.Assign:
		return n.Index == child
	case *syntax.ArrayElem:
		return n.Index == child
	case *syntax.BinaryTest:
		return slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, n.Op.String())
	}
	return false
}

func checkRedirect(stmt *syntax.Stmt, r *syntax.Redirect, word syntax.Node) *refusal {
	switch {
	case r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc && r.Op != syntax.WordHdoc:
		return nil
	case r.Op == syntax.WordHdoc:
	case word == r.Word:
		return &refusal{"as the delimiter of a here-document", "use a fixed word such as EOF"}
	case r.Word.Lit() == "" || strings.Contains(r.Word.Lit(), `\`):
		return &refusal{"in a quoted here-document, where nothing is expanded", "remove the quotes from the delimiter, or pass {} as an argument"}
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && runsItsInput(call) {
		return &refusal{"in a script that is fed to another shell", `pass it as an argument: sh -s {} <<'EOF', with "$1" in the script`}
	}
	return nil
}
