//go:build unix

package main

import (
	"fmt"
	"testing"

	"revalidate/internal/scripttest"
)

// Each job has an empty store, and starts only when the one before it has shared its receipts.
func TestShardsMeetThroughTheSharedCache(t *testing.T) {
	scripttest.Requires(t, "python:pytest")
	s, _ := newRemoteSandbox(t, "[checks.tests]\nuse = 'pytest'\n")
	s.write(".gitignore", "__pycache__\n")
	s.write("lib.py", "SETTINGS = {'rate': 1}\ndef one(): return 1\n")
	s.write("conftest.py", "import os, pytest\n@pytest.fixture(autouse=True)\ndef note(request):\n    with open(os.environ['RAN'], 'a') as f: f.write(request.node.name + '\\n')\n")
	tests := func(name, body string) {
		s.write("test_"+name+".py", fmt.Sprintf("import lib, time\ndef test_%s(): %s\n", name, body))
	}
	tests("a", "lib.one(); time.sleep(0.5)")
	tests("b", "assert lib.SETTINGS['rate'] == 1")
	tests("c", "lib.one()")
	tests("d", "lib.one()")
	shard := func(part string, ran ...string) {
		t.Helper()
		s.clone().exits(0, "gate", "--shard", part, "--remote-write")
		s.ran(ran...)
	}
	shard("1/2", "test_a", "test_c")
	shard("2/2", "test_b", "test_d")
	s.clone().exits(0, "gate", "--require-receipts")
	s.ran()

	// The times come from the shared cache too.
	s.write("lib.py", "SETTINGS = {'rate': 1}\ndef one(): return 0 + 1\n")
	shard("2/2", "test_c", "test_d")
	shard("1/2", "test_a")
	s.clone().exits(0, "gate", "--require-receipts")
	s.ran()

	// A shard passes although its test breaks one that another has passed.
	tests("a", "lib.SETTINGS['rate'] = 2")
	tests("b", "assert 1 == lib.SETTINGS['rate']")
	shard("2/2", "test_b")
	shard("1/2", "test_a")
	s.says(s.clone().exits(1, "gate", "--require-receipts"), "FAIL tests:test_b.py::test_b")
}
