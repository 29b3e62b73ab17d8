//go:build unix

package main

import (
	"revalidate/internal/scripttest"

	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"revalidate/bench/relay"
	"revalidate/cache"
	"revalidate/cache/remote"
)

// newRemoteSandbox uses the real server that REVALIDATE_TEST_REMOTE names, through a relay, under an instance of its own.
func newRemoteSandbox(t *testing.T, config string) (*sandbox, *relay.Relay) {
	scripttest.Requires(t, "server", "git", "tracing")
	r, err := relay.Start(os.Getenv("REVALIDATE_TEST_REMOTE"), 0)
	s := newSandbox(t, config)
	s.must(err)
	t.Cleanup(r.Close)
	s.env = append(s.env, "REVALIDATE_REMOTE=grpc://"+r.Address(), "REVALIDATE_REMOTE_INSTANCE="+rand.Text())
	return s, r
}

// clone returns a copy at another path, without a store.
func (s *sandbox) clone() *sandbox {
	other := *s
	other.root = s.TempDir()
	s.shell("tar c --exclude=.revalidate . | tar xC " + other.root)
	return &other
}

func TestSharedCache(t *testing.T) {
	scripttest.Requires(t, "go")
	s, _ := newRemoteSandbox(t, `[checks.traced]
run = "echo traced >> $RAN; cat a.txt; pwd"
[checks.keys]
each = "conf.json#*"
run = "echo {address} >> $RAN"
[checks.fails]
run = "echo fails >> $RAN; false"
[checks.tests]
use = "go-test"
`)
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	s.must(err)
	s.env = append(s.env, "GOCACHE="+strings.TrimSpace(string(cache)))
	s.write("a.txt", "a")
	s.write("conf.json", `{"x": 1, "y": 2}`)
	s.write("go.mod", "module m\n\ngo 1.22\n")
	s.write("m.go", "package m\nfunc A() int { return 1 }\nfunc B() int { return 2 }\n")
	// The tests of one quick package would run together.
	for dir, function := range map[string]string{"a": "A", "b": "B"} {
		s.write(dir+"/m_test.go", strings.ReplaceAll(`package p
import ("m"; "os"; "testing")
func TestX(t *testing.T) { f, _ := os.OpenFile(os.Getenv("RAN"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); f.WriteString(t.Name() + "\n"); m.X() }
`, "X", function))
	}
	// Reading is the default.
	s.exits(1, "gate")
	s.lines("ran")
	s.clone().exits(0, "run", "traced")
	s.ran("traced")
	s.exits(1, "gate", "--remote-write")
	s.ran("fails")

	fresh := s.clone()
	out := fresh.exits(1, "gate", "--json")
	fresh.ran("fails")
	fresh.json(out, "units.ran=true.check", "fails")
	id, _ := scripttest.JSONValues(out, "units.check=traced.receipt")
	fresh.says(fresh.exits(0, "receipt", id[0]), "from the shared cache at grpc://")
	fresh.says(fresh.exits(0, "log", "traced"), fresh.root)

	// Each write adds to what is there, also on a server that replaces no entry.
	for _, text := range []string{"b", "c", "d", "e"} {
		s.write("a.txt", text)
		s.exits(0, "run", "traced", "--remote-write")
	}
	s.lines("ran")
	edited := s.clone()
	edited.write("a.txt", "c")
	edited.write("conf.json", `{"x": 1, "y": 3}`)
	edited.write("m.go", "package m\nfunc A() int { return 1 }\nfunc B() int { return 3 }\n")
	edited.exits(0, "run", "--skip", "fails")
	edited.ran("TestB", "conf.json#/y")
}

func TestTwoRunsOfACIJobShareReceipts(t *testing.T) {
	s, _ := newRemoteSandbox(t, "[checks.c]\nrun = 'echo c >> $RAN; cat ~/.toolrc; d=$(mktemp -d); touch $d/f; rm -r $d'")
	job := func(run string) *sandbox {
		c, home := s.clone(), t.TempDir()
		c.env = append(slices.Clip(s.env), "CI=true", "GITHUB_RUN_ID="+run, "GITHUB_TOKEN=short"+run, "HOSTNAME=runner-"+run, "HOME="+home,
			"PYTHONPATH="+c.root+"/src", "DEPLOY_TOKEN=0123456789abcdefghijklmn")
		c.shell("echo same > ~/.toolrc")
		return c
	}
	job("1").exits(0, "run", "--remote-write")
	s.ran("c")
	job("2").exits(0, "run")
	s.ran()

	// Each shell passes variables on in its own order.
	first, second := job("3"), job("4")
	first.env, second.env = append(first.env, "A=1", "B=2"), append(second.env, "B=2", "A=1")
	first.exits(0, "run", "--remote-write")
	s.ran("c")
	second.exits(0, "run")
	s.ran()
}

