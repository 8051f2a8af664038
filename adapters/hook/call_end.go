package hook

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

const refusedAtTerminal = "The user refused it at the terminal."

// ending is how an open call ended.
type ending struct {
	outcome, detail string
	// refused says that the user said no at the host's prompt, and words are what they added.
	refused bool
	words   string
}

// answered reports whether the user answered the prompt. A call may also be stopped by the host's own rules.
func (e ending) answered() bool { return e.refused || e.outcome != client.CallDenied }

// batchCall is one of the calls that the model made at once, with its ending in case it never ran.
type batchCall struct {
	id, tool string
	input    jsontext.Value
	end      ending
}

// closeBatch records the calls of a batch for which no other event came: the host never ran those.
func (c *carrier) closeBatch(ctx context.Context) (err error) {
	if !c.tracksCalls() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, recordLimit)
	defer cancel()
	err = c.resendAnswers(ctx)
	for _, made := range c.host.terminal.batch(c.event) {
		if call := c.calls().take(made.id); call != nil {
			c.event.ToolUseID, c.event.Tool, c.event.Input = made.id, made.tool, made.input
			err = errors.Join(err, c.closeCall(ctx, call, made.end))
		}
	}
	return err
}

// closeLeftovers records the calls that the user refused in a way that ended the turn, where no hook was waiting.
func (c *carrier) closeLeftovers(ctx context.Context) (err error) {
	if c.host.terminal.ending == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, recordLimit)
	defer cancel()
	err = c.resendAnswers(ctx)
	for _, call := range c.calls().all() {
		if end := c.host.terminal.ending(c, call.ID); end != nil && c.calls().take(call.ID) != nil {
			c.event.ToolUseID, c.event.Tool = call.ID, call.Tool
			err = errors.Join(err, c.closeCall(ctx, call, *end))
		}
	}
	return err
}

// closeCall tells the server how the event's call ended, once that has been taken from the open ones.
func (c *carrier) closeCall(ctx context.Context, call *openCall, end ending) error {
	if call.Denied && end.outcome == client.CallDenied {
		return nil // Our own denial is on record already.
	}
	if c.host.userTools[call.Tool] != nil {
		return c.closeConsultation(ctx, call, end)
	}
	if err := c.sendAnswers(ctx, actionAnswers(call, end)); err != nil {
		return err
	}
	report, err := c.reportOn(ctx, call, end)
	if report == nil || err != nil {
		return err
	}
	report.Prompted = call.prompted() && end.answered()
	return c.api.ReportCall(ctx, *report)
}

// reportOn takes the action from the call's review if the event does not have it. It is nil if there is neither.
func (c *carrier) reportOn(ctx context.Context, call *openCall, end ending) (*client.CallReport, error) {
	if tool, err := c.toolCall(); err == nil {
		c.forgetCall(tool)
		report, err := c.callReport(tool, end)
		return &report, err
	}
	id := call.Approval
	if call.prompted() {
		id = call.Reviews[0]
	}
	if id == "" {
		return nil, nil
	}
	r, err := c.api.Get(ctx, id, 0)
	if err != nil || r.Action == nil {
		return nil, err
	}
	return &client.CallReport{Session: c.session, Action: *r.Action, CallID: call.ID, Outcome: end.outcome, Detail: end.detail}, nil
}
