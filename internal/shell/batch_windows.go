package shell

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"unicode"
)

// QuoteForBatch prepares a command that may be a batch file, as npm and all that it installs are. Those are run by cmd.exe,
// which does not follow the quoting of package exec: it would take the file name a&b.js for two commands. Call it last before the start.
func QuoteForBatch(cmd *exec.Cmd) {
	if extension := strings.ToLower(filepath.Ext(cmd.Path)); extension != ".cmd" && extension != ".bat" {
		return
	}
	words := []string{batchWord(cmd.Path)}
	for _, arg := range cmd.Args[1:] {
		if strings.ContainsAny(arg, "\r\n") {
			cmd.Err = errors.New("a batch file cannot be given an argument with a line break")
		}
		words = append(words, batchWord(arg))
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.Path, cmd.Env = filepath.Join(os.Getenv("SystemRoot"), "System32", "cmd.exe"), append(cmd.Environ(), "REVALIDATE_PERCENT=%")
	cmd.SysProcAttr.CmdLine = `cmd.exe /d /v:off /s /c "` + strings.Join(words, " ") + `"`
}

// batchWord quotes a word unless it is plain, since a batch file sees the quotes.
func batchWord(word string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`#$*+-./:?@\_`, r)
	}
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	// The program behind the batch file halves the backslashes before a quote.
	word = regexp.MustCompile(`(\\*)("|$)`).ReplaceAllString(word, "$1$1$2$2")
	// Nothing escapes a percent sign, but the value of a variable is not expanded again.
	return `"` + strings.ReplaceAll(word, "%", "%REVALIDATE_PERCENT%") + `"`
}
