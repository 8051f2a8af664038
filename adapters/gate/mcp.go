package gate

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

// mcpMessage is what the gate understands of a request in MCP. It is nil for any other.
type mcpMessage struct {
	rpc.Message
	// call is set for a message that meets the rules as a tool call.
	call *rpc.Call
}

func hasMCPHeader(header http.Header) bool {
	return slices.ContainsFunc([]string{"Mcp-Protocol-Version", "Mcp-Session-Id", "Mcp-Method", "Mcp-Name"}, func(name string) bool { return header[name] != nil })
}

// acceptsMCP reports whether a request accepts the two kinds of reply that an MCP server insists on.
func acceptsMCP(header http.Header) bool {
	accept := strings.ToLower(header.Get("Accept"))
	return strings.Contains(accept, "application/json") && strings.Contains(accept, "text/event-stream")
}

// looksLikeMCP goes by the headers and the address alone.
func (req request) looksLikeMCP() bool {
	postsJSON := req.method == http.MethodPost && strings.Contains(strings.ToLower(cmp.Or(req.header.Get("Content-Type"), "json")), "json")
	return hasMCPHeader(req.header) || postsJSON && (acceptsMCP(req.header) || facts.IsMCPPath(req.url))
}

func (req request) atMCPEndpoint() bool { return req.url.Path == "/" || facts.IsMCPPath(req.url) }

// readMCP sets req.mcp, even when it fails. It refuses what a server could take for another call than the rules would see.
func (req *request) readMCP() error {
	err := req.readMessage()
	if err == nil {
		return nil
	}
	// Nobody knows what the message is, so it gets the protocol's error and not a tool's.
	req.mcp.Method = ""
	return malformed("This MCP message was not passed on: %v.", err)
}

func (req *request) readMessage() error {
	looksLike := req.looksLikeMCP()
	if len(req.content) == 0 && looksLike && hasMCPHeader(req.header) {
		req.mcp = &mcpMessage{}
	}
	if len(req.content) == 0 || req.method != http.MethodPost && !looksLike {
		return nil
	}
	mayCall, isJSON := rpc.Skim(req.content)
	if !mayCall && !looksLike && req.url.Path != "/" {
		return nil
	}
	m, err := rpc.Parse(req.content)
	req.mcp = &mcpMessage{Message: m}
	switch {
	case (mayCall || looksLike) && (req.opaque || foreignCharset(req.header)), looksLike && !mayCall && !isJSON:
		return errors.New("its body is not JSON in UTF-8, plain or in gzip, so nobody can tell which tool it calls")
	case mayCall && isBatch(req.content):
		if _, err = rpc.ParseBatch(req.content); err != nil {
			return err
		}
	case mayCall && err != nil:
		return err
	}
	if err := req.checkMirroredHeaders(m); err != nil {
		return err
	}
	if err == nil && m.Judged() {
		return req.readCall()
	}
	// Other protocols use JSON-RPC too.
	speaksMCP := hasMCPHeader(req.header) || m.Method == "initialize" || facts.IsMCPPath(req.url) || looksLike && req.atMCPEndpoint()
	if err != nil || !speaksMCP || !req.isJSONRPC() {
		req.mcp = nil
	}
	return nil
}

func isBatch(content []byte) bool { return jsontext.Value(content).Kind() == '[' }

func (req request) isJSONRPC() bool {
	return string(rpc.ObjectOf(req.content).Get("jsonrpc")) == `"2.0"`
}

func foreignCharset(header http.Header) bool {
	contentType := strings.ToLower(strings.ReplaceAll(header.Get("Content-Type"), `"`, ""))
	return strings.Count(contentType, "charset") != strings.Count(contentType+";", "charset=utf-8;")
}

// readCall admits nothing that the action would leave out, but for what changes with each retry.
func (req *request) readCall() error {
	call, err := req.mcp.Call()
	switch {
	case err != nil:
		return err
	case req.method != http.MethodPost || !facts.IsPlainJSON(req.header.Get("Content-Type")):
		return errors.New("a tool call must be a POST with the Content-Type application/json, in UTF-8")
	case !req.isJSONRPC() || len(rpc.ObjectOf(req.content).Without("jsonrpc", "id", "method", "params")) > 0:
		return errors.New(`a tool call has "jsonrpc": "2.0", id, method and params, and no other key`)
	case !rpc.MayGoUnseen(req.mcp.ID):
		return errors.New("its id is too long, or holds a secret")
	case req.mcp.Method == rpc.MethodCall && call.Name == action.ReadResource:
		return fmt.Errorf("the rules would take a tool named %s for the read of a file", call.Name)
	}
	req.mcp.call = &call
	return nil
}

// checkMirroredHeaders refuses headers that say something else than the body, since a gateway upstream may go by them.
func (req request) checkMirroredHeaders(m rpc.Message) error {
	if method := req.header["Mcp-Method"]; method != nil && method[0] != m.Method {
		return errors.New("its Mcp-Method header is not the method in its body")
	}
	field := map[string]string{rpc.MethodCall: "name", rpc.MethodRead: "uri"}[m.Method]
	if mirrored := req.header["Mcp-Name"]; mirrored != nil && field != "" {
		var name string
		if rpc.Loose(rpc.ObjectOf(m.Params).Get(field), &name) != nil || name != unwrapped(mirrored[0]) {
			return fmt.Errorf("its Mcp-Name header is not the %s in its body", field)
		}
	}
	return nil
}

// unwrapped undoes the base64 in which MCP sends a header's value that is not plain ASCII.
func unwrapped(value string) string {
	encoded, starts := strings.CutPrefix(value, "=?base64?")
	encoded, ends := strings.CutSuffix(encoded, "?=")
	if decoded, err := base64.StdEncoding.DecodeString(encoded); starts && ends && err == nil {
		return string(decoded)
	}
	return value
}

// asMCP turns a request's action into that of its message, which a retry with another id, or in another session, shares.
func (req request) asMCP(a action.Action) action.Action {
	m := req.mcp
	if m == nil || m.call == nil && !req.atMCPEndpoint() {
		return a
	}
	// An answer to the server, and a DELETE, mean nothing apart from their session.
	if m.Method != "" || req.method == http.MethodGet {
		delete(a.Headers, "mcp-session-id")
		delete(a.Headers, "last-event-id")
		if req.atMCPEndpoint() && facts.NamesMCPSession(req.url) {
			a.URL, _, _ = strings.Cut(a.URL, "=")
			a.URL += "=any"
		}
	}
	switch params := m.SteadyParams(); {
	case m.call != nil:
		a.Kind, a.Server, a.Tool, a.Input = action.Tool, action.ServerAt(req.url), m.call.Name, []byte(m.call.Arguments)
		a.Body, a.ExactBody = "", false
		if m.Method == rpc.MethodRead {
			params = params.Without("uri")
		} else {
			params = params.Without("name", "arguments")
		}
		if len(params) > 0 {
			a.Params = []byte(params.Encode())
		}
	case m.Method != "" && m.ID != nil && rpc.MayGoUnseen(m.ID):
		message := rpc.ObjectOf(req.content).Without("id")
		if params != nil {
			message = message.With("params", params.Encode())
		}
		a.Body, a.ExactBody = string(message.Encode()), false
	}
	return a
}
