package shell

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// The interpreter differs from sh in places, and often goes on with an exit code of 0. Whatever could
// change a verdict is corrected here, or refused. TestAgreesWithSh has an example of each.

func refuse(what string) { abort(exitCannotRun, what+" is not supported") }

// adapt corrects a script before it runs.
func adapt(file *syntax.File) {
	var loops []*syntax.Stmt
	syntax.Walk(file, func(node syntax.Node) bool {
		if node != nil && !supported(node) {
			refuse(fmt.Sprintf("%s:%s: this syntax", file.Name, node.Pos()))
		}
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll { // or an exit at the end of a pipeline would end the script
				node.Y = &syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{node.Y}}}
			}
		case *syntax.Stmt:
			if _, is := node.Cmd.(*syntax.WhileClause); is {
				loops = append(loops, node)
			}
		}
		return true
	})
	for _, loop := range loops {
		keepStatus(loop)
	}
}

func supported(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.ProcSubst, *syntax.CoprocClause, *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.ExtGlob:
		return false
	case *syntax.CmdSubst: // if the file of $(<file) is missing, the command around it is skipped
		return len(node.Stmts) != 1 || node.Stmts[0].Cmd != nil
	case *syntax.BinaryArithm: // and so it is on a division by zero
		if slices.Contains([]syntax.BinAritOperator{syntax.Quo, syntax.Rem, syntax.QuoAssgn, syntax.RemAssgn}, node.Op) {
			divisor, isWord := node.Y.(*syntax.Word)
			return isWord && isInteger(divisor.Lit()) && strings.Trim(divisor.Lit(), "0") != ""
		}
	case *syntax.Redirect:
		standard := []string{"1", "2", "-"}
		if node.Op == syntax.DplOut && !slices.Contains(standard, node.Word.Lit()) {
			return false
		}
		return (node.N == nil || slices.Contains(standard, node.N.Value)) && !slices.Contains([]syntax.RedirOperator{syntax.RdrInOut, syntax.RdrClob, syntax.DplIn}, node.Op)
	}
	return true
}

// keepStatus makes a while loop end with the status of its last round, which the interpreter forgets.
func keepStatus(stmt *syntax.Stmt) {
	// The first assignment in the loop stands if the round ends with break or continue.
	const template = `{ _loop=0; while :; do _loop=0; _loop=$?; done; (exit $_loop); }`
	parsed, _ := syntax.NewParser().Parse(strings.NewReader(template), "") // it is valid
	block, loop := parsed.Stmts[0].Cmd.(*syntax.Block), stmt.Cmd.(*syntax.WhileClause)
	around := block.Stmts[1].Cmd.(*syntax.WhileClause).Do
	loop.Do = slices.Concat(around[:1], loop.Do, around[1:])
	block.Stmts[1].Cmd, stmt.Cmd = loop, block
}

// checkBuiltin sees each command before it runs, and returns the one to run in its place.
func checkBuiltin(ctx context.Context, args []string) ([]string, error) {
	switch args[0] {
	case ":", "true", "false", "echo", "printf", "read", "cd", "pwd", "exit", "return", "break", "continue", "shift", "unset", "getopts", "exec", "wait", "type":
	case "command":
		if len(args) > 1 && interp.IsBuiltin(args[1]) {
			refuse("command " + args[1])
		}
	case "set":
		if _, err := interp.New(interp.Params(args[1:]...)); err != nil {
			refuse(strings.Join(args, " "))
		}
	case "test", "[":
		return checkTest(ctx, args), nil
	default:
		if interp.IsBuiltin(args[0]) {
			refuse("the command `" + args[0] + "`")
		}
	}
	return args, nil
}

// checkTest decides the comparisons that the interpreter gets wrong: it takes a text such as -e for an operator, and what is no number for 0.
func checkTest(ctx context.Context, args []string) []string {
	words := args[1:]
	if args[0] == "[" && args[len(args)-1] == "]" {
		words = words[:len(words)-1]
	}
	if len(words) == 3 && (words[1] == "=" || words[1] == "!=") {
		return []string{strconv.FormatBool((words[0] == words[2]) == (words[1] == "="))}
	}
	for i := 1; i < len(words)-1; i++ {
		if slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, words[i]) && (!isInteger(words[i-1]) || !isInteger(words[i+1])) {
			_, _ = fmt.Fprintf(interp.HandlerCtx(ctx).Stderr, "test: %q and %q are not both integers\n", words[i-1], words[i+1]) // the status says so too
			return []string{"false"}
		}
	}
	return args
}

func isInteger(text string) bool {
	_, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return err == nil
}
