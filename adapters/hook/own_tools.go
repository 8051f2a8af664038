package hook

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// ownServer is the name by which the rules know Countersign's MCP server, and take its tools for read-only.
const ownServer = "countersign"

// toolCall is the event's call. Countersign's MCP server is renamed to ownServer, whatever the user's settings call it.
func (c *carrier) toolCall() (call, error) {
	tool, err := c.event.call()
	if tool.server != "" && tool.server == c.options.ownServer {
		tool.server = ownServer
	}
	return tool, err
}

// inSession adds the session to the input of a call of our own tools, and is nil for other calls.
// The model does not know its session's ID, yet a plan counts only for the session that submitted it.
func (c *carrier) inSession(tool call) (jsontext.Value, error) {
	withSession := []string{"request_review", "submit_plan", "ask_clarification", "request_action", "notify", "create_digest"}
	if tool.server != ownServer || c.session.ID == "" || !slices.Contains(withSession, tool.tool) {
		return nil, nil
	}
	return withField(tool.input, "session", c.session)
}

// planAdvice tells a model that was refused for want of a plan how to submit one from this host.
func (c *carrier) planAdvice(v *client.Verdict) string {
	advice := v.PlanAdvice(c.session.ID)
	if advice != "" && c.host.planAdvice != "" {
		advice += " " + c.host.planAdvice
	}
	return advice
}
