package record

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/executor"
	"revalidate/internal/inputs"
	"revalidate/internal/secret"
	"revalidate/internal/snapshot"
	"revalidate/internal/trace"
	"revalidate/internal/wire"
)

const toolTimeout = time.Minute

// Tools runs the commands of `tools`. Each answer is saved as a memo, which is good
// for the same variables while all that the command read, in the workspace or not, is unchanged.
type Tools struct {
	Recorder *Recorder
	Executor executor.Executor

	// locks has a mutex for each memo's key, so that a command does not run twice at once.
	locks sync.Map
	// unsaved has the answers whose reads could not be verified.
	unsaved sync.Map
}

type toolAnswer struct {
	digest depgraph.Digest
	err    error
}

// ForgetUnsaved drops the answers whose reads are not known. Call it after a check has run, which may have changed them.
func (t *Tools) ForgetUnsaved() { t.unsaved.Clear() }

// Digest returns that of what a command prints in a folder.
func (t *Tools) Digest(snap *snapshot.Snapshot, command, dir string) (depgraph.Digest, error) {
	variables, _ := snap.Digest(inputs.Variables(command)) // they can always be read
	key := depgraph.SumFields("tool", dir, command, variables.String())
	lock, _ := t.locks.LoadOrStore(key, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()

	if answer, known := t.unsaved.Load(key); known {
		return answer.(toolAnswer).digest, answer.(toolAnswer).err
	}
	if memo, known := snap.Source.Memo(key); known {
		r := wire.NewReader(string(memo))
		digest, reads := depgraph.Digest(r.Digest()), r.Observations()
		if r.OK() && snap.Holds(&depgraph.Receipt{Inputs: reads}) {
			return digest, nil
		}
	}
	digest, reads, err := t.run(snap.Source, command, dir)
	if reads == nil {
		t.unsaved.Store(key, toolAnswer{digest, err})
		return digest, err
	}
	var memo wire.Writer
	memo.Digest(digest)
	memo.Observations(reads.observations)
	snap.Source.SaveMemo(key, memo)
	return digest, nil
}

// run runs a command. It returns its reads too, if they were all seen and none moved.
func (t *Tools) run(source *snapshot.Source, command, dir string) (depgraph.Digest, *verified, error) {
	start := t.Recorder.startTime(0)
	job := executor.Job{Command: executor.Shell(command, dir), Timeout: toolTimeout, Watch: &trace.Watch{Root: source.Workspace.Root()}}
	p, err := t.Executor.Run(source.Context, job)
	if err == nil && p.ExitCode != 0 {
		line, _, _ := bytes.Cut(bytes.TrimSpace(p.Output), []byte("\n"))
		err = fmt.Errorf("exit %d: %s", p.ExitCode, secretsFor(source, dir).String(secret.Cut(string(line), 200)))
	}
	if err != nil {
		return depgraph.Digest{}, nil, fmt.Errorf("the tool command `%s` failed: %w", command, err)
	}
	// A SHA-256 comes first, so that no two outputs can be made to share a digest.
	digest := depgraph.Sum(fmt.Appendf(nil, "%x", sha256.Sum256(p.Output)))

	after := source.Take()
	traced := inputs.FromTrace(after.Files(), command, p.Trace, func(string) bool { return false })
	v := verifier{recorder: t.Recorder, after: after, start: start, traces: []tracedProcess{{&process{Process: p}, traced}}}
	var reads verified
	for _, read := range slices.Concat(traced.Reads, traced.Outside) {
		v.traced(&reads, read)
	}
	if p.Incomplete != "" || len(reads.moved)+len(reads.flaws) > 0 {
		return digest, nil, nil
	}
	return digest, &reads, nil
}
