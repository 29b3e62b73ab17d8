package engine

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
)

// Options say what a command is about and how it runs.
type Options struct {
	// Names are checks, units and commitments. Tags select checks too, and Skip
	// leaves out those with one of these tags or names. By default all are selected.
	Names, Tags, Skip []string
	Force, Retry      bool
	FailFast          bool
	// RetryIf, if set, picks the remembered failures to rerun. It is called from several goroutines.
	RetryIf func(*depgraph.Receipt) bool
	// Proceed, if set, is asked before anything runs, and shown what is stale.
	Proceed func(*Result) bool
	// Jobs bounds the processes that run at once. The default is one for each core.
	Jobs int
	// Budget, if set, is the time after which nothing runs any more.
	Budget time.Duration
	Remote RemoteOptions
	// Gate, if set, makes the run a merge gate's.
	Gate *Gate
	// Progress, if set, is told as units start and end, from several goroutines.
	Progress func(Event)
	// Edits, if set, lets the caller stop the checks whose inputs it sees change.
	Edits *Edits

	// prepare, if set, starts the tracer while the rest is still being assessed.
	prepare func()
}

// Event is a step of a run.
type Event struct {
	Kind EventKind
	// Name is the first unit that the step is about, and Count how many there are.
	Name  string
	Count int
	// Failed counts those that did not pass, when they have finished.
	Failed int
}

// EventKind says what happened.
type EventKind uint8

// The kinds of event.
const (
	Queued   EventKind = iota // more units of a check are expected to run, or with a negative count fewer
	Waiting                   // a check waits for another run or for its lock
	Started                   // a batch has a core
	Finished                  // a batch, or a wait, is over
)

// session is the state of one command.
type session struct {
	*Engine
	Options
	ctx    context.Context
	cancel context.CancelCauseFunc

	// chosen are the checks that the command is about, each after those that it needs.
	chosen []*checkRun
	byName map[string]*checkRun
	// claims are the commitments that it is about, and skipped what it leaves out.
	claims  []string
	skipped []string
	decided decided

	slots   chan struct{}
	server  *server
	journal journal
	writes  writeLog
	probes  probes
	memos   sync.Map // what a checker's value rests on, to the value
	// quiet is a time after the last change that is known to precede the next run.
	quiet atomic.Int64
	// audit, if set, collects undeclared reads.
	audit *auditLog
	// executed says that stale units were to be run, and not only listed.
	executed bool
	// deadline is when the budget ends, if there is one.
	deadline time.Time
	// jobsByDefault says that Jobs is the number of cores, and no limit that the user set.
	jobsByDefault bool
}

func (e *Engine) newSession(ctx context.Context, o Options) *session {
	byDefault := o.Jobs <= 0
	if byDefault {
		o.Jobs = runtime.GOMAXPROCS(0)
	}
	s := &session{Engine: e, Options: o, slots: make(chan struct{}, o.Jobs), jobsByDefault: byDefault}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.journal.store = e.store
	s.markQuiet()
	return s
}

func (s *session) TimeLeft() (left time.Duration, limited bool) {
	return time.Until(s.deadline), !s.deadline.IsZero()
}

func (s *session) markQuiet() { s.quiet.Store(time.Now().UnixNano()) }

// startTime waits until all that was changed before now can be told from what is changed from here on.
func (s *session) startTime(newest stamp.Time) stamp.Time {
	return stamp.After(max(newest.Latest(), stamp.Time(s.quiet.Load())) | 1)
}

func (s *session) tell(e Event) {
	if s.Progress != nil {
		s.Progress(e)
	}
}

func fullName(check, unit string) string { return depgraph.Ref{Check: check, Unit: unit}.String() }
