package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/remote"
	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/action"
)

const internalError = -32603

var errRemoteBatch = errors.New("a remote server takes no batches: send each message on its own")

// RunRemote relays to a server over HTTP, until the client closes its input or ctx ends.
func RunRemote(ctx context.Context, api *client.Client, o Options, server remote.Config) {
	// A remote server never chooses its own name.
	o.Name = cmp.Or(o.Name, action.ServerAt(server.URL))
	r := newRelay(api, o, o.Name, nil)
	connection := remote.Connect(ctx, server, remote.Listener{
		Receive: func(line []byte) { r.fromServer(ctx, line) },
		Failed:  func(id jsontext.Value, failure *remote.Failure) { r.failed(ctx, id, failure) },
	})
	r.server, r.address, r.headers = connection, server.ShownURL(), server.ShownHeaders()
	r.run(ctx, func(context.Context) { connection.Wait() })
}

// failed answers a request in the place of a remote server that did not.
func (r *relay) failed(ctx context.Context, id jsontext.Value, failure *remote.Failure) {
	if !failure.Canceled {
		_, _ = fmt.Fprintln(r.options.Stderr, "countersign:", failure.Reason)
	}
	if id == nil {
		return
	}
	call, _ := r.note(serverMessage{ID: id})
	r.reporting.Go(func() {
		reason := failure.Reason
		if call != nil {
			reason = r.settle(ctx, call, failure)
		}
		line, _ := json.Marshal(rpc.Response{Version: "2.0", ID: id, Error: &rpc.Error{Code: internalError, Message: reason}}, jsontext.AllowInvalidUTF8(true))
		if call != nil {
			line = r.finish(call, line)
		}
		if !failure.Canceled {
			r.toClient.write(line)
		}
	})
}

// settle records a tool call that failed on its way, or gives its approval back. It returns what the model is told.
func (r *relay) settle(ctx context.Context, call *openCall, failure *remote.Failure) string {
	reason := failure.Reason
	if failure.Canceled {
		reason = "The client canceled the call."
	}
	switch {
	case failure.Fate == remote.Unsent && call.approved():
		// An outcome on record would use the approval up. The retry brings its note again.
		r.keepUntold(client.MessagesNote(r.api.GiveBackButMessages(ctx, call.verdict, r.options.Session)))
		call.note = ""
		return reason + " The call was not sent, and its approval is kept: the same call can collect it."
	case failure.Fate == remote.Unsent:
		reason += " The call did not run."
	case failure.Fate == remote.Refused:
		reason += " The call was sent, and the server turned it away."
	default:
		reason += " The call may have been carried out: check that before you send it again."
	}
	r.report(ctx, call, client.CallError, reason)
	return reason
}
