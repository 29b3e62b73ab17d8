package source

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"revalidate/checkers"
)

// Parser asks the language's own compiler whether it accepts a module. Tree-sitter
// accepts more, and a function that no test reaches must still fail the tests that load it.
//
// It talks to a process that reads a line of JSON for each file, and answers
// "revalidate: yes" or "revalidate: no". Without an answer the module counts byte for byte.
type Parser struct {
	// Topic keeps apart the answers of different compilers.
	Topic string
	// Command returns the process to start, and how to clean up after it.
	Command func(w checkers.Workspace) (cmd *exec.Cmd, done func(), err error)

	mu      sync.Mutex
	in      io.WriteCloser
	out     *os.File
	answers *bufio.Scanner
	stop    func()
	broken  bool
}

const answerTimeout = 30 * time.Second

// Loaded notes that the runner has compiled a module, which saves asking.
func (p *Parser) Loaded(w checkers.Workspace, file string) {
	_, _ = w.Files().Derive(file, p.Topic, func([]byte) string { return "yes" }) // a file that cannot be read has no answer to keep
}

func (p *Parser) accepts(ctx context.Context, w checkers.Workspace, file string) bool {
	answer, _ := w.Files().Derive(file, p.Topic, func(data []byte) string { return p.ask(ctx, w, file, data) })
	return answer == "yes"
}

func (p *Parser) ask(ctx context.Context, w checkers.Workspace, file string, data []byte) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.broken || p.stop == nil && p.start(w) != nil {
		return "unknown"
	}
	out := p.out
	defer context.AfterFunc(ctx, func() { _ = out.Close() })()
	defer time.AfterFunc(answerTimeout, func() { _ = out.Close() }).Stop()
	request, _ := json.Marshal(map[string]any{"path": file, "data": append([]byte{}, data...)}) // both can be encoded
	go func(in io.Writer) { _, _ = in.Write(append(request, '\n')) }(p.in)                      // a failure shows as no answer
	for p.answers.Scan() {
		if answer, ok := strings.CutPrefix(p.answers.Text(), "revalidate: "); ok {
			return answer
		}
	}
	p.stop()
	p.stop, p.broken = nil, true
	return "unknown"
}

func (p *Parser) start(w checkers.Workspace) error {
	cmd, done, err := p.Command(w)
	if err != nil {
		return err
	}
	var theirs *os.File
	if p.out, theirs, err = os.Pipe(); err == nil {
		cmd.Stdout = theirs
		if p.in, err = cmd.StdinPipe(); err == nil {
			err = cmd.Start()
		}
		_ = theirs.Close()
	}
	if err != nil {
		_ = p.out.Close()
		done()
		return err
	}
	p.answers = bufio.NewScanner(p.out)
	p.stop = func() {
		_, _, _ = p.in.Close(), p.out.Close(), cmd.Process.Kill()
		_ = cmd.Wait()
		done()
	}
	return nil
}

func (p *Parser) stopServing() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stop != nil {
		p.stop()
	}
	p.stop, p.broken = nil, false
}
