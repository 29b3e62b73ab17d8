package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

// safety compares verdicts. The sides share the user's build cache, but the project's own packages
// are built apart, since their paths differ.
func (b *bench) safety() {
	b.begin("", "")
	// An edit that hangs every test would cost a timeout for each. The budget leaves such tests
	// stale, and does not touch what matters here: the passes that are reused.
	budget := "--budget=" + (3 * b.timeout).String()
	j := comparer{
		tests: b.tests,
		plain: func(tests ...string) plainRun {
			return b.language.test(b.plain, request{timeout: b.timeout, tests: tests})
		},
		retry: func() ourRun { return b.revalidate(budget, "--retry") },
	}
	b.eachEdit(b.language.edits(b.plain, true), func(r record) bool {
		if plain, ours := b.runBoth(&r, false, budget); !plain.broken {
			r.comparison = j.compare(plain, ours)
			b.save(r)
		}
		return r.Failed > 0
	})
}

// speed times both sides. Each has a build cache of its own, and both start from the same one, which
// holds the dependencies and not the project. Edits are drawn from all code, covered or not.
func (b *bench) speed() {
	cache := func(name string) string { return filepath.Join(b.scratch, name+"-cache") }
	primed := harness.Must(filepath.Abs(cmp.Or(b.primed, cache("primer"))))
	primer := b.newSide("primer", primed)
	if _, compiled := b.language.(*golang); compiled {
		primer.Output("go", "test", "-run=^$", "./...")
	}
	edits := b.language.edits(primer, false)
	harness.Check(errors.Join(os.MkdirAll(primed, 0o777), os.CopyFS(cache("plain"), os.DirFS(primed)), os.CopyFS(cache("ours"), os.DirFS(primed))))
	b.begin(cache("plain"), cache("ours"))
	b.noOp()
	peer, hasPeer := b.language.(peerRunner)
	if hasPeer = hasPeer && b.peer; hasPeer {
		peer.runAffected(b.plain, nil, b.timeout)
	}
	b.eachEdit(edits, func(r record) bool {
		plain, ours := b.runBoth(&r, true)
		if plain.broken {
			return false
		}
		r.Failed, r.Disagree = len(withVerdict(plain.tests, failed)), plain.ok != ours.OK
		if hasPeer {
			picked := peer.runAffected(b.plain, r.Edit, b.timeout)
			r.Peer, r.PeerRan = picked.cost, len(withVerdict(picked.tests, passed))+len(withVerdict(picked.tests, failed))
		}
		b.save(r)
		return true
	})
}

// noOp times a run after no edit, and has strace list the programs that another such run starts.
func (b *bench) noOp() {
	r := record{Step: stepNoOp}
	if _, err := exec.LookPath("strace"); err == nil {
		log := filepath.Join(b.scratch, "strace.log")
		b.ours.Output("strace", "-f", "-qq", "-e", "trace=execve,execveat", "-o", log, b.binary, "run")
		if r.Started = programs(string(harness.Must(os.ReadFile(log)))); len(r.Started) == 0 {
			harness.Failf("strace did not even see %s start", b.binary)
		}
	}
	b.runBoth(&r, true)
	b.save(r)
}

// programs returns the names of the programs in a log of strace.
func programs(log string) (names []string) {
	for line := range strings.Lines(log) {
		if call, rest, ok := strings.Cut(line, `"`); ok && strings.Contains(call, "execve") {
			file, _, _ := strings.Cut(rest, `"`)
			names = append(names, filepath.Base(file))
		}
	}
	return names
}

// comparison is how the two sides' verdicts differ after one edit.
type comparison struct {
	// Failed counts the tests that the plain runner fails, flaky ones aside.
	Failed int `json:"failed,omitempty"`
	// Hidden counts the tests to which a crash kept the plain runner from giving a verdict.
	Hidden int `json:"hidden,omitempty"`
	// Unfinished counts the tests that revalidate left stale when its budget ran out.
	Unfinished int    `json:"unfinished,omitempty"`
	Misses     []miss `json:"misses,omitempty"`
	// Alarms are tests that the plain runner passes and revalidate does not, even on a retry.
	Alarms []string `json:"alarms,omitempty"`
	// Flaky are tests on which the sides differed, until one of them changed its verdict.
	Flaky []string `json:"flaky,omitempty"`
}

// A miss is a failing test that revalidate reports as passed, or not at all.
type miss struct {
	Test string `json:"test"`
	// Reused means that revalidate did not run it.
	Reused bool `json:"reused"`
	// Alone means that it also fails without the other tests.
	Alone bool `json:"alone"`
}

// comparer decides whether a difference between the sides is real or flaky, by running either side again.
type comparer struct {
	tests []string
	plain func(tests ...string) plainRun
	retry func() ourRun
}

// confirmations is how many more times a test must fail to be a miss and not flaky.
const confirmations = 3

func (j comparer) compare(plain plainRun, ours ourRun) (c comparison) {
	var hidden []string
	for _, test := range j.tests {
		if ours.unit(test).State == "stale" {
			c.Unfinished++
		}
		if plain.tests[test] == "" {
			if c.Hidden++; ours.passes(test) {
				hidden = append(hidden, test)
			}
		}
	}
	failing := withVerdict(plain.tests, failed)
	suspects := slices.DeleteFunc(slices.Clone(failing), func(test string) bool {
		return !ours.passes(test) && ours.unit(test).State != ""
	})
	hiddenFailures := j.runHidden(hidden)
	c.Failed = len(failing) + len(hiddenFailures)
	suspects = append(suspects, hiddenFailures...)
	for i := 0; i < confirmations && len(suspects) > 0; i++ {
		again := j.plain()
		if len(hiddenFailures) > 0 {
			for _, test := range j.runHidden(hidden) {
				again.tests[test] = failed
			}
		}
		suspects = slices.DeleteFunc(suspects, func(test string) bool {
			if again.tests[test] == failed {
				return false
			}
			c.Failed--
			c.Flaky = append(c.Flaky, test)
			return true
		})
	}
	for _, test := range suspects {
		c.Misses = append(c.Misses, miss{test, !ours.unit(test).Ran, !j.plain(test).ok})
	}
	j.alarms(&c, plain, ours)
	return c
}

// runHidden returns which of the tests that a crash hid fail. It reruns them until each has a verdict.
func (j comparer) runHidden(hidden []string) (failing []string) {
	for len(hidden) > 0 {
		run := j.plain(hidden...)
		var rest []string
		for _, test := range hidden {
			if v := run.tests[test]; v == "" {
				rest = append(rest, test)
			} else if v == failed {
				failing = append(failing, test)
			}
		}
		if len(rest) == len(hidden) {
			// The program dies before any test starts, so none of them can pass.
			return append(failing, rest...)
		}
		hidden = rest
	}
	return failing
}

func (j comparer) alarms(c *comparison, plain plainRun, ours ourRun) {
	notPassed := slices.DeleteFunc(ours.notPassing(withVerdict(plain.tests, passed)), func(test string) bool {
		return ours.unit(test).State == "stale"
	})
	if len(notPassed) == 0 {
		return
	}
	retried := j.retry()
	again := j.plain()
	for _, test := range notPassed {
		if retried.passes(test) || again.tests[test] == failed {
			c.Flaky = append(c.Flaky, test)
		} else {
			c.Alarms = append(c.Alarms, test)
		}
	}
}
