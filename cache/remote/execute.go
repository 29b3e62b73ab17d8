package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	re "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"revalidate/internal/trace"
)

// Job is a command with all that it needs. Paths are relative to its root, with slashes.
type Job struct {
	Args []string
	// Env and Platform have entries of the form "name=value".
	Env, Platform []string
	// Files has, for each input, the file on this machine. Folders are made even if they are empty.
	Files   map[string]string
	Folders []string
	// OutputFiles and OutputFolders are what is to come back.
	OutputFiles, OutputFolders []string
	Timeout                    time.Duration
}

// Outcome is what a job's command did.
type Outcome struct {
	ExitCode int
	// TimedOut says that the cluster ended it at the job's timeout.
	TimedOut bool
	// Log is its output, cut to its beginning and its end if it is long.
	Log     []byte
	Outputs []Output
}

// Output is a file that came back. Its path comes from the server unchecked.
type Output struct {
	Path       string
	Executable bool
	// Link is set for a link. For any other, Fetch writes the content.
	Link  string
	Fetch func(context.Context, io.Writer) error
}

// queueTimeout is how long a job may wait for a worker.
const queueTimeout = 15 * time.Minute

// Execute runs a job. An error is a fault of the cluster or of sending, and says nothing of the command.
func (c *Client) Execute(ctx context.Context, j Job) (*Outcome, error) {
	caps, err := c.capabilities()
	if err == nil && !caps.GetExecutionCapabilities().GetExecEnabled() {
		err = errors.New("it is only a cache, and runs nothing")
	}
	if err != nil {
		return nil, c.describe(err)
	}
	blobs, err := j.blobs()
	if err != nil {
		return nil, err
	}
	c.running.Add(1)
	defer c.running.Add(-1)
	c.startPinging.Do(func() { go c.ping() })
	ctx, cancel := context.WithTimeoutCause(ctx, j.Timeout+queueTimeout, errors.New("no worker took the job in time"))
	defer cancel()
	for try := 0; ; try++ {
		if err := c.upload(ctx, blobs); err != nil {
			return nil, c.describe(err)
		}
		reply, err := c.await(ctx, blobs[0].digest)
		timedOut := err == nil && codes.Code(reply.GetStatus().GetCode()) == codes.DeadlineExceeded
		if err == nil && !timedOut {
			if err = status.ErrorProto(reply.GetStatus()); err == nil && reply.GetResult() == nil {
				err = status.Error(codes.Internal, "the reply has no result")
			}
		}
		var outcome *Outcome
		if err == nil {
			outcome, err = c.outcome(ctx, reply.GetResult(), timedOut)
		}
		// The last two mean that the server has lost blobs, or the operation.
		if code := status.Code(err); try == 2 || !retryable(err) && code != codes.FailedPrecondition && code != codes.NotFound || !c.backOff(ctx, try) {
			return outcome, c.describe(err)
		}
	}
}

// ping detects a server that stops answering while jobs run, since their own streams may rightly be silent for hours.
func (c *Client) ping() {
	for {
		select {
		case <-c.up.Done():
			return
		case <-time.After(callTimeout):
			if c.running.Load() > 0 {
				_, _ = c.askCapabilities() // call acts on a fault
			}
		}
	}
}

// await starts an action and follows it to its end, picking the stream up again if it breaks.
func (c *Client) await(ctx context.Context, action *re.Digest) (*re.ExecuteResponse, error) {
	streamCtx, cancel := c.withHeaders(ctx)
	defer cancel(nil)
	executor, name := re.NewExecutionClient(c.conn), ""
	for breaks := 0; ; breaks++ {
		var stream grpc.ServerStreamingClient[longrunningpb.Operation]
		var err error
		if name == "" {
			stream, err = executor.Execute(streamCtx, &re.ExecuteRequest{InstanceName: c.server.Instance, ActionDigest: action, SkipCacheLookup: true})
		} else {
			stream, err = executor.WaitExecution(streamCtx, &re.WaitExecutionRequest{Name: name})
		}
		for began := time.Now(); err == nil; {
			var op *longrunningpb.Operation
			if op, err = stream.Recv(); time.Since(began) > callTimeout {
				breaks = 0 // proxies end long streams
			}
			if name = cmp.Or(op.GetName(), name); op.GetDone() && op.GetError() != nil {
				return nil, status.ErrorProto(op.GetError())
			} else if op.GetDone() {
				reply := &re.ExecuteResponse{}
				return reply, op.GetResponse().UnmarshalTo(reply)
			}
		}
		if errors.Is(err, io.EOF) {
			err = status.Error(codes.Unavailable, "the stream ended before the job")
		}
		if streamCtx.Err() != nil {
			c.cancelOperation(name)
			return nil, context.Cause(streamCtx)
		}
		if name == "" || !retryable(err) || breaks == 2 || !c.backOff(ctx, breaks) {
			return nil, err
		}
	}
}

