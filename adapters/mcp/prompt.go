package mcp

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"reflect"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// progressEvery is well inside the silence after which clients and proxies hang up.
const progressEvery = 15 * time.Second

type promptInput struct {
	Tool      string             `json:"tool_name"`
	Input     stdjson.RawMessage `json:"input" doc:"The tool's arguments."`
	ToolUseID string             `json:"tool_use_id,omitempty"`
	Session   client.SessionInfo `json:"session,omitzero"`
}

// permissionPrompt replies with one text block and nothing else, as Claude Code demands.
func (o Options) permissionPrompt() implementation {
	return implementation{
		input: reflect.TypeFor[promptInput](),
		call: func(ctx context.Context, api *client.Client, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			var in promptInput
			if err := decode(req.Params.Arguments, &in); err != nil {
				return nil, err
			}
			defer reportProgress(ctx, req)()
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			go func() {
				select {
				case <-o.Stopping:
					cancel()
				case <-ctx.Done():
				}
			}()
			decision, err := o.Prompt(ctx, api, cmp.Or(in.Session, o.Session), in.Tool, in.Input, in.ToolUseID)
			return textResult(decision), err
		},
	}
}

// reportProgress tells a client that asked for it that the call is alive, until stop returns.
func reportProgress(ctx context.Context, req *sdk.CallToolRequest) (stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	done := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for beat := 1; ; beat++ {
			// A client that has gone ends the call by itself.
			_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
				ProgressToken: token, Progress: float64(beat), Message: "Waiting for Countersign's decision.",
			})
			select {
			case <-done:
				return
			case <-time.After(progressEvery):
			}
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}
