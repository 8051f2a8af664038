package policy

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/review/mask"
)

// socketBoundary keeps grants, levels and the model from answering for a WebSocket.
const socketBoundary = "Only a person, or a rule that allows it, opens a WebSocket."

func (m *match) forSockets() bool { return m.websocket != nil && *m.websocket }

// unnamedSocket reports whether the action opens a WebSocket, and no rule for WebSockets allows it or asks about it.
func (e *evaluation) unnamedSocket() bool {
	return e.action.WebSocket && !slices.ContainsFunc(slices.Concat(e.allows, e.vagueAllows, e.asks), func(i int) bool {
		return e.policy.rules[i].match.forSockets()
	})
}

func (e *evaluation) socketRefusal() string {
	return fmt.Sprintf("A WebSocket passes only under a rule that says so, since what is sent over it is not reviewed. "+
		"An admin can add {name: sockets, match: {websocket: true, host: %+q}, effect: ask} to the policy, or the same with effect: allow.", mask.Lowered(e.facts.Parts[0].Hosts[0]))
}