// cancelOperation asks for an operation to be ended. Some servers do that anyway when its stream ends, and some never.
func (c *Client) cancelOperation(name string) {
	ctx, cancel := c.withHeaders(context.Background())
	defer cancel(nil)
	defer time.AfterFunc(time.Second/2, func() { cancel(errNoAnswer) }).Stop()
	if name != "" {
		_, _ = longrunningpb.NewOperationsClient(c.conn).CancelOperation(ctx, &longrunningpb.CancelOperationRequest{Name: name})
	}
}

// blobs returns all that the server needs for a job, the action first.
func (j Job) blobs() ([]blob, error) {
	root, blobs, err := inputTree(j.Files, j.Folders)
	if err != nil {
		return nil, err
	}
	platform := &re.Platform{}
	for name, value := range pairs(j.Platform) {
		platform.Properties = append(platform.Properties, &re.Platform_Property{Name: name, Value: value})
	}
	sorted := func(lists ...[]string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
	}
	if all := slices.Concat(j.Args, j.Env, j.OutputFiles, j.OutputFolders); slices.ContainsFunc(all, func(s string) bool { return !utf8.ValidString(s) }) {
		return nil, errNotUTF8
	}
	// Servers of version 2.0 know only the deprecated fields.
	command := &re.Command{
		Arguments: j.Args, Platform: platform,
		OutputFiles: sorted(j.OutputFiles), OutputDirectories: sorted(j.OutputFolders), OutputPaths: sorted(j.OutputFiles, j.OutputFolders),
	}
	for name, value := range pairs(j.Env) {
		command.EnvironmentVariables = append(command.EnvironmentVariables, &re.Command_EnvironmentVariable{Name: name, Value: value})
	}
	commandBlob := blobOf(encode(command))
	// Results are shared as receipts, and only by those who ask to write.
	action := &re.Action{CommandDigest: commandBlob.digest, InputRootDigest: root, Platform: platform, Timeout: durationpb.New(j.Timeout), DoNotCache: true}
	return append([]blob{blobOf(encode(action)), commandBlob}, blobs...), nil
}

// pairs yields entries of the form "name=value" by name, then by value.
func pairs(entries []string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, entry := range slices.Compact(slices.SortedFunc(slices.Values(entries), func(a, b string) int {
			return strings.Compare(strings.Replace(a, "=", "\x00", 1), strings.Replace(b, "=", "\x00", 1))
		})) {
			if name, value, _ := strings.Cut(entry, "="); !yield(name, value) {
				return
			}
		}
	}
}

func (c *Client) outcome(ctx context.Context, r *re.ActionResult, timedOut bool) (*Outcome, error) {
	o := &Outcome{ExitCode: int(r.GetExitCode()), TimedOut: timedOut}
	var log trace.Clip
	for _, part := range []struct {
		raw    []byte
		digest *re.Digest
	}{{r.GetStdoutRaw(), r.GetStdoutDigest()}, {r.GetStderrRaw(), r.GetStderrDigest()}} {
		if _, _ = log.Write(part.raw); len(part.raw) == 0 { // a Clip takes all
			if err := c.download(ctx, part.digest, &log); err != nil && !timedOut {
				return nil, err
			}
		}
	}
	var err error
	if o.Log = log.Bytes(); !timedOut {
		o.Outputs, err = c.outputs(ctx, r)
	}
	return o, err
}
