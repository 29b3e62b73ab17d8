//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestReportIsBounded(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("wördy ", 40)
	var config strings.Builder
	fmt.Fprintf(&config, "[checks.lint]\neach = 'src/*'\nrun = '''for i in 1 2 3 4 5 6 7 8 9; do echo {file}:$i: %s%[1]s; done; exit 1'''\n", long)
	for i := range 30 {
		fmt.Fprintf(&config, "[commitments.c%d]\nstatement = %q\nchecks = ['lint']\n[checks.dead%[1]d]\nrun = 'true'\ninputs = ['scr/*']\n", i, long)
	}
	s := newSandbox(t, config.String())
	for i := range 30 {
		s.write(fmt.Sprintf("src/%s%d", long[:140], i), "")
	}
	for _, c := range []struct {
		code int
		args string
	}{{1, "run"}, {1, "status"}, {0, "why lint"}, {0, "why c1"}} {
		out := s.exits(c.code, strings.Fields(c.args)...)
		if s.says(out, "FAIL lint:src/", "--max-bytes 0"); len(out) > 4096 {
			t.Errorf("%s printed %d bytes", c.args, len(out))
		}
	}
	out := s.exits(1, "status", "--max-bytes", "1000")
	if s.says(out, "30 failed, 30 errors", "revalidate log lint\n"); len(out) > 1000 {
		t.Errorf("--max-bytes 1000 printed %d bytes", len(out))
	}
	if n := strings.Count(s.exits(1, "status", "--max-bytes", "0"), long+strings.TrimSpace(long)); n != 30*9 {
		t.Errorf("--max-bytes 0 shows %d lines of output whole, want all %d", n, 30*9)
	}
}
