package hook

import (
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// carrier takes one event to the server.
type carrier struct {
	api     *client.Client
	host    *Host
	options options
	event   *event
	session client.SessionInfo
	memory  memory
	// plans is the folder in which the host has its model draft plans.
	plans  string
	home   string
	getenv func(string) string
	// openTerminal may be nil.
	openTerminal func() (io.WriteCloser, error)
	// readGuard goes before a status read that is let out of the sandbox.
	readGuard string
	// askedToLeave is the input of a status read with its request to leave the sandbox, while the rules are tried without that.
	askedToLeave jsontext.Value
	// disk says that the agent's files are on this machine.
	disk bool
	// unsaved is what waits for the model, and found no place in memory.
	unsaved []string
	// lastVerdict is the server's latest on this call.
	lastVerdict *client.Verdict
	// questions are the notes in memory by which a retry joins this call's questions or plan.
	questions []string
	// besidePrompt says that the host shows its prompt, while the hook collects what people decided elsewhere.
	besidePrompt bool
}

func (c *carrier) carry(ctx context.Context) (answer, error) {
	switch c.event.stage {
	case beforeCall:
		return c.decide(ctx)
	case afterCall:
		if c.sandboxed() {
			c.undoLetOut()
		}
		return c.reportOutcome(ctx)
	case afterBatch:
		return answer{}, c.closeBatch(ctx)
	case prompted:
		return answer{}, errors.Join(c.recordPrompt(ctx), c.closeLeftovers(ctx))
	default:
		err := c.closeLeftovers(ctx)
		c.calls().remove()
		return answer{}, errors.Join(err, c.endSession(ctx))
	}
}
