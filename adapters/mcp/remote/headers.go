package remote

import (
	"encoding/base64"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
)

const (
	headerSession   = "Mcp-Session-Id"
	headerVersion   = "Mcp-Protocol-Version"
	headerLastEvent = "Last-Event-Id"
	headerMethod    = "Mcp-Method"
	headerName      = "Mcp-Name"
	headerArgument  = "Mcp-Param-"

	// maxMirrorDepth bounds how far into a tool's schema we look.
	maxMirrorDepth = 16
)

// Reserved reports whether a header is the transport's to set, and so not the user's.
func Reserved(name string) bool {
	name = http.CanonicalHeaderKey(name)
	return strings.HasPrefix(name, headerArgument) || slices.Contains([]string{
		headerSession, headerVersion, headerLastEvent, headerMethod, headerName, headerHidden,
		"Accept", "Accept-Encoding", "Connection", "Content-Encoding", "Content-Length", "Content-Type", "Host", "Transfer-Encoding", "Upgrade",
	}, name)
}

// headersOf repeats parts of a message in headers, where its protocol version demands that. They are taken from the
// bytes that are sent, so they hold any edit.
func (s *Server) headersOf(m *outgoing) http.Header {
	header := http.Header{"Content-Type": {typeJSON}, "Accept": {typeJSON + ", " + typeEvents}}
	if m.version == "" {
		return header
	}
	header.Set(headerVersion, m.version)
	header.Set(headerMethod, m.Method)
	params := rpc.ObjectOf(m.Params)
	switch m.Method {
	case rpc.MethodRead:
		header.Set(headerName, headerValue(text(params.Get("uri"))))
	case "prompts/get":
		header.Set(headerName, headerValue(text(params.Get("name"))))
	case rpc.MethodCall:
		tool := text(params.Get("name"))
		header.Set(headerName, headerValue(tool))
		s.mu.Lock()
		mirrors := s.mirrored[tool]
		s.mu.Unlock()
		for _, mirror := range mirrors {
			if value, ok := primitive(member(params.Get("arguments"), mirror.path...)); ok {
				header.Set(mirror.header, headerValue(value))
			}
		}
	}
	return header
}

// mirror is an argument that a tool's schema marks with x-mcp-header.
type mirror struct {
	header string
	path   []string
}

// learnMirrors reads a list of tools. The caller holds the server's lock.
func (s *Server) learnMirrors(result jsontext.Value) {
	var tools []jsontext.Value
	_ = rpc.Loose(member(result, "tools"), &tools) // The client will find that there is no list.
	for _, listed := range tools {
		tool := rpc.ObjectOf(listed)
		s.mirrored[text(tool.Get("name"))] = mirrorsIn(tool.Get("inputSchema"), nil)
	}
}

func mirrorsIn(schema jsontext.Value, path []string) (found []mirror) {
	keywords := rpc.ObjectOf(schema)
	if name := text(keywords.Get("x-mcp-header")); path != nil && httpguts.ValidHeaderFieldName(name) {
		found = append(found, mirror{headerArgument + name, path})
	}
	var properties map[string]jsontext.Value
	if len(path) < maxMirrorDepth && rpc.Loose(keywords.Get("properties"), &properties) == nil {
		for name, property := range properties {
			found = append(found, mirrorsIn(property, append(slices.Clone(path), name))...)
		}
	}
	return found
}

// primitive writes a string, a boolean or a whole number as text.
func primitive(value jsontext.Value) (string, bool) {
	switch value.Kind() {
	case '"':
		return text(value), true
	case 't', 'f':
		return string(value), true
	case '0':
		number, err := strconv.ParseFloat(string(value), 64)
		return strconv.FormatFloat(number, 'f', 0, 64), err == nil && number == math.Trunc(number) && math.Abs(number) < 1<<53
	}
	return "", false
}

// headerValue wraps what a header can't carry as it is, in the form that MCP gives for that.
func headerValue(value string) string {
	const start, end = "=?base64?", "?="
	unfit := strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(value) != value
	if unfit || strings.HasPrefix(value, start) && strings.HasSuffix(value, end) {
		return start + base64.StdEncoding.EncodeToString([]byte(value)) + end
	}
	return value
}
