package rpc

import "github.com/go-json-experiment/json/jsontext"

// Response is a reply of our own to the client.
type Response struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  *ToolResult    `json:"result,omitzero"`
	Error   *Error         `json:"error,omitzero"`
}

// Error is a failure of the protocol, which a model seldom gets to read.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// ToolResult is what a tool call returns.
type ToolResult struct {
	Content []Content `json:"content"`
	IsError bool      `json:"isError"`
}

// Content is one part of a ToolResult.
type Content struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

const invalidRequest = -32600

// Refused answers a message that could not be put to the rules.
func Refused(id jsontext.Value, cause error) Response {
	return NotRun(id, "", "Countersign did not pass this message on: "+cause.Error()+".")
}

// RefusedBatch answers each request of a batch. It is nil if there is none.
func RefusedBatch(batch []Message, cause error) (refusals []Response) {
	for _, m := range batch {
		if m.ID != nil {
			refusals = append(refusals, Refused(m.ID, cause))
		}
	}
	return refusals
}

// NotRun answers a tool call with a tool's error, so that the model gets to read it. Other methods have only the protocol's.
func NotRun(id jsontext.Value, method, reason string) Response {
	if method != MethodCall {
		return Response{Version: "2.0", ID: id, Error: &Error{Code: invalidRequest, Message: reason}}
	}
	return Response{Version: "2.0", ID: id, Result: &ToolResult{Content: []Content{{Type: "text", Text: reason}}, IsError: true}}
}
