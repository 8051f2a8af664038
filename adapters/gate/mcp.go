package gate

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"path"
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
	return hasMCPHeader(req.header) || postsJSON && (acceptsMCP(req.header) || mayRouteToMCP(req.url))
}

// mayRouteToMCP reads an address as loosely as a router may: /MCP, /%6dcp and /mcp;a can all be /mcp.
func mayRouteToMCP(u *url.URL) bool {
	last, _, _ := strings.Cut(path.Base(strings.ToLower(u.Path)), ";")
	loose := &url.URL{Path: last}
	for key := range u.Query() {
		if strings.HasPrefix(strings.ToLower(key), "session") {
			loose.RawQuery = "sessionId=any"
		}
	}
	return facts.IsMCPPath(loose)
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
	case (mayCall || looksLike) && req.unreadable(), looksLike && !mayCall && !isJSON:
		return errors.New("its body is not JSON in UTF-8, plain or in gzip, so nobody can tell which tool it calls")
	case mayCall && isBatch(req.content):
		if _, err = rpc.ParseBatch(req.content); err != nil {
			return err
		}
	case mayCall && err != nil:
		return err
	}
	if err := checkMirroredHeaders(req.header, m); err != nil {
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

// unreadable reports whether a server may read the body as another text than the gate does.
func (req request) unreadable() bool {
	return req.opaque || facts.HasForeignCharset(req.header.Get("Content-Type"))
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
	}
	req.mcp.call = &call
	// Neither way is compressed: gzip's bytes would differ with each retry's id, and the gate reads the reply.
	req.body, req.gzipped = req.content, false
	req.header.Del("Content-Encoding")
	req.header.Del("Accept-Encoding")
	return checkMirroredArguments(req.header, call)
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
	switch {
	case m.call != nil:
		a.Kind, a.Server, a.Tool, a.Input = action.Tool, action.ServerAt(req.url), m.call.Name, []byte(m.call.Arguments)
		a.Params, a.Body, a.ExactBody = []byte(m.call.Params), "", false
	case m.Method != "" && m.ID != nil && rpc.MayGoUnseen(m.ID):
		message := rpc.ObjectOf(req.content).Without("id")
		if params := m.SteadyParams(); params != nil {
			message = message.With("params", params.Encode())
		}
		a.Body, a.ExactBody = string(message.Encode()), false
	}
	return a
}
