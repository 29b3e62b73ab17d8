package hook

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"revalidate/cache"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/report"
)

// These are the records that the agents of a conversation share. Each agent also has a memory.
// The origin and its files are large, and are read only for a failure or at the end of a turn.
const (
	turnRecord     = "turn"
	statusRecord   = "status"
	originRecord   = "origin"
	termsRecord    = "terms"
	filesRecord    = "files"
	baselineRecord = "baseline"
)

// conversation is one process's view of a conversation in one workspace.
type conversation struct {
	engine   *engine.Engine
	ctx      context.Context
	id       string
	deadline time.Time
	// configErr says why the workspace has no usable config. The engine then has no checks.
	configErr error
	hooks     config.Hooks
	records   cache.Conversation
	turn      turn
}

// turn is what all hooks know of the turn that is under way.
type turn struct {
	// Began is the time of the origin, or zero before the first hook.
	Began time.Time
	// BeganBroken says that the config did not load then, and HadStopHook that it asked for a run at the end of each turn.
	BeganBroken, HadStopHook bool
	// UsedTool says that an agent has used a tool since the origin, and BeganLate that it had before.
	UsedTool, BeganLate bool
	// Redefined has the checks whose definition differed from their receipts', if the first hook came after an edit.
	Redefined []string

	// Run numbers the latest run, which began at RunBegan for the workspace with the digest Files.
	Run      int
	RunBegan time.Time
	Files    string
	// Stopped is the latest run whose worker is to give up.
	Stopped int

	// Subagents counts those at work. The first began at SubagentBegan, and SubagentsOverlap says that it did not stay alone.
	Subagents        int
	SubagentBegan    time.Time
	SubagentsOverlap bool
	// Active has, by id, when each subagent that has not stopped was last heard from.
	Active map[string]time.Time
}

// open opens a workspace for a conversation. The caller must close the engine.
func open(ctx context.Context, request engine.Request, root, id string, deadline time.Time) (c *conversation, err error) {
	c = &conversation{ctx: ctx, id: id, deadline: deadline}
	if c.engine, err = engine.OpenAt(request, root); err != nil {
		return nil, err
	}
	c.configErr = c.engine.LoadConfig()
	c.hooks, c.records = c.engine.Project.Config.Hooks, c.engine.Store.Conversation(root+"\x00"+id)
	c.turn = load[turn](c.records, turnRecord)
	return c, nil
}

// load returns a record. One that is missing or damaged is the zero value.
func load[T any](records cache.Conversation, name string) (value T) {
	if json.Unmarshal(records.Load(name), &value) != nil {
		return *new(T)
	}
	return value
}

func save(records cache.Conversation, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil || string(data) == string(records.Load(name)) {
		return err
	}
	return records.Save(name, data)
}

func (c *conversation) now() time.Time { return c.engine.Request.Now() }

func (c *conversation) lock(name string) (unlock func(), err error) {
	waiting, cancel := context.WithTimeout(c.ctx, c.deadline.Sub(c.now()))
	defer cancel()
	if unlock, err = c.engine.Store.Lock(waiting, name, func() {}); err != nil {
		return nil, errors.New("another of its hooks is still running")
	}
	return unlock, nil
}

// updateTurn loads the turn, calls change and saves it, under a lock that also orders the saving of the status.
func (c *conversation) updateTurn(change func() error) error {
	unlock, err := c.lock(c.records.LockName("turn", ""))
	if err != nil {
		return err
	}
	defer unlock()
	if stored := load[turn](c.records, turnRecord); !stored.Began.IsZero() {
		c.turn = stored
	}
	if err = change(); err == nil && !c.turn.Began.IsZero() {
		_ = save(c.records, turnRecord, c.turn) // if the store cannot be written, every call begins the turn again
	}
	return err
}

func (c *conversation) configGone() bool {
	if c.configErr == nil {
		return false
	}
	_, err := os.Lstat(c.engine.Workspace.Absolute(config.FileName))
	return errors.Is(err, fs.ErrNotExist)
}

func (c *conversation) configProblem() string {
	if c.configGone() {
		return config.FileName + " is gone, so nothing can be checked"
	}
	return report.Clip("nothing can be checked until the config loads:\n"+report.ProblemText(c.configErr), maxReply/2)
}

// options returns the options of a run that ends by the deadline. Having a budget, it starts with the quick checks.
func (c *conversation) options() engine.Options {
	return engine.Options{Skip: c.hooks.Skip, Budget: max(time.Millisecond, c.deadline.Sub(c.now()))}
}
