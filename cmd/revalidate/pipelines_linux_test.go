package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"revalidate/internal/scripttest"
)

// pipeline is a pull request with a pipeline, and a stand-in for the service that runs it. That keeps its caches and artifacts in $SERVICE.
type pipeline struct {
	*sandbox
	// arguments returns the command that runs the pipeline.
	arguments func() []string
	runs      int
}

func newPipeline(t *testing.T, config string, programs ...string) *pipeline {
	t.Parallel()
	scripttest.Requires(t, append(programs, "unshare")...)
	p := &pipeline{sandbox: newPullRequest(t, config)}
	p.env = append(p.env, "SERVICE="+filepath.Join(p.outside, "service"))
	p.shell("mkdir -p $SERVICE/caches; touch $SERVICE/lose; git config --global safe.directory $ORIGIN/.git")
	return p
}

// push commits what a script changes to the pull request.
func (p *pipeline) push(script string) {
	p.Helper()
	p.shell("(cd $ORIGIN; " + script + "; git add .; git commit -qm more); git pull -q")
}

// run runs the pipeline without a network, asserts its verdict and returns its log.
func (p *pipeline) run(passes bool) string {
	p.Helper()
	p.runs++
	p.shell("rm -rf $SERVICE/artifacts; mkdir $SERVICE/artifacts")
	cmd := exec.CommandContext(p.Context(), "unshare", append([]string{"--map-root-user", "--net"}, p.arguments()...)...) // which may compile, and take long
	cmd.Dir, cmd.Env = p.root, p.env
	out, err := cmd.CombinedOutput()
	p.Logf("run %d:\n%s", p.runs, out)
	if (err == nil) != passes {
		p.Fatalf("run %d: %v", p.runs, err)
	}
	return string(out)
}

// keeps asserts how many stores the service has, and that none has its salt.
func (p *pipeline) keeps(folder string, stores int) {
	p.Helper()
	p.shell("cd $SERVICE/" + folder + "; find . -name receipts.db > $OUTSIDE/stores; ! find . -name salt | grep .")
	if got := p.read("stores"); strings.Count(got, "\n") != stores {
		p.Fatalf("want %d stores in %s, got\n%s", stores, folder, got)
	}
}

// newGitHub runs a workflow with act. The actions of GitHub's own are those in testdata/actions.
func newGitHub(t *testing.T, config, workflow string) *pipeline {
	p := newPipeline(t, config, "act", "actionlint")
	p.write("../tool/action.yml", readManual(t, "action.yml"))
	p.write("../workflow.yml", workflow)
	p.write("../event.json", `{"pull_request": {"base": {"ref": "main"}, "head": {"ref": "work"}}, "repository": {"default_branch": "main"}}`)
	p.shell("actionlint ../workflow.yml")
	actions, err := filepath.Abs("testdata/actions")
	p.must(err)
	act, err := exec.LookPath("act")
	p.must(err)
	p.env = append(p.env, "ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST=unix://"+filepath.Join(p.outside, "no-docker"))
	p.arguments = func() []string {
		args := []string{
			act, "pull_request", "--workflows=../workflow.yml", "--eventpath=../event.json", "--platform=ubuntu-latest=-self-hosted",
			"--no-cache-server", "--no-skip-checkout", fmt.Sprint("--env=GITHUB_RUN_ID=", p.runs), "--secret=REVALIDATE_SALT=" + fleetSalt,
			"--local-repository=OWNER/revalidate@VERSION=" + filepath.Join(p.outside, "tool"),
		}
		for _, action := range []string{"cache@v5", "checkout@v5", "download-artifact@v8", "setup-go@v6", "upload-artifact@v7"} {
			name, _, _ := strings.Cut(action, "@")
			args = append(args, "--local-repository=actions/"+action+"="+filepath.Join(actions, name))
		}
		return args
	}
	return p
}

const fleetSalt = "5f0c2e9b7a41d38e6c90b2f4a7d1e853"

