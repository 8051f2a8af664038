package review

import (
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// ErrBodyWanted answers an action with an unread body that the rules neither allow nor deny as it is.
// Nothing is recorded. Read the body to its end, and submit the action with what was found.
var ErrBodyWanted = refuse.Invalid("This request can't be decided until its body has been read.")

// checkLargeBody believes only the gate: a card presents a body's hash, and the search for secrets, as facts.
func checkLargeBody(actor identity.Actor, a action.Action) error {
	if a.LargeBody != nil && actor.Via != identity.ViaGate {
		return refuse.Invalid("action.large_body is set only by the gate: send the request through the gate, or leave the field out")
	}
	return nil
}
