package action_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
)

func TestAServerHasOneNameHoweverItsURLIsSpelled(t *testing.T) {
	for address, want := range map[string]string{
		"https://MCP.Example.com.:443/mcp": "mcp.example.com", "http://mcp.example.com:080": "mcp.example.com",
		"https://mcp.example.com:80/": "mcp.example.com:80", "http://a@[::1]:9000/mcp": "[::1]:9000",
	} {
		if u, err := url.Parse(address); err != nil || action.ServerAt(u) != want {
			t.Errorf("%s is named %q (%v), want %q", address, action.ServerAt(u), err, want)
		}
	}
}

func TestARemoteCallsRequestIsWrittenFromTheCall(t *testing.T) {
	call := action.Action{Kind: action.Tool, Server: "s", Tool: `re"fund`, Method: "POST", URL: "https://s/mcp", Params: []byte(`{"task":{}}`)}
	read := with(call, func(a *action.Action) { a.Tool, a.Input = action.ReadResource, []byte(`{"uri":"file:///a"}`) })
	for want, a := range map[string]action.Action{
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"re\"fund","arguments":{},"task":{}}}`: call,
		`{"jsonrpc":"2.0","method":"resources/read","params":{"uri":"file:///a","task":{}}}`:            read,
	} {
		if request, _ := a.Request(); request.Body != want || a.Validate() != nil {
			t.Errorf("got %s (%v), want %s", request.Body, a.Validate(), want)
		}
	}
	for problem, change := range map[string]func(*action.Action){
		"params must be one JSON object": func(a *action.Action) { a.Params = []byte(`{"Name":"other"}`) },
		"method must be POST":            func(a *action.Action) { a.Method = "GET" },
		"server is required":             func(a *action.Action) { a.Server = "" },
		"url must be a whole":            func(a *action.Action) { a.URL = "" },
		"url must be a whole http":       func(a *action.Action) { a.Method, a.URL, a.Headers = "", "", map[string]string{"a": "b"} },
		"body does not belong":           func(a *action.Action) { a.Body = "{}" },
	} {
		if err := with(call, change).Validate(); err == nil || !strings.HasPrefix(err.Error(), problem) {
			t.Errorf("got %v, want %s", err, problem)
		}
	}
}
