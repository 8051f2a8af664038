package gate

import (
	"context"
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/review"
)

var errCanceled = malformed("The client canceled this call before it was decided. Nothing was sent.")

// openCalls are the tool calls on this node that a cancellation matters to. An MCP client cancels one by a message of its own,
// and may keep the call's connection open. The server has not seen a held call, so only the gate can stop that.
type openCalls struct {
	mu    sync.Mutex
	calls map[*context.CancelCauseFunc]callKey
}

type callKey struct{ agent, session, url, mcpSession, id string }

func callKeyOf(who caller, req request, id jsontext.Value) callKey {
	return callKey{who.actor.Name(), who.session.ID, req.url.String(), req.header.Get("Mcp-Session-Id"), rpc.Key(id)}
}

func (h *openCalls) add(key callKey, cancel context.CancelCauseFunc) (remove func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls == nil {
		h.calls = map[*context.CancelCauseFunc]callKey{}
	}
	h.calls[&cancel] = key
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.calls, &cancel)
	}
}

func (h *openCalls) cancel(key callKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for cancel, open := range h.calls {
		if open == key {
			(*cancel)(errCanceled)
		}
	}
}

// decideUnlessCanceled is decide, which for a tool call ends when its client cancels it.
func (g *Gate) decideUnlessCanceled(ctx context.Context, who caller, req request, submitted review.ActionRequest) (review.Verdict, error) {
	if req.mcp != nil && req.mcp.Method == rpc.MethodCancel {
		g.openCalls.cancel(callKeyOf(who, req, rpc.ObjectOf(req.mcp.Params).Get("requestId")))
	}
	if req.mcp == nil || req.mcp.call == nil {
		return g.decide(ctx, who, submitted)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer g.openCalls.add(callKeyOf(who, req, req.mcp.ID), cancel)()
	verdict, err := g.decide(ctx, who, submitted)
	if errors.Is(context.Cause(ctx), errCanceled) {
		g.outcomes.unsent(who, submitted)
		return review.Verdict{}, errCanceled
	}
	return verdict, err
}
