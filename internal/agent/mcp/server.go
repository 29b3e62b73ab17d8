// Package mcp offers the commands to agents over the Model Context Protocol.
// Approving and waiving are a person's decisions, so it has no tool for either.
//
// It uses standard input and output. Files, checks, variables and the time are reached through the engine.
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
	// calls counts the calls in progress, whose checks must end before the process does.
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

// answer writes a tool's result through a printer. It is called twice: once for text and once for JSON.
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
			return nil, nil, errors.New(report.ProblemText(err))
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

// shorten cuts each long list in an object, dropping what holds first, and adds a field that counts what it left out.
func shorten(object map[string]any) {
	for _, key := range slices.Collect(maps.Keys(object)) {
		list, _ := object[key].([]any)
		if len(list) > maxItems {
			list = report.Partition(list, func(item any) bool {
				entry, _ := item.(map[string]any)
				return entry["state"] == string(depgraph.Passed) || entry["state"] == string(depgraph.Verified)
			})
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

// withEngine opens the workspace and gets a value from the engine. Each call opens it again, to see the current config.
func withEngine[T any](s *server, get func(*engine.Engine) (T, error), write func(*report.Printer, T) error) (answer, error) {
	e, err := engine.Open(s.request)
	if err != nil {
		return nil, err
	}
	r, err := get(e)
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
	steps, total := 0, 0 // a unit's start and end are a step each, since the protocol requires progress to rise with every message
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
		// The error is ignored, since a client that has disconnected cancels the call.
		_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(steps), Total: float64(max(total, steps)), Message: message})
	}
}