// onlyOnPath leaves jobs the programs of a small image, and these.
func (p *pipeline) onlyOnPath(programs ...string) {
	p.shell(`mkdir $OUTSIDE/bin; for program in sh git cat cksum cp cut find grep head ls mkdir mv rm sort ` + strings.Join(programs, " ") + `; do
		ln -s "$(command -v $program)" $OUTSIDE/bin; done`)
	act := p.arguments
	p.arguments = func() []string { return append([]string{"env", "PATH=" + filepath.Join(p.outside, "bin")}, act()...) }
}

func TestActionPassesTheLinter(t *testing.T) {
	scripttest.Requires(t, "actionlint", "shellcheck")
	// actionlint reads the steps of workflows only.
	_, action, _ := strings.Cut(readManual(t, "action.yml"), "\ninputs:\n")
	inputs, steps, _ := strings.Cut(action, "runs:\n  using: composite\n")
	inputs = strings.ReplaceAll(inputs, "${{ toJSON(matrix) }}", `""`) // which only an action's input can default to
	indent := func(text, by string) string {
		return by + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+by) + "\n"
	}
	s := newSandbox(t, "")
	s.write("workflow.yml", "on:\n  workflow_call:\n    inputs:\n"+indent(strings.ReplaceAll(inputs, "    default:", "    type: string\n    default:"), "    ")+
		"jobs:\n  action:\n    runs-on: ubuntu-latest\n"+indent(steps, "  "))
	s.shell("actionlint workflow.yml")
}

func TestGitHubWorkflowInASmallImage(t *testing.T) {
	p := newGitHub(t, grepCheck, samples(t, "docs/ci.md", "yaml")[0]+"      - if: always()\n        run: grep '<failure' junit.xml > \"$OUTSIDE/failures\" || true\n        shell: sh\n")
	p.onlyOnPath("revalidate")
	p.env = append(p.env, "DB_PASSWORD=short", "ARGS=mine")
	p.says(p.run(false), "::error file=a.txt")
	p.says(p.read("failures"), "a.txt:1: bad")
	p.ran("a.txt", "b.txt")
	p.keeps("caches", 1)
}

func TestGitHubMatrixLegsKeepTheirOwnReceipts(t *testing.T) {
	p := newGitHub(t, grepCheck, strings.Replace(samples(t, "docs/ci.md", "yaml")[0], "    steps:",
		"    strategy: {fail-fast: false, matrix: {leg: [1, 2]}}\n    env: {LEG: '${{ matrix.leg }}'}\n    steps:", 1))
	p.run(false)
	p.ran("a.txt", "a.txt", "b.txt", "b.txt")
	p.keeps("caches", 2)
	p.push("echo good > a.txt")
	p.run(true)
	p.ran("a.txt", "a.txt")
}

func TestGitHubActionBuildsItselfApartFromTheProject(t *testing.T) {
	p := newGitHub(t, "[checks.c]\nrun = 'go list ./... >> $RAN'\ncache = false\n", samples(t, "docs/ci.md", "yaml")[0])
	p.copySource()
	p.push(`printf 'module app\ngo 1.26\n' > go.mod; echo 'package app' > app.go`)
	p.write("../go.work", "go 1.26\n") // above the action's folder, as when a job sets GOWORK
	p.onlyOnPath("gcc", "as", "ld")
	p.shell("ln -s $(go env GOROOT) $SERVICE/go")
	p.push("printf 'go 1.26\\nuse .\\n' > go.work")
	p.env = append(p.env, "GOFLAGS=-mod=vendor", "CGO_ENABLED=0")
	p.run(true)
	p.ran("app")
	p.shell("go version -m $SERVICE/caches/revalidate-binary-*/revalidate | grep CGO_ENABLED=1")

	// The next run has the binary from the cache.
	p.shell("rm $OUTSIDE/bin/gcc")
	p.run(true)
	p.ran("app")
	p.shell("rm -r $SERVICE/caches/*")
	p.says(p.run(false), "revalidate could not be built")
	p.ran()
}

