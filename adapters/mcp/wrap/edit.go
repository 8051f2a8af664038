package wrap

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// applyEdit has a call carry the arguments that people gave it, to the server and to the record.
func (call *openCall) applyEdit(v *client.Verdict) error {
	arguments := jsontext.Value(v.Action.Input).Clone()
	err := arguments.Compact(jsontext.EscapeForJS(true)) // A line break would end the message, and so would U+2028 for some servers.
	if err == nil {
		err = checkTwins(arguments)
	}
	if err != nil {
		return &client.UnfitEditError{Verdict: v, Why: "could be read in two ways, since " + err.Error()}
	}
	message := objectOf(call.line)
	call.line = message.with("params", objectOf(message.get("params")).with("arguments", arguments).encode()).encode()
	call.request.Action = *v.Action
	return nil
}
