package wrap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/visible"
)

const (
	// recordLimit is how long the server gets for a request that decides nothing.
	recordLimit = 5 * time.Second
	// cancelGrace is how long a canceled call waits for a reply that was on its way. A server need not send one.
	cancelGrace    = 10 * time.Second
	maxDetailBytes = 2000
)

// openCall is a tool call that is being judged or, once running is set, is with the server.
type openCall struct {
	id, progressToken jsontext.Value
	method            string
	request           client.ActionRequest
	stop              context.CancelFunc
	// line is what the server gets, and note what the model is told with its reply.
	line []byte
	note string
	// verdict is the one that allowed it.
	verdict *client.Verdict
	// These are guarded by the relay's lock. An answered call stays open until its reply is passed on, since it can still be canceled.
	running, answered, canceled bool
}

func (call *openCall) approved() bool { return call.verdict.Permit != "" }

// hold has a tool call judged. If it is allowed, the server gets the very line that was read, with any edit of its arguments.
func (r *relay) hold(ctx, connected context.Context, m rpc.Message, line []byte) error {
	params, err := m.Call()
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch id := rpc.Key(m.ID); {
	case r.over:
		return errors.New("the MCP server has exited")
	case r.calls[id] != nil || r.asked[id] != "":
		return errReusedID
	case len(r.calls) >= maxOpenCalls:
		return fmt.Errorf("%d tool calls are open already", maxOpenCalls)
	}
	ctx, stop := context.WithTimeout(ctx, r.options.Wait)
	call := &openCall{id: m.ID, method: m.Method, progressToken: params.ProgressToken, stop: stop, line: line, request: client.ActionRequest{
		Session: r.options.Session, CallID: rand.Text(),
		Action: client.Action{
			Kind: client.ActionTool, Server: r.name, URL: r.address, Headers: r.headers, Tool: params.Name, Input: []byte(params.Arguments),
			Params: []byte(params.Params), ReadOnlyHint: r.readOnly[params.Name] || m.Method == rpc.MethodRead,
		},
	}}
	if m.Method == rpc.MethodCall {
		call.request.Editable = []string{client.EditableAll}
	}
	r.calls[rpc.Key(m.ID)] = call
	r.judging.Go(func() {
		defer stop()
		refusal := r.judge(ctx, connected, call)
		switch run, canceled := r.release(call, refusal == ""); {
		case run:
			r.server.Send(call.line, call.approved())
		case !canceled:
			r.refuse(call, refusal)
		case refusal == "":
			r.report(ctx, call, client.CallError, "The client canceled the call before it ran.")
		}
	})
	return nil
}

// release ends a call's time with us, in one step with the last look at whether it was canceled.
func (r *relay) release(call *openCall, allowed bool) (run, canceled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if call.running = allowed && !call.canceled; !call.running {
		delete(r.calls, rpc.Key(call.id))
	}
	return call.running, call.canceled
}

// judge returns why the call may not run, or nothing if it may.
func (r *relay) judge(ctx, connected context.Context, call *openCall) string {
	var held *client.Verdict
	beats := 0
	pending := func(verdict *client.Verdict) {
		if held == nil {
			unwatch := context.AfterFunc(connected, call.stop)
			context.AfterFunc(ctx, func() { unwatch() })
		}
		held = verdict
		beats++
		r.tellWaiting(call, beats, verdict.URL)
	}
	verdict, err := r.authorize(ctx, call.request, pending)
	if err == nil {
		r.keepUntold(client.MessagesNote(verdict.Messages.All()))
		err = r.accept(ctx, call, verdict)
	}
	r.keepUntold(client.MessagesNote(client.MessagesIn(err)))
	if unfit, ok := errors.AsType[*client.UnfitEditError](err); ok {
		return unfit.Advice()
	}
	var left *client.Review
	if err != nil && held != nil {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordLimit)
		defer cancel()
		left, _ = r.api.Leave(leaving, held.ReviewID, r.options.Session) // The advice covers a server that does not say.
	}
	switch {
	case err != nil && held != nil && ctx.Err() != nil:
		if r.options.ToldToRetry != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			r.options.ToldToRetry(held.ReviewID)
		}
		return client.RetryAdvice(left, held.URL)
	case err != nil:
		return client.FailureAdvice(err)
	case verdict.Allowed():
		return ""
	}
	return verdict.Denial() + verdict.PlanAdvice(r.options.Session.ID)
}