// Whoever could confirm a value against what is shared could find it by trying.
func TestAShortSecretCannotBeConfirmedFromTheSharedCache(t *testing.T) {
	s, _ := newRemoteSandbox(t, "[checks]\nall.run = 'echo all >> $RAN'\nnamed = { run = 'echo named >> $RAN', hermetic = true, env = ['DB_PASSWORD'] }")
	s.env = append(s.env, "DB_PASSWORD=tiger")
	s.exits(0, "run", "--remote-write")
	s.exits(0, "run")
	s.ran("all", "named")
	s.clone().exits(0, "run")
	s.ran("all", "named")

	s.env = append(s.env, "REVALIDATE_SALT=short")
	s.says(s.exits(2, "run"), "REVALIDATE_SALT could be guessed")
	s.env = append(s.env, "REVALIDATE_SALT="+rand.Text())
	s.exits(0, "run", "--remote-write")
	s.clone().exits(0, "run")
	s.ran("all", "named")
	s.env = append(s.env, "DB_PASSWORD=other")
	s.says(s.exits(1, "status"), "env:DB_PASSWORD")
}

func TestAPassThatRestsOnAPrivateFileIsNotShared(t *testing.T) {
	s, _ := newRemoteSandbox(t, "[checks]\ndotenv.run = 'echo dotenv >> $RAN; . ./.env'\nhome.run = 'echo home >> $RAN; cat ~/.pgpass > /dev/null'\nplain.run = 'echo plain >> $RAN'")
	s.shell("echo .env > .gitignore; echo PIN=1234 > .env; umask 077; echo 1234 > ~/.pgpass")
	s.says(s.exits(0, "run", "--remote-write"), "were not shared")
	s.ran("dotenv", "home", "plain")
	s.clone().exits(0, "run")
	s.ran("dotenv", "home")
}

func TestAPassThatRestsOnASecretNameIsNotShared(t *testing.T) {
	s, _ := newRemoteSandbox(t, "[checks]\nnamed.run = 'echo named >> $RAN; cat $API_TOKEN'\nplain.run = 'echo plain >> $RAN'")
	s.env = append(s.env, "API_TOKEN="+rand.Text())
	s.shell("echo text > $API_TOKEN")
	s.says(s.exits(0, "run", "--remote-write"), "passes that rest on *** were not shared")
	s.ran("named", "plain")
	s.clone().exits(0, "run")
	s.ran("named")
}

func TestAPassThatFailsLaterIsWithdrawn(t *testing.T) {
	s, _ := newRemoteSandbox(t, "[checks.c]\nrun = 'echo c >> $RAN; test ! -e $UNSEEN/broken'")
	s.exits(0, "run", "--remote-write")
	s.shell("touch $UNSEEN/broken")
	s.exits(1, "run", "--force", "--remote-write")
	s.clone().exits(1, "run")
	s.ran("c", "c", "c")
}

func TestAnEntryWithAWrongInputsHashIsAMiss(t *testing.T) {
	s, r := newRemoteSandbox(t, "[checks.c]\nrun = 'echo c >> $RAN'")
	s.exits(0, "run", "--remote-write")
	client, err := remote.Dial(remote.Server{URL: "grpc://" + r.Address(), Instance: strings.SplitN(s.env[len(s.env)-1], "=", 2)[1]})
	s.must(err)
	defer client.Close()
	for _, damage := range []func([]byte) []byte{
		func(old []byte) []byte {
			entries, err := cache.Unpack(old)
			s.must(err)
			entries[0].InputsHash[0]++
			return cache.Pack(entries)
		},
		func(old []byte) []byte { return old[:len(old)/2] },
	} {
		damaged := 0
		for n := range 8 {
			key := fmt.Sprintf("receipts, format %s, on %s/%s, part %d of 8", cache.Format, runtime.GOOS, runtime.GOARCH, n)
			s.must(client.Update(t.Context(), key, nil, func(old []byte) []byte {
				if len(old) == 0 {
					return nil
				}
				damaged++
				return damage(old)
			}))
		}
		s.lines("ran")
		if s.clone().exits(0, "run"); damaged == 0 {
			t.Fatal("no entry was found")
		}
		s.ran("c")
	}
}

const remoteChecks = `[checks.each]
each = "in/*"
run = "grep -Hn good {file} || { echo {file}:1: bad; exit 1; }"
hermetic = true
remote = true
platform = { OSFamily = "linux" }
`

