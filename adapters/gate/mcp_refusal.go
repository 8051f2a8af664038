package gate

import (
	"errors"
	"io"
	"net/http"
	"path"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/visible"
)

// refuseUnread answers a request that was not read as MCP, in MCP's terms if its headers speak of that.
func (g *Gate) refuseUnread(w http.ResponseWriter, r *http.Request, err error) {
	why := g.explain(r, err)
	if m := peekMCP(r, why); m != nil {
		m.refuse(w, r, why, "")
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

// refuseMCP answers a known agent's message. People's messages go with an answer that its model reads.
func (g *Gate) refuseMCP(w http.ResponseWriter, r *http.Request, who caller, m *mcpMessage, err error) {
	why, mail, note := g.explain(r, err), g.mailFor(r.Context(), who), ""
	defer mail.giveBackUnlessSent()
	if m.Method == rpc.MethodCall && m.isAnsweredInPlace(r) && !errors.Is(err, errCanceled) && why.Code != refuse.CodeUnavailable {
		note = mail.collect()
	}
	m.refuse(w, r, why, note)
	mail.sent = http.NewResponseController(w).Flush() == nil
}

// isAnsweredInPlace is false for the older transport. Its replies come over another connection, and its client reads this one only if it fails.
func (m *mcpMessage) isAnsweredInPlace(r *http.Request) bool {
	olderTransport := facts.NamesMCPSession(r.URL) || path.Base(r.URL.Path) == "messages" || path.Base(r.URL.Path) == "message"
	return m.ID != nil && m.Method != "" && !olderTransport
}

// refuse answers in the server's place. A tool call gets a result that its model reads, and other messages an error.
func (m *mcpMessage) refuse(w http.ResponseWriter, r *http.Request, why *refusal, note string) {
	status := why.Status
	switch {
	case m.isAnsweredInPlace(r):
		status = http.StatusOK
	case status == http.StatusForbidden: // Some clients would send their user to sign in.
		status = http.StatusBadRequest
	}
	body, _ := json.Marshal(rpc.NotRun(m.ID, m.Method, rpc.Paragraphs(why.forModel(), note)), jsontext.AllowInvalidUTF8(true)) // The id was read as JSON.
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
