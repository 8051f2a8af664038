package hook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const defaultOwnServer = "countersign"

// ownTools are those of Countersign's MCP server. They only ask and tell people, and the server
// records them itself. Held to the rules, they would leave no way to submit a plan.
var ownTools = []string{
	"request_review", "get_review", "withdraw_review", "notify", "create_digest", "put_artifact",
	"submit_plan", "ask_clarification", "request_action", "permission_prompt",
}

func (c *carrier) own(tool call) bool {
	return tool.server == c.options.ownServer && slices.Contains(ownTools, tool.tool)
}

// passOwn lets a call of our own tools through, and puts it in this session, which the model can't
// name. A plan counts only for the session that submitted it.
func (c *carrier) passOwn(tool call) (answer, error) {
	a := allow("This is one of Countersign's own tools.")
	if c.session.ID == "" || tool.tool == "get_review" || tool.tool == "withdraw_review" || tool.tool == "put_artifact" {
		return a, nil
	}
	var fields map[string]jsontext.Value
	err := tool.decode(&fields)
	if err == nil {
		fields["session"], err = json.Marshal(c.session)
	}
	if err == nil {
		a.input, err = json.Marshal(fields, json.Deterministic(true))
	}
	return a, err
}

// planHint tells a model that was refused for want of a plan how to submit one from this host.
func (c *carrier) planHint(reason string) string {
	if !strings.Contains(strings.ToLower(reason), "submit a plan") || c.session.ID == "" {
		return ""
	}
	hint := fmt.Sprintf(` Call Countersign's submit_plan tool with "session": {"id": %q}`, c.session.ID)
	if c.dialect.name == ClaudeCode {
		return hint + ", or enter plan mode and call " + planTool + "."
	}
	return hint + "."
}
