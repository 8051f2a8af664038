package gate

import (
	"io"
	"net/http"
	"path"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/visible"
)

// refuseUnread answers a request that was not read as MCP, in MCP's terms if its headers speak of that.
func (g *Gate) refuseUnread(w http.ResponseWriter, r *http.Request, err error) {
	why := g.explain(r, err)
	if m := peekMCP(r, why); m != nil {
		m.refuse(w, r, why)
	} else {
		why.write(w, r)
	}
}

// peekMCP reads a small message that is refused before the gate came to its body, to learn whom to answer.
func peekMCP(r *http.Request, why *refusal) *mcpMessage {
	const longest = 64 << 10
	if why.Status == http.StatusProxyAuthRequired || !hasMCPHeader(r.Header) && (!acceptsMCP(r.Header) || !facts.IsMCPPath(r.URL)) {
		return nil
	}
	if r.ContentLength > longest {
		return &mcpMessage{}
	}
	body, _ := io.ReadAll(io.LimitReader(r.Body, longest)) // What is cut short has no id.
	m, _ := rpc.Parse(body)                                // It is refused either way.
	return &mcpMessage{Message: m}
}

// refuse answers in the server's place. A tool call gets a result that its model reads, and other messages an error.
func (m *mcpMessage) refuse(w http.ResponseWriter, r *http.Request, why *refusal) {
	status := why.Status
	// In the older transport a reply comes over another connection, and its client reads this one only if it fails.
	olderTransport := facts.NamesMCPSession(r.URL) || path.Base(r.URL.Path) == "messages" || path.Base(r.URL.Path) == "message"
	switch {
	case m.ID != nil && m.Method != "" && !olderTransport:
		status = http.StatusOK
	case status == http.StatusForbidden: // Some clients would send their user to sign in.
		status = http.StatusBadRequest
	}
	body, _ := json.Marshal(rpc.NotRun(m.ID, m.Method, why.forModel()), jsontext.AllowInvalidUTF8(true)) // The id was read as JSON.
	why.setHeaders(w.Header(), "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	if r.ContentLength != 0 {
		w.Header().Set("Connection", "close") // As for any refusal, lest net/http wait for the rest of the body.
	}
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// forModel words a hold as the wrapper does, so that a model learns one way to go on.
func (f *refusal) forModel() string {
	switch f.Code {
	case codePending:
		return client.RetryAdvice(&client.Review{Status: client.StatusOpen}, f.URL)
	case codeDenied:
		return visible.Text(f.Detail)
	}
	return f.text()
}
