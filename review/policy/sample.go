package policy

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
)

// SampleWorkspace is the workspace in which the actions of Rule.Sample take place.
const SampleWorkspace = "/workspace"

// Sample returns a valid action of the sort that the rule matches, for rule tests. It takes no
// account of the rule's condition.
func (r Rule) Sample() action.Action {
	m := &r.match
	switch m.sampleKind() {
	case action.HTTP:
		return m.sampleRequest()
	case action.Tool:
		return m.sampleTool()
	case action.Edit:
		return action.Action{Kind: action.Edit, Path: m.samplePath(), Current: "before\n", Proposed: "after\n"}
	default:
		return action.Action{Kind: action.Shell, Command: m.sampleCommand(), Cwd: SampleWorkspace}
	}
}

func (m *match) sampleKind() action.Kind {
	may := func(kind action.Kind) bool { return m.kinds == nil || slices.Contains(m.kinds, string(kind)) }
	switch {
	case m.commands != nil:
		return action.Shell
	case m.forTools():
		return action.Tool
	case (m.hosts != nil || m.methods != nil || m.forGate()) && may(action.HTTP):
		return action.HTTP
	case m.paths != nil && may(action.Edit) && is(m.readOnly, false):
		return action.Edit
	case may(action.Shell):
		return action.Shell
	default:
		return action.Kind(m.kinds[0])
	}
}

func (m *match) wantsRead() bool { return m.readOnly != nil && *m.readOnly }

func example(globs []glob, filler, otherwise string) string {
	if globs == nil {
		return otherwise
	}
	return strings.Join(globs[0], filler)
}

func (m *match) samplePath() string {
	switch {
	case m.paths != nil:
		return m.paths[0].Example(SampleWorkspace)
	case !is(m.inWorkspace, true) || !is(m.ordinary, true):
		return "/etc/example.conf"
	default:
		return SampleWorkspace + "/example.txt"
	}
}

func (m *match) sampleCommand() string {
	switch {
	case m.commands != nil:
		words := strings.Fields(strings.Join(m.commands[0].whole, "*"))
		for i, word := range words {
			if words[i] = strings.ReplaceAll(word, "*", ""); words[i] == "" {
				words[i] = "example"
			}
		}
		return strings.Join(words, " ") + m.sampleOperand()
	case m.hosts != nil || m.methods != nil:
		request := m.sampleRequest()
		return "curl -X " + request.Method + " " + request.URL
	case m.forStatusReads():
		return "docker ps"
	case m.wantsRead():
		return "cat " + m.samplePath()
	default:
		return "touch " + m.samplePath()
	}
}

func (m *match) sampleOperand() string {
	if m.paths == nil {
		return ""
	}
	return " " + m.samplePath()
}

func (m *match) sampleRequest() action.Action {
	u := url.URL{Scheme: "https", Host: "api.example.com", Path: "/example"}
	if m.hosts != nil && m.hosts[0] != "*" {
		u.Host = strings.Replace(m.hosts[0], "*", "example", 1)
	}
	if strings.Contains(u.Host, ":") {
		u.Host = "[" + u.Host + "]"
	}
	if m.paths != nil {
		u.Path = m.paths[0].Example("")
	}
	method := "POST"
	if m.wantsRead() || m.forSockets() {
		method = "GET"
	}
	if m.methods != nil && m.methods[0].literal() {
		method = m.methods[0][0]
	}
	a := action.Action{Kind: action.HTTP, Method: method, URL: u.String(), WebSocket: m.forSockets()}
	if name := example(m.credentials, "example", ""); action.IsCredentialName(name) {
		a.Credentials = []string{name}
	}
	return a
}

func (m *match) sampleTool() action.Action {
	name := "example_tool"
	if m.wantsRead() {
		name = "Read"
	}
	a := action.Action{
		Kind:         action.Tool,
		Tool:         example(m.tools, "example", name),
		Server:       example(m.servers, "example", ""),
		ReadOnlyHint: m.readOnlyHint != nil && *m.readOnlyHint,
	}
	if m.credentials != nil {
		a.Server = cmp.Or(a.Server, "mcp.example.com")
		a.Method, a.URL, a.Credentials = "POST", "https://mcp.example.com/mcp", m.sampleRequest().Credentials
	}
	if a.ReadOnlyHint && a.Server == "" {
		a.Server = "example"
	}
	input := struct {
		Path string `json:"path"`
		URL  string `json:"url,omitempty"`
	}{Path: m.samplePath()}
	if m.hosts != nil {
		input.URL = m.sampleRequest().URL
	}
	a.Input, _ = json.Marshal(input) // two strings always encode
	return a
}
