// Package mcp offers the commands to agents over the Model Context Protocol.
// Approving and waiving are a person's decisions, so it has no tool for either.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/report"
	"revalidate/internal/result"
)

const instructions = "revalidate reruns only the checks that an edit could affect, and keeps a receipt of each verdict. " +
	"Call run after editing and before reporting that work is done. Call something verified only if a receipt backs it."

// maxText bounds the text of an answer, and maxItems each list of its structured form.
const (
	maxText  = 4000
	maxItems = 40
)

type server struct {
	*sdk.Server
	request engine.Request
	// calls are those under way. Their checks have to be ended before the process is.
	calls sync.WaitGroup
	ctx   context.Context
}

// Serve answers on standard input and output until the client leaves or ctx ends.
func Serve(ctx context.Context, request engine.Request, version string) error {
	ctx, cancel := context.WithCancel(ctx)
	s := &server{Server: sdk.NewServer(&sdk.Implementation{Name: "revalidate", Version: version}, &sdk.ServerOptions{Instructions: instructions}), request: request, ctx: ctx}
	s.addTools()
	defer s.calls.Wait()
	defer cancel()
	if err := s.Run(ctx, &sdk.StdioTransport{}); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// answer writes a tool's result through a printer, which asks for it once as text and once as JSON.
type answer func(*report.Printer) error

// add offers a tool. Each form of its result is complete, since a client may show the model only one.
func add[In any](s *server, tool *sdk.Tool, do func(context.Context, *sdk.CallToolRequest, In) (answer, error)) {
	tool.OutputSchema = map[string]any{"type": "object"}
	sdk.AddTool(s.Server, tool, func(ctx context.Context, request *sdk.CallToolRequest, in In) (*sdk.CallToolResult, map[string]any, error) {
		s.calls.Add(1)
		defer s.calls.Done()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.ctx, cancel)()
		var text, data bytes.Buffer
		write, err := do(ctx, request, in)
		if err != nil {
			_ = (&report.Printer{Out: &text, Err: &text}).Problem(err) // a bytes.Buffer takes all
			return nil, nil, errors.New(strings.TrimSpace(text.String()))
		}
		var object map[string]any
		err = errors.Join(write(&report.Printer{Out: &text, Err: &text, MaxBytes: maxText}), write(&report.Printer{Out: &data, JSON: true}))
		if err = cmp.Or(err, json.Unmarshal(data.Bytes(), &object)); err != nil {
			return nil, nil, err
		}
		shorten(object)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text.String()}}}, object, nil
	})
}

// shorten cuts each long list in an object, and counts what it left out beside it.
func shorten(object map[string]any) {
	for _, key := range slices.Collect(maps.Keys(object)) {
		list, _ := object[key].([]any)
		if len(list) > maxItems {
			holds := func(item any) int {
				if entry, _ := item.(map[string]any); entry["state"] == string(depgraph.Passed) || entry["state"] == string(depgraph.Verified) {
					return 1
				}
				return 0
			}
			slices.SortStableFunc(list, func(a, b any) int { return cmp.Compare(holds(a), holds(b)) })
			object[key+"_omitted"], list = len(list)-maxItems, list[:maxItems]
			object[key] = list
		}
		for _, item := range list {
			if inner, ok := item.(map[string]any); ok {
				shorten(inner)
			}
		}
	}
}

// ask opens the workspace anew, so that each call sees the config as it is.
func ask[T any](s *server, question func(*engine.Engine) (T, error), write func(*report.Printer, T) error) (answer, error) {
	e, err := engine.Open(s.request)
	if err != nil {
		return nil, err
	}
	r, err := question(e)
	notices := e.Close()
	return func(p *report.Printer) error {
		p.Notices = notices
		return write(p, r)
	}, err
}

// progress returns a function that tells the client of each step of a run, or nil if it has not asked for that.
func progress(ctx context.Context, request *sdk.CallToolRequest) func(result.Event) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	var mu sync.Mutex
	steps, total := 0, 0 // a unit takes two, its start and its end, since the protocol wants each message to show more
	return func(e result.Event) {
		mu.Lock()
		defer mu.Unlock()
		if e.Kind == result.Queued || e.Count == 0 {
			total += 2 * e.Count
			return
		}
		steps += e.Count
		message := "running " + e.Name
		if e.Kind == result.Finished {
			message = "finished " + e.Name
		}
		// A client that has gone cancels the call.
		_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(steps), Total: float64(max(total, steps)), Message: message})
	}
}
