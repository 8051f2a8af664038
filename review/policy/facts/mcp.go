package facts

import (
	"cmp"
	"mime"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/review/action"
)

const (
	// routineMethods run no tool: they open a session, look, or follow up a call that has met the rules.
	routineMethods wordSet = `initialize server/discover ping logging/setLevel completion/complete tools/list prompts/list prompts/get
		resources/list resources/templates/list resources/read resources/subscribe resources/unsubscribe subscriptions/listen
		tasks/get tasks/list tasks/result tasks/cancel notifications/initialized notifications/cancelled notifications/progress
		notifications/roots/list_changed notifications/tasks/status`

	// routingHeaders make some servers do what they say, whatever the path and the body.
	routingHeaders wordSet = "x-amz-target soapaction x-original-url x-rewrite-url"
)

var (
	sessionQuery = lazyPattern(`^(sessionId|sessionid|session_id)=[\w-]{1,128}$`)
	asciiCharset = lazyPattern(`charset="?(utf-?8|us-ascii|iso-8859-1)"? *(;|$)`)
	usualMCPPath = lazyPattern(`^(/(api|v\d+|mcp|sse|messages?))*/?$`)
)

// MCPEndpoint is where a request goes that looks like MCP's own traffic. Any agent can make one look so.
type MCPEndpoint struct {
	Server string
	// Usual says that the path is hardly anything else's, as /v1/mcp is. /repos/acme/mcp may be a repository.
	Usual bool
	// Private says that the host is a loopback or private address.
	Private bool
}

// IsMCPPath reports whether a URL ends as an MCP endpoint's does. The older transport posts to one that names its session.
func IsMCPPath(u *url.URL) bool {
	path := strings.TrimSuffix(u.EscapedPath(), "/")
	switch path[strings.LastIndexByte(path, '/')+1:] {
	case "mcp", "sse":
		return true
	case "message", "messages":
		return NamesMCPSession(u)
	}
	return false
}

// NamesMCPSession reports whether a URL's query is a session's ID and nothing else.
func NamesMCPSession(u *url.URL) bool {
	return u.RawQuery != "" && sessionQuery().MatchString(u.RawQuery)
}

// MCPEndpoint recognises a request that carries a tool call or is part of MCP's routine, at an address that could be a server's.
func (f *Facts) MCPEndpoint() (MCPEndpoint, bool) {
	a, p := f.action, f.Parts[0]
	if a.Kind != action.HTTP || a.Tool == "" && !f.isMCPRoutine() {
		return MCPEndpoint{}, false
	}
	if !p.Literal || p.WebSocket || len(p.Methods) > 1 || len(p.Hosts) > 1 || len(a.Needs) > 0 {
		return MCPEndpoint{}, false
	}
	for name := range a.Headers {
		if routingHeaders.has(strings.ReplaceAll(strings.ToLower(name), "_", "-")) {
			return MCPEndpoint{}, false
		}
	}
	u, err := url.Parse(a.URL)
	if err != nil || p.Paths[0].Ambiguous || u.RawQuery != "" && !NamesMCPSession(u) {
		return MCPEndpoint{}, false
	}
	root := p.Paths[0].Text == "/"
	address, _ := netip.ParseAddr(p.Hosts[0]) // A name is no address.
	return MCPEndpoint{
		Server:  action.ServerAt(u),
		Usual:   usualMCPPath().MatchString(u.Path) && (!root || a.Method != "DELETE"), // At a root, that may remove a bucket.
		Private: p.Hosts[0] == "localhost" || address.IsLoopback() || address.IsPrivate(),
	}, root || IsMCPPath(u)
}

// TakeAsMCP reads the request anew, now that its endpoint is believed. MCP's routine changes nothing, whatever its HTTP method.
func (f *Facts) TakeAsMCP() {
	if f.action.Tool == "" {
		f.Parts[0], _ = f.requestHead() // It has been read before.
		f.Parts[0].ReadOnly = true
		f.Parts[0].usesCredentials()
	}
}

func (f *Facts) isMCPRoutine() bool {
	switch empty := f.action.Body == "" && f.action.LargeBody == nil; f.action.Method {
	case "GET":
		return empty && strings.Contains(f.action.Header("accept"), "text/event-stream")
	case "DELETE":
		return empty && f.action.Header("mcp-session-id") != ""
	case "POST":
		return isRoutineMessage(f.document.value) && IsPlainJSON(f.action.Header("content-type"))
	}
	return false
}

// IsPlainJSON reports whether a Content-Type has every server read the body as JSON in UTF-8.
func IsPlainJSON(contentType string) bool {
	mediaType, parameters, err := mime.ParseMediaType(contentType)
	if strings.EqualFold(parameters["charset"], "utf-8") {
		delete(parameters, "charset")
	}
	return err == nil && mediaType == "application/json" && len(parameters) == 0
}

// HasForeignCharset reports whether a Content-Type may have a server read other letters than ASCII's in a body, as UTF-7 does.
func HasForeignCharset(contentType string) bool {
	contentType = strings.ToLower(contentType)
	return strings.Contains(contentType, "charset") && strings.Contains(asciiCharset().ReplaceAllString(contentType, ""), "charset")
}

// HidesJSON reports whether a request posts JSON in an encoding that the rules can't read, and to which server.
func (f *Facts) HidesJSON() (server string, hides bool) {
	a := f.action
	if a.Kind != action.HTTP || a.Method != "POST" || a.Body == "" && a.LargeBody == nil {
		return "", false
	}
	contentType, encoding := cmp.Or(f.action.Header("content-type"), "json"), cmp.Or(f.action.Header("content-encoding"), "identity")
	readable := wordSet("identity gzip x-gzip").has(strings.ToLower(encoding)) && !HasForeignCharset(contentType)
	if readable || !strings.Contains(strings.ToLower(contentType), "json") {
		return "", false
	}
	u, err := url.Parse(a.URL)
	if err != nil {
		return "", false
	}
	return action.ServerAt(u), true
}

// WantsOnlyEvents reports whether a request takes no reply but an event stream. MCP's servers refuse such a POST, and models get many.
func (f *Facts) WantsOnlyEvents() bool { return f.action.Header("accept") == "text/event-stream" }

func isRoutineMessage(body any) bool {
	message, _ := body.(map[string]any)
	if message["jsonrpc"] != "2.0" {
		return false
	}
	keys := []string{"jsonrpc", "id", "method", "params"}
	method, asks := message["method"].(string)
	if !asks { // It answers a request of the server's.
		keys = []string{"jsonrpc", "id", "result", "error"}
	}
	for key := range message {
		if !slices.Contains(keys, key) {
			return false
		}
	}
	if !asks {
		return len(message) == 3 && message["id"] != nil
	}
	readsFile := false // The rules on files have a say in that.
	eachString("", message["params"], func(_, text string) { readsFile = readsFile || method == action.ReadResource && IsFileURI(text) })
	return routineMethods.has(method) && !readsFile
}

// IsFileURI reports whether any server could take a resource for a file.
func IsFileURI(uri string) bool {
	scheme, _, _ := strings.Cut(uri, ":")
	return strings.EqualFold(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, scheme), "file")
}