// spreads asserts that a pipeline with shards runs each unit once, and carries receipts to its next run.
func (p *pipeline) spreads() {
	p.Helper()
	p.push("touch c.txt d.txt e.txt")
	p.env = append(p.env, "DB_PASSWORD=short")
	// The last job sees the failure for itself, as any gate does.
	p.says(p.run(false), "1 failed, 1 ran, 4 reused")
	p.ran("a.txt", "a.txt", "b.txt", "c.txt", "d.txt", "e.txt")
	p.push("echo good > a.txt")
	p.says(p.run(true), "ok: 0 ran, 5 reused")
	p.ran("a.txt")
}

func TestGitHubShards(t *testing.T) {
	p := newGitHub(t, grepCheck, readManual(t, "docs/github-shards.yml"))
	p.spreads()
	p.keeps("artifacts", 5)
	p.keeps("caches", 2)

	// The last job makes up for a shard whose store never arrives.
	p.shell("echo 2 > $SERVICE/lose")
	p.push("for name in a b c d; do echo better > $name.txt; done")
	p.says(p.run(true), "ok: 1 ran, 4 reused")
}

func TestGitHubActionRefusesAnUnknownShard(t *testing.T) {
	p := newGitHub(t, grepCheck, samples(t, "docs/ci.md", "yaml")[0]+"          shard: last\n")
	p.push("echo good > a.txt")
	p.says(p.run(false), "::error::The input 'shard' must be")
	p.ran()
}

// newGitLab runs a pipeline with gitlab-ci-local, which also checks it against GitLab's schema.
func newGitLab(t *testing.T, file string) *pipeline {
	p := newPipeline(t, grepCheck, "rsync", "npm:gitlab-ci-local")
	node := newestNode(t)
	// Unlike GitLab, it resets a job's folder before after_script. So that runs as the script exits.
	var jobs map[string]map[string]any
	p.must(yaml.Unmarshal([]byte(readManual(t, file)), &jobs))
	for _, job := range jobs {
		if lines, ok := job["after_script"].([]any); ok {
			after := strings.Repeat("%s\n", len(lines))
			job["script"] = []any{fmt.Sprintf("after() {\n"+after+"}; trap after EXIT", lines...), job["script"]}
			delete(job, "after_script")
		}
	}
	text, err := yaml.Marshal(jobs)
	p.must(err)
	p.write("../pipeline.yml", string(text))
	p.shell("git fetch -q --unshallow origin main:refs/remotes/origin/main; git remote set-head origin main")
	p.shell("rm -r $SERVICE; mkdir .gitlab-ci-local; ln -s $PWD/.gitlab-ci-local $SERVICE") // its state must lie in the checkout
	p.arguments = func() []string {
		return []string{
			node, filepath.Join(scripttest.NodeModules(), ".bin/gitlab-ci-local"), "--file=../pipeline.yml",
			"--shell-isolation", "--no-artifacts-to-source", "--variable=CI_PIPELINE_SOURCE=merge_request_event", "--variable=CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main",
			"--variable=CI_DEFAULT_BRANCH_SLUG=main", fmt.Sprint("--variable=CI_TRACEPARENT=", p.runs),
		}
	}
	return p
}

func TestGitLabJob(t *testing.T) {
	p := newGitLab(t, "docs/gitlab-ci.yml")
	p.env = append(p.env, "DB_PASSWORD=short")
	p.run(false)
	p.ran("a.txt", "b.txt")
	p.keeps("cache", 1)
	p.shell("test -s $SERVICE/artifacts/revalidate/revalidate.html")

	p.env = append(p.env, "REVALIDATE_SALT="+fleetSalt)
	p.run(false)
	p.ran("a.txt", "b.txt")
	p.push("echo good > a.txt")
	p.run(true)
	p.ran("a.txt")
}

func TestGitLabShards(t *testing.T) {
	p := newGitLab(t, "docs/gitlab-shards.yml")
	p.env = append(p.env, "REVALIDATE_SALT="+fleetSalt)
	p.spreads()
	p.keeps("artifacts", 5)
	p.keeps("cache", 1)
}
