package engine

import (
	"context"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/project"
	"revalidate/internal/record"
	"revalidate/internal/result"
	"revalidate/internal/share"
	"revalidate/internal/snapshot"
)

// Options say what a command is about and how it runs.
type Options struct {
	// Names are checks, units, tests and commitments. Tags select checks too, and Skip
	// leaves out those with one of these tags or names. By default all are selected.
	Names, Tags, Skip []string
	// ConfigNames allows only names as the config would write them, and so no test files or runners' ids.
	ConfigNames  bool
	Force, Retry bool
	FailFast     bool
	// RetryIf, if set, picks the stored failures to rerun. It is called from several goroutines.
	RetryIf func(*depgraph.Receipt) bool
	// Proceed, if set, is asked before anything runs, and shown what is stale.
	Proceed func(*State) bool
	// Starting, if set, ends the time in which checks start. Those that are running by then go on.
	Starting context.Context
	// Jobs bounds the processes that run at once. The default is one for each core.
	Jobs int
	// Budget, if set, is the time after which nothing runs any more.
	Budget time.Duration
	Remote share.Options
	// Shard, if set, has only its part of the stale units run.
	Shard depgraph.Shard

	// Gate makes the run a merge gate's: failures and manual checks run, and so does the whole group
	// of any unit that runs. With a Base, a unit that is unaffected since then needs no receipt.
	Gate bool
	Base *snapshot.Base
	// Audit, if set, has just these units run again, on this machine, and their undeclared reads collected.
	Audit []depgraph.Ref

	// Progress, if set, is told as units start and end, from several goroutines.
	Progress func(result.Event)
	// Follow, if set, is called as each batch starts. It lets the caller stop a batch whose inputs it sees change.
	Follow func(context.Context, Running) (context.Context, Follower)
}

// Running is a batch that is about to run.
type Running struct {
	Check   *project.Check
	Attempt *record.Attempt
	// Round counts the times that the command has started its units.
	Round int
}

// Follower is told of the files that a running batch uses, by their absolute paths.
type Follower interface {
	Reads(path string)
	Writes(path string)
	// End is called when the checker has returned. It returns the files for whose sake the batch was stopped.
	End() []depgraph.Input
}
