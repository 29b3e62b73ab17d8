package git

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
)

// batchProcess is a git process that answers one request after another. It is started by the first request.
type batchProcess struct {
	cmd *exec.Cmd

	mu     sync.Mutex
	in     io.WriteCloser
	out    *bufio.Reader
	pipe   io.Closer
	stderr bytes.Buffer
	// err is why it answers no more requests. After a reply that was not read in full, the rest could be mistaken for the next reply.
	err error
}

// request sends a request, and calls read, which must consume the whole reply.
func (s *batchProcess) request(request string, read func(*bufio.Reader) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && s.in == nil {
		s.err = s.start()
	}
	if s.err != nil {
		return s.err
	}
	_, err := io.WriteString(s.in, request)
	if err == nil {
		err = read(s.out)
	}
	if err != nil {
		s.stop()
		if line, _, _ := strings.Cut(s.stderr.String(), "\n"); line != "" {
			err = errors.New(line)
		}
		s.err = fmt.Errorf("git stopped answering: %w", err)
	}
	return s.err
}

func (s *batchProcess) start() error {
	s.cmd.Stderr = &s.stderr
	in, err := s.cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err == nil {
		s.in, s.pipe, s.out = in, out, bufio.NewReaderSize(out, 64<<10)
	}
	return err
}

func (s *batchProcess) stop() {
	if s.in != nil {
		_, _ = s.in.Close(), s.pipe.Close()
		_ = s.cmd.Wait() // it may have been cut off in mid-reply
		s.in = nil
	}
}

func (s *batchProcess) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	s.err = errors.New("the repository is closed")
}