func TestRemoteExecutionGivesTheLocalVerdicts(t *testing.T) {
	s, _ := newRemoteSandbox(t, remoteChecks+`[checks.build]
dir = "src"
run = "mkdir -p ../out/deep; ./make.sh > ../out/deep/app; chmod +x ../out/deep/app; echo $WORD$RAN > ../word.txt; touch ../stray"
inputs = ["src/**"]
outputs = ["out/**", "word.txt"]
env = ["WORD"]
hermetic = true
remote = true
[checks.use]
run = "test -x out/deep/app && test $(wc -c < out/deep/app) = 3000000"
inputs = ["out/**"]
[checks.text]
each = "conf.json#*"
dir = "src"
run = "grep 1 {text}"
hermetic = true
remote = true
`)
	for i := range 100 {
		s.write(fmt.Sprint("in/ü ", i), []string{"good", "good", "bad"}[i%3]+fmt.Sprint(i))
	}
	s.write("conf.json", `{"x": 1, "y": 2}`)
	s.write("src/data", strings.Repeat("x", 3_000_000))
	s.shell("printf '#!/bin/sh\ncat data\n' > src/make.sh; chmod +x src/make.sh")
	s.env = append(s.env, "WORD=hello")
	local := s.clone().exits(1, "run", "--json")
	out := s.exits(1, "run", "--json", "--remote-exec")
	for _, path := range []string{"units.*.state", "units.*.findings.*.file", "notices"} {
		want, _ := scripttest.JSONValues(local, path)
		s.json(out, path, want...)
	}
	// Only declared variables went out, and only declared outputs came back.
	s.shell("test $(cat word.txt) = hello; test ! -e stray")
	s.says(s.exits(0, "why", "build"), "from the cluster at")
	s.says(s.exits(0, "log", "each:in/ü 0"), "good0")
	s.json(s.exits(1, "run", "--json", "--remote-exec"), "units.ran=true")
}

func TestTheClusterLeavesWhatThisMachineWould(t *testing.T) {
	s, _ := newRemoteSandbox(t, `[checks.make]
run = "test -d in/empty && cp in/name out/$(cat in/name)"
inputs = ["in/**"]
outputs = ["out/**"]
hermetic = true
remote = true
[checks.links]
run = "test -L link"
inputs = ["link"]
hermetic = true
remote = true
`)
	s.shell("mkdir -p in/empty out; echo one > in/name; ln -s in/name link")
	s.exits(0, "run", "--remote-exec")
	s.write("in/name", "two")
	s.json(s.exits(0, "run", "--remote-exec", "--json"), "units.check=make.origin", "the cluster at "+strings.SplitN(s.env[len(s.env)-2], "=", 2)[1])
	s.shell("test $(ls out) = two")
}

func TestAFaultOfTheClusterIsNoVerdict(t *testing.T) {
	for name, fault := range map[string]func(*relay.Relay){"gone": (*relay.Relay).Close, "frozen": (*relay.Relay).Freeze} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, r := newRemoteSandbox(t, "")
			// The worker is on this machine, so it can say that it has begun. It would pass, and this machine fails.
			s.write("revalidate.toml", fmt.Sprintf("[checks.c]\nrun = 'test -z \"$RAN\" && touch %s/begun && sleep 30'\nhermetic = true\nremote = true", s.outside))
			_, wait := s.start("run", "--remote-exec")
			if !scripttest.Eventually(func() bool { _, err := os.Stat(s.outside + "/begun"); return err == nil }) {
				t.Fatal("the cluster never began")
			}
			fault(r)
			if out := wait(1); strings.Count(out, "checks run on this machine") != 1 || !strings.Contains(out, "FAIL c") {
				t.Fatal(out)
			}
		})
	}
}

func TestRemoteTimeoutAndInterrupt(t *testing.T) {
	s, _ := newRemoteSandbox(t, "")
	s.write("revalidate.toml", fmt.Sprintf(`[checks.slow]
run = "exec sleep 20"
timeout = "1s"
hermetic = true
remote = true
[checks.long]
run = "touch %s/begun; sleep 20"
hermetic = true
remote = true
`, s.outside))
	s.says(s.exits(1, "run", "slow", "--remote-exec"), "ERROR slow", "timed out")
	cmd, wait := s.start("run", "long", "--remote-exec")
	scripttest.Eventually(func() bool { _, err := os.Stat(s.outside + "/begun"); return err == nil })
	s.must(cmd.Process.Signal(os.Interrupt))
	wait(130)
	s.json(s.exits(1, "status", "--json"), "units.*.state", "stale", "stale")
}
