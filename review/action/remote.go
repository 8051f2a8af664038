package action

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/wordlist"
)

// ReadResource is the tool as which the read of an MCP server's file meets the rules. Its input is the read's parameters.
const ReadResource = "resources/read"

// ServerAt names the MCP server at a URL by its host, with the port unless that is the scheme's own.
// Neither an agent nor the server can choose that name.
func ServerAt(u *url.URL) string {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	switch port := strings.TrimLeft(u.Port(), "0"); {
	case port == "", port == "80" && u.Scheme == "http", port == "443" && u.Scheme == "https":
		return host
	default:
		return host + ":" + port
	}
}

// Request is the HTTP request that carries a tool call, if the action has one. Its body is written from the call,
// so the two can't disagree. It has no JSON-RPC id, and keeps the call's fields for conditions to read.
func (a Action) Request() (request Action, ok bool) {
	if a.Kind != Tool || a.Method == "" {
		return Action{}, false
	}
	method, params := a.Tool, a.Values()
	if a.Tool != ReadResource {
		name, _ := jsontext.AppendQuote(nil, a.Tool) // Validate refuses what is not UTF-8.
		method, params = "tools/call", []Value{{"name", name}, {"arguments", json.RawMessage(cmp.Or(string(a.Input), "{}"))}}
	}
	a.Kind, a.Disk = HTTP, nil
	a.Body = `{"jsonrpc":"2.0","method":"` + method + `","params":` + string(objectOf(append(params, valuesOf(a.Params)...))) + "}"
	return a, true
}

// protocolHeaders are written by a client's library, and pick no account. Mcp-Param headers repeat the call's arguments.
const protocolHeaders = "accept accept-encoding accept-language content-type user-agent sec-fetch-mode mcp-protocol-version mcp-method mcp-name"

// AccountHeaders are those of a tool call that may pick an account, by their lower-case names. A grant holds for them alone.
func (a Action) AccountHeaders() map[string]string {
	headers := map[string]string{}
	for name, value := range a.Headers {
		name = strings.ToLower(name)
		ofProtocol := wordlist.Has(protocolHeaders, name) || strings.HasPrefix(name, "mcp-param-")
		// A grant names the credential itself.
		isCredential := len(a.Credentials) > 0 && IsPlaceholder(strings.TrimPrefix(value, "Bearer "))
		if a.Method == "" || !ofProtocol && !isCredential {
			headers[name] = value
		}
	}
	return headers
}

// checkRemoteCall checks what a tool action says of the way to its server.
func (a Action) checkRemoteCall() error {
	if len(a.Params) > 0 {
		_, err := inspectJSON(a.Params)
		repeats := slices.ContainsFunc(valuesOf(a.Params), func(v Value) bool {
			return strings.EqualFold(v.Field, "name") || strings.EqualFold(v.Field, "arguments")
		})
		if err != nil || repeats || TypeOf(a.Params) != "object" {
			return invalid("params", "must be one JSON object with no duplicate keys, and without name and arguments, which go in tool and input")
		}
	}
	switch {
	case a.Method != "POST" && (a.Method != "" || len(a.Credentials) > 0):
		return invalid("method", "must be POST for a tool call that is sent as a request: set it, or leave it out")
	case a.URL == "" && a.Method == "" && len(a.Headers) == 0:
		return nil
	case a.Server == "":
		return invalid("server", "is required for a tool call with a url, a method or headers: name the server, such as by its host")
	}
	a.Method = "POST"
	return a.checkRequest()
}
