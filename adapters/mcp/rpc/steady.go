package rpc

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/mask"
)

// volatileMeta are the keys of _meta that change with each retry: MCP's own, then those of Claude Code, Codex and VS Code.
// docs/gate-mcp.md lists them.
var volatileMeta = []string{
	"progressToken", "traceparent", "tracestate", "baggage", "claudecode/toolUseId", "callId", "x-codex-turn-metadata",
	"vscode.conversationId", "vscode.requestId",
}

// MayGoUnseen reports whether a value that changes with each retry can be kept from rules and people.
func MayGoUnseen(value jsontext.Value) bool {
	const longest = 4 << 10
	return len(value) <= longest && !mask.HoldsToken(string(value))
}

// SteadyParams are the message's parameters without what changes with each retry. It is nil if they are no object.
func (m Message) SteadyParams() Object {
	params := ObjectOf(m.Params)
	meta := ObjectOf(params.Get("_meta"))
	if meta == nil {
		return params
	}
	meta = slices.DeleteFunc(meta, func(m member) bool { return slices.Contains(volatileMeta, m.name) && MayGoUnseen(m.value) })
	if len(meta) == 0 {
		return params.Without("_meta")
	}
	return params.With("_meta", meta.Encode())
}

func (m Message) paramsBeside(names ...string) jsontext.Value {
	if params := m.SteadyParams().Without(names...); len(params) > 0 {
		return params.Encode()
	}
	return nil
}
