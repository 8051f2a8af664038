package wrap

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/visible"
)

// noteOn is what the model has to know of an allowed call.
func noteOn(v *client.Verdict) string { return rpc.Paragraphs(v.EditNote(), v.CommentNote()) }

// keepUntold holds a note for the next reply that a model reads.
func (r *relay) keepUntold(note string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if note != "" {
		r.untold = append(r.untold, note)
	}
}

func (r *relay) takeUntold() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	untold := r.untold
	r.untold = nil
	return rpc.Paragraphs(untold...)
}

// refuse answers a call in the server's place.
func (r *relay) refuse(call *openCall, reason string) {
	if call.method == rpc.MethodCall {
		reason = rpc.Paragraphs(reason, r.takeUntold())
	}
	send(r.toClient, rpc.NotRun(call.id, call.method, visible.Text(reason)))
}

// finish closes a call, and adds what waits for the model to the server's reply. If the reply has no place for that, it waits for the next.
func (r *relay) finish(call *openCall, line []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.calls, rpc.Key(call.id))
	if call.note == "" && len(r.untold) == 0 {
		return line
	}
	if call.method == rpc.MethodCall && !call.canceled {
		note := visible.Text(rpc.Paragraphs(slices.Concat([]string{call.note}, r.untold)...))
		if noted := rpc.AddNote(rpc.ObjectOf(line), note, r.takesNote[call.request.Action.Tool]); noted != nil {
			r.untold = nil
			return noted
		}
	}
	if call.note != "" {
		r.untold = append(r.untold, "About your earlier call of "+call.request.Action.Tool+":\n"+call.note)
	}
	return line
}

// reportUntold leaves in the log what no reply could carry.
func (r *relay) reportUntold() {
	if untold := r.takeUntold(); untold != "" {
		_, _ = fmt.Fprintln(r.options.Stderr, "countersign: the session ended before its model could be told this:\n"+visible.Text(untold))
	}
}
