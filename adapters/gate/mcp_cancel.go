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

// heldCalls are the tool calls that this node is deciding. An MCP client cancels one by a message of its own, and may keep
// the call's connection open. The server has not seen the call, so only the gate can stop it.
type heldCalls struct {
	mu    sync.Mutex
	calls map[*context.CancelCauseFunc]heldCallKey
}

type heldCallKey struct{ agent, session, url, mcpSession, id string }

func heldCallKeyOf(who caller, req request, id jsontext.Value) heldCallKey {
	return heldCallKey{who.actor.Name(), who.session.ID, req.url.String(), req.header.Get("Mcp-Session-Id"), rpc.Key(id)}
}

func (h *heldCalls) add(key heldCallKey, cancel context.CancelCauseFunc) (remove func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls == nil {
		h.calls = map[*context.CancelCauseFunc]heldCallKey{}
	}
	h.calls[&cancel] = key
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.calls, &cancel)
	}
}

func (h *heldCalls) cancel(key heldCallKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for cancel, held := range h.calls {
		if held == key {
			(*cancel)(errCanceled)
		}
	}
}

// decideUnlessCanceled is decide, which for a tool call ends when its client cancels it.
func (g *Gate) decideUnlessCanceled(ctx context.Context, who caller, req request, submitted review.ActionRequest) (review.Verdict, error) {
	if req.mcp != nil && req.mcp.Method == rpc.MethodCancel {
		g.heldCalls.cancel(heldCallKeyOf(who, req, rpc.ObjectOf(req.mcp.Params).Get("requestId")))
	}
	if req.mcp == nil || req.mcp.call == nil {
		return g.decide(ctx, who, submitted)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer g.heldCalls.add(heldCallKeyOf(who, req, req.mcp.ID), cancel)()
	verdict, err := g.decide(ctx, who, submitted)
	if errors.Is(context.Cause(ctx), errCanceled) {
		g.outcomes.unsent(who, submitted)
		return review.Verdict{}, errCanceled
	}
	return verdict, err
}
