package policy

import (
	"encoding/json"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/platform"
)

const (
	workspace = "/home/ada/shop"
	dataDir   = "/var/lib/countersign"
)

func mustParse(t testing.TB, source string) *Policy {
	t.Helper()
	p, err := Parse([]byte(source), testPlatforms)
	if err != nil {
		t.Fatalf("Parse: %v", err)
	}
	return p
}

func starterPolicy(t testing.TB) *Policy { return mustParse(t, string(Starter(dataDir))) }

func decide(p *Policy, a action.Action) Decision {
	return p.Decide(Input{Agent: "hermes", Workspace: workspace, Action: a})
}

func sh(command string) action.Action {
	return action.Action{Kind: action.Shell, Command: command, Cwd: workspace}
}

func request(method, url, body string) action.Action {
	return action.Action{Kind: action.HTTP, Method: method, URL: url, Body: body}
}

func tool(name, input string) action.Action {
	return action.Action{Kind: action.Tool, Tool: name, Input: json.RawMessage(input)}
}

func edit(path string) action.Action {
	return action.Action{Kind: action.Edit, Path: path, Current: "a\n", Proposed: "b\n"}
}

func needing(a action.Action, needs ...string) action.Action {
	a.Needs = needs
	return a
}

func commands(lines ...string) []action.Action {
	actions := make([]action.Action, len(lines))
	for i, line := range lines {
		actions[i] = sh(line)
	}
	return actions
}

func describe(a action.Action) string {
	text := a.Command + a.Method + a.URL + a.Body + a.Tool + string(a.Input) + a.Path
	return text[:min(len(text), 200)]
}

func wantEffect(t *testing.T, p *Policy, want Effect, actions ...action.Action) {
	t.Helper()
	for _, a := range actions {
		if d := decide(p, a); d.Effect != want {
			t.Errorf("%q: got %s (%s), want %s", describe(a), d.Effect, d.Reason, want)
		}
	}
}

var testPlatforms = platform.List{{
	Name:    "slack",
	Channel: platform.Shape{Noun: "channel", Pattern: `C[A-Z0-9]+`, Hint: "Give its ID"},
	Group:   platform.Shape{Noun: "group", Pattern: `S[A-Z0-9]+`, Hint: "Give the user group's ID"},
}, {
	Name:    "discord",
	Channel: platform.Shape{Noun: "channel", Pattern: `[0-9]+`, Hint: "Give its number"},
	Group:   platform.Shape{Noun: "role", Pattern: `[0-9]+`, Hint: "Give its number"},
}}
