package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"revalidate/bench/harness"
)

// The copies beside [harness.Ours] and [harness.Plain].
const (
	afterEach = "each"
	bugs      = "bugs"
)

// A player takes the sides through the commits.
type player struct {
	// copies has none for a side that is left out.
	copies map[string]*harness.Copy
	agent  *agent
	// at is the commit whose files the agent's copy has.
	at    string
	turns []*turn
}

func newPlayer(sides []string, start string) *player {
	p := &player{copies: map[string]*harness.Copy{}, at: start}
	for _, side := range sides {
		p.copies[side] = project.NewCopy(side)
		p.copies[side].Switch(start)
	}
	return p
}

func (p *player) allCopies() []*harness.Copy { return slices.Collect(maps.Values(p.copies)) }

func (p *player) play(commits []harness.Commit) {
	harness.During("the first run, at "+p.at, p.warmUp)
	for i, c := range commits {
		if i > 0 && i == *eachTurns {
			delete(p.copies, afterEach)
		}
		harness.During(c.ID, func() {
			t := p.playCommit(c, i)
			code := slices.DeleteFunc(slices.Clone(c.Files), func(file string) bool { return harness.IsTest(file) || !project.IsSource(file) })
			if p.copies[bugs] != nil && t.Verdict == harness.Passed && len(code) > 0 && slices.ContainsFunc(c.Files, harness.IsTest) {
				p.playBug(c, code)
			}
		})
	}
}

func (p *player) warmUp() {
	for _, side := range []string{harness.Plain, afterEach} {
		if c := p.copies[side]; c != nil {
			if _, failure := runCommands(c); failure != "" {
				fmt.Printf("%s fails before the first commit: %s\n", side, failure)
			}
		}
	}
	if c := p.copies[harness.Ours]; c != nil {
		p.agent = newAgent(c)
		t := newTurn(startKind, p.at)
		p.agent.send(t, startEvent, "", object{"source": "startup"})
		p.keep(t)
	}
}

func (p *player) playCommit(c harness.Commit, number int) *turn {
	t, edits := newTurn(commitKind, c.ID), editsBetween(c.Parent, c.ID, true)
	sides := []string{harness.Ours, harness.Plain, afterEach}
	for i := range sides {
		side := sides[(i+number)%len(sides)]
		switch own := p.copies[side]; {
		case own == nil:
		case side == harness.Ours:
			p.pull(c.Parent)
			p.agent.prompt(t, "Make the next change.")
			p.agent.edit(t, edits)
			p.agent.finish(t, false)
			commitEdits(own, c.ID, edits)
			p.at = c.ID
		case side == harness.Plain:
			own.Switch(c.ID)
			t.Plain = t.judge(own)
		default:
			own.Switch(c.Parent)
			for _, e := range edits {
				e.apply(own.Dir)
				own.Date(e.file)
				wall, _ := runCommands(own)
				t.AfterEach = append(t.AfterEach, wall)
			}
			commitEdits(own, c.ID, edits)
		}
	}
	p.keep(t)
	return t
}

// pull brings the agent's copy up to a commit, without calling a hook.
func (p *player) pull(commit string) {
	edits := editsBetween(p.at, commit, false)
	for _, e := range edits {
		e.apply(p.agent.Dir)
	}
	if len(edits) > 0 {
		commitEdits(p.agent.Copy, commit, edits)
	}
}

func (p *player) playBug(c harness.Commit, code []string) {
	bug, repair := newTurn(bugKind, c.ID), newTurn(repairKind, c.ID)
	p.copies[bugs].Switch(c.ID)
	p.copies[bugs].Restore(c.Parent, code)
	bug.judge(p.copies[bugs])

	p.agent.prompt(bug, "Make the next change.")
	p.agent.edit(bug, editsBetween(c.ID, c.Parent, true, code...))
	time.Sleep(*pause)
	blocked := p.agent.stop(bug, false)
	p.keep(bug)

	if !blocked { // that turn has ended
		p.agent.prompt(repair, "Undo that.")
	}
	p.agent.edit(repair, editsBetween(c.Parent, c.ID, false, code...))
	p.agent.finish(repair, blocked)
	repair.Verdict = harness.Passed // the files are those of the green commit again
	p.keep(repair)
}

func (p *player) keep(t *turn) {
	fmt.Println(t)
	project.Save(t)
	p.turns = append(p.turns, t)
}

// judge runs the project's commands for the turn's verdict, and returns their wall time.
func (t *turn) judge(c *harness.Copy) (wall float64) {
	wall, t.Failure = runCommands(c)
	if t.Verdict = harness.Passed; t.Failure != "" {
		t.Verdict = harness.Failed
	}
	return wall
}

// runCommands runs the project's commands until one fails, and returns that one with the end of its output.
func runCommands(c *harness.Copy) (wall float64, failure string) {
	all := commands
	if len(all) == 0 {
		all = [][]string{project.PlainCommand()}
	}
	for _, argv := range all {
		var stdout strings.Builder
		o := harness.Side{Dir: c.Dir, Env: c.Env, Limit: c.Timeout}.Run(&stdout, argv...)
		wall += o.Wall
		line, output := strings.Join(argv, " "), stdout.String()+o.Stderr
		switch {
		case o.TimedOut:
			return wall + c.Timeout.Seconds(), line + ": stopped at -timeout"
		case o.Code == 127: // the shell's code for a program that it cannot find
			harness.Failf("%s: %.500s", line, output)
		case o.Code != 0:
			return wall, line + "\n" + output[max(0, len(output)-1000):]
		}
	}
	return wall, ""
}
