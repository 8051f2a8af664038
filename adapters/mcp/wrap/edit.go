package wrap

import (
	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// applyEdit has a call carry the arguments that people gave it, to the server and to the record.
func (call *openCall) applyEdit(v *client.Verdict) error {
	line, err := rpc.WithArguments(call.line, []byte(v.Action.Input))
	if err != nil {
		return &client.UnfitEditError{Verdict: v, Why: err.Error()}
	}
	call.line, call.request.Action = line, *v.Action
	return nil
}
