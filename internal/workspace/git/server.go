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

// server is a run of git that answers one request after another. It starts with the first.
type server struct {
	cmd *exec.Cmd

	mu     sync.Mutex
	in     io.WriteCloser
	out    *bufio.Reader
	pipe   io.Closer
	stderr bytes.Buffer
	// err is why it answers no more. After a reply that was not read in full, the next could be taken for another's.
	err error
}

// ask sends a request, and has read take in the whole reply.
func (s *server) ask(request string, read func(*bufio.Reader) error) error {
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

func (s *server) start() error {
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

func (s *server) stop() {
	if s.in != nil {
		_, _ = s.in.Close(), s.pipe.Close()
		_ = s.cmd.Wait() // it may have been cut off in mid-reply
		s.in = nil
	}
}

func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	s.err = errors.New("the repository is closed")
}
