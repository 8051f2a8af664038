package hook

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

// Prompt decides a call that Claude Code puts to its permission prompt tool, and returns the JSON
// that it expects back. It waits until ctx ends, and denies on any failure. It may run on the
// server, so it reads no file: an edit shows only what the call itself holds.
func Prompt(ctx context.Context, api *client.Client, session client.SessionInfo, tool string, input []byte, callID string) ([]byte, error) {
	c := &carrier{
		api: api, dialect: dialectOf(ClaudeCode), session: session,
		event: &event{Name: permissionRequest, SessionID: session.ID, Tool: tool, Input: input, ToolUseID: callID, stage: beforeCall},
	}
	a, err := c.decide(ctx)
	if err != nil {
		a = failure(err)
	}
	if a.input == nil {
		a.input = input
	}
	a.reason = visible.Text(a.reason)
	return json.Marshal(a.permission())
}