// accept readies an allowed call for the server. If an edit makes that impossible, the approval goes back.
func (r *relay) accept(ctx context.Context, call *openCall, v *client.Verdict) error {
	if call.verdict, call.note = v, noteOn(v); !v.Allowed() || v.Action == nil {
		return nil
	}
	err := call.applyEdit(v)
	if err != nil {
		r.keepUntold(client.MessagesNote(r.api.GiveBackButMessages(ctx, v, r.options.Session)))
	}
	return err
}

func (r *relay) authorize(ctx context.Context, request client.ActionRequest, pending func(*client.Verdict)) (*client.Verdict, error) {
	if r.options.Survey == nil {
		return r.api.Authorize(ctx, request, pending)
	}
	return r.api.AuthorizeOnDisk(ctx, request, r.options.Survey, pending)
}

type progress struct {
	Version string `json:"jsonrpc"`
	Method  string `json:"method"`
	Params  struct {
		Token    jsontext.Value `json:"progressToken"`
		Progress float64        `json:"progress"`
		Message  string         `json:"message"`
	} `json:"params"`
}

func (r *relay) tellWaiting(call *openCall, beat int, url string) {
	if call.progressToken == nil {
		return
	}
	note := progress{Version: "2.0", Method: "notifications/progress"}
	// Progress must rise, and the server's own count follows ours, so ours stays close to zero.
	note.Params.Token, note.Params.Progress = call.progressToken, float64(beat)/1e6
	note.Params.Message = "Waiting for approval: " + url
	send(r.toClient, note)
}

// cancel stops the call that a notice names. It reports whether that was still held, so that the server knows nothing of it.
func (r *relay) cancel(ctx context.Context, m rpc.Message) bool {
	var params struct {
		RequestID jsontext.Value `json:"requestId"`
	}
	if json.Unmarshal(m.Params, &params) != nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	call := r.calls[rpc.Key(params.RequestID)]
	if call == nil {
		return false
	}
	if call.running && !call.canceled {
		time.AfterFunc(cancelGrace, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if !r.over {
				r.abandon(ctx, call)
			}
		})
	}
	call.canceled = true
	call.stop()
	return !call.running
}

func outcomeOf(reply []byte) (outcome, detail string) {
	failed, detail := rpc.Outcome(rpc.ObjectOf(reply))
	if failed {
		return client.CallError, detail
	}
	return client.CallOK, detail
}

func (r *relay) report(ctx context.Context, call *openCall, outcome, detail string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordLimit)
	defer cancel()
	err := r.api.ReportCall(ctx, client.CallReport{
		Session: call.request.Session, Action: call.request.Action, CallID: call.request.CallID, Outcome: outcome, Detail: clip.Words(detail, maxDetailBytes),
	})
	warn := func() {
		_, _ = fmt.Fprintln(r.options.Stderr, "countersign: a call's outcome was not recorded:", visible.Line(err.Error()))
	}
	if client.CodeOf(err) == client.CodeNotEligible {
		r.warnPlainKey.Do(warn)
	} else if err != nil {
		warn()
	}
}

// abandonRunning records the calls that the server never answered.
func (r *relay) abandonRunning(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, call := range r.calls {
		r.abandon(ctx, call)
	}
}

// abandon stops waiting for a running call's reply. The caller holds the relay's lock.
func (r *relay) abandon(ctx context.Context, call *openCall) {
	if call.answered {
		return
	}
	call.answered = true
	canceled := call.canceled
	r.reporting.Go(func() {
		if canceled {
			r.report(ctx, call, client.CallError, "The client canceled the call. It may have been carried out.")
			r.finish(call, nil)
			return
		}
		r.report(ctx, call, client.CallError, "The server exited without a reply.")
		r.refuse(call, rpc.Paragraphs("The MCP server exited without a reply. The call may have been carried out.", call.note))
	})
}
