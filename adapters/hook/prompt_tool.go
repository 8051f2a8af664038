package hook

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/visible"
)

// Prompt decides a call that Claude Code puts to its permission prompt tool, and returns the JSON
// that it expects back. It waits until ctx ends, and denies on any failure. It may run on the
// server, so it reads no file: an edit shows only what the call itself holds.
func Prompt(ctx context.Context, api *client.Client, session client.SessionInfo, tool string, input []byte, callID string) ([]byte, error) {
	return promptCarrier(api, session, tool, input, callID).prompt(ctx)
}

// PromptOnDisk is Prompt on the agent's own machine, where it looks at the files as the hook does.
func PromptOnDisk(ctx context.Context, api *client.Client, session client.SessionInfo, tool string, input []byte, callID string) ([]byte, error) {
	c := promptCarrier(api, session, tool, input, callID)
	c.disk = true
	return c.prompt(ctx)
}

func promptCarrier(api *client.Client, session client.SessionInfo, tool string, input []byte, callID string) *carrier {
	host := claudeCode()
	return &carrier{
		api: api, host: host, session: session,
		event: &event{
			host: host, Name: permissionRequest, SessionID: session.ID, Tool: tool, Input: input, ToolUseID: callID, stage: beforeCall, headless: true,
		},
	}
}

func (c *carrier) prompt(ctx context.Context) ([]byte, error) {
	var a answer
	err := c.yieldToHook(ctx)
	if err == nil {
		a, err = c.decide(ctx)
	}
	if err != nil {
		a = failure(err)
	}
	if canceled(ctx) && c.lastVerdict != nil {
		a = c.abandon(ctx, a)
	}
	if a = c.tell(ctx, a); a.input == nil {
		a.input = c.event.Input
	}
	a.reason = visible.Text(a.reason)
	return json.Marshal(a.permission())
}

// abandon returns what a canceled call has taken, for the next one. A server that is stopping still sends our reply,
// so that must not be an allow.
func (c *carrier) abandon(ctx context.Context, a answer) answer {
	v := c.lastVerdict
	c.api.GiveBack(ctx, v)
	toldEdits.Delete(toldEdit{c.session.ID, v.ReviewID})
	if v.Allowed() {
		return deny("%s", client.RetryAdvice(nil, link(v)))
	}
	return a
}

type toldEdit struct{ session, review string }

// toldEdits has the edits that this process has told to a session's model. It allows nothing: the server decides each retry.
// A retry that finds no entry, as on another node, is told once more.
var toldEdits sync.Map

func (c *carrier) firstToTell(v *client.Verdict) bool {
	const remembered = time.Hour
	edit := toldEdit{c.session.ID, v.ReviewID}
	_, told := toldEdits.LoadOrStore(edit, true)
	if !told {
		time.AfterFunc(remembered, func() { toldEdits.Delete(edit) })
	}
	return !told
}

// yieldToHook keeps people from being asked twice. When the hook lets a command out of the sandbox, or allows a write to
// one of the hidden files that Claude Code holds sensitive, that asks the hook and the prompt tool at once, and cancels the slower.
func (c *carrier) yieldToHook(ctx context.Context) error {
	const headStart = 3 * time.Second
	var in struct {
		Path string `json:"file_path"`
	}
	hidden := c.event.toolKind() != 0 && json.Unmarshal(c.event.Input, &in) == nil && strings.Contains(in.Path, "/.")
	if hidden || asksToLeave(c.event.Input) {
		return backoff.Sleep(ctx, headStart)
	}
	return nil
}
