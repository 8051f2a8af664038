package gate

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/adapters/gate/credential"
	"github.com/countersign-bot/countersign/adapters/scrub"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
)

// upstream makes the gate's own connections. It speaks HTTP/1.1, follows no redirect and uses no proxy.
type upstream struct {
	reach reach
	// fresh opens a connection for each request. net/http repeats a request only on one that it reused.
	pooled, fresh *http.Transport
	buffers       buffers
	vault         *credential.Vault
	log           *slog.Logger
	// noise takes what net/http logs.
	noise *log.Logger
}

func newUpstream(allowed reach, roots *x509.CertPool, vault *credential.Vault, logger *slog.Logger) *upstream {
	const patience = 15 * time.Second
	transport := func(fresh bool) *http.Transport {
		return &http.Transport{
			DialContext:     (&net.Dialer{Timeout: patience, Control: allowed.control}).DialContext,
			TLSClientConfig: &tls.Config{RootCAs: roots}, TLSHandshakeTimeout: patience,
			DisableCompression: true, DisableKeepAlives: fresh, MaxResponseHeaderBytes: 1 << 20,
			MaxIdleConns: 512, MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second,
		}
	}
	return &upstream{
		reach: allowed, pooled: transport(false), fresh: transport(true), vault: vault,
		log: logger, noise: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
}

// transportFor picks connections so that net/http can retry only a read that needed no
// approval. It never retries a request with a body, which it can't rewind.
func (u *upstream) transportFor(req request, approved bool) *http.Transport {
	if !approved && (len(req.body) > 0 || req.large != nil || req.method == http.MethodGet || req.method == http.MethodHead) {
		return u.pooled
	}
	return u.fresh
}

// send streams the reply to w. If it sets result.failure, it has written nothing.
func (u *upstream) send(w http.ResponseWriter, r *http.Request, req request, approved bool, result *result) {
	proxy := httputil.ReverseProxy{
		Transport: u.withCredentials(req, u.transportFor(req, approved)), BufferPool: &u.buffers, ErrorLog: u.noise,
		// Nothing of the incoming request is kept but what was captured.
		Rewrite: func(p *httputil.ProxyRequest) { p.Out = req.outgoing().WithContext(p.Out.Context()) },
		ModifyResponse: func(reply *http.Response) error {
			if reply.StatusCode == http.StatusSwitchingProtocols {
				if err := checkSwitch(req, reply); err != nil {
					return err
				}
			}
			// Alt-Svc would invite the client to go round the gate.
			maps.DeleteFunc(reply.Header, func(name string, _ []string) bool { return ours(name) || name == "Alt-Svc" })
			w.Header()["Content-Type"] = nil // Else net/http would guess one.
			result.status = reply.StatusCode
			result.tool.watch(reply)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { result.failure = err },
	}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { result.connected = true }}
	proxy.ServeHTTP(w, r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	result.whole = true
}

func (req request) outgoing() *http.Request {
	out := &http.Request{Method: req.method, URL: req.url, Header: req.header.Clone(), ContentLength: int64(len(req.body))}
	out.Header.Set(markHeader, "1")
	if req.websocket {
		out.Header.Set("Connection", "Upgrade")
		out.Header.Set("Upgrade", "websocket")
	}
	if req.large != nil {
		content, length := req.large.content()
		out.Body, out.ContentLength = io.NopCloser(content), length
	} else if len(req.body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(req.body))
	}
	return out
}

// result is what came of sending a request.
type result struct {
	status           int
	connected, whole bool
	failure          error
	// socket says how long a WebSocket was open, and why the gate ended it.
	socket string
	// tool reads the reply to an MCP tool call. It is nil for any other request.
	tool *toolReply
}

// abandoned reports whether the agent hung up before anything could be sent.
func (r result) abandoned(ctx context.Context) bool {
	return r.failure != nil && !r.connected && ctx.Err() != nil
}

// report takes the request's context, which ends when the agent's connection does.
func (r result) report(ctx context.Context) review.CallReport {
	report := review.CallReport{Outcome: ledger.CallOK, Detail: fmt.Sprintf("HTTP %d", r.status)}
	if r.status >= http.StatusBadRequest {
		report.Outcome = ledger.CallError
	}
	switch blocked, isBlocked := errors.AsType[*refusal](r.failure); {
	case isBlocked:
		report.Outcome, report.Detail = ledger.CallDenied, blocked.Detail
	case r.socket != "":
		report.Detail += "; " + r.socket
	case errors.Is(r.failure, scrub.ErrWithheld):
		report.Outcome, report.Detail = ledger.CallError, "The request arrived, but "+r.failure.Error()
	case r.abandoned(ctx):
		report.Outcome, report.Detail = ledger.CallError, "The agent's connection ended before anything was sent."
	case r.failure != nil && ctx.Err() != nil:
		report.Outcome, report.Detail = ledger.CallError, "The agent's connection ended before any reply. The request may have arrived."
	case r.failure != nil:
		report.Outcome, report.Detail = ledger.CallError, "No reply: "+r.failure.Error()
	case !r.whole && ctx.Err() != nil:
		report.Detail += "; the agent's connection ended before the reply did"
	case !r.whole:
		report.Outcome, report.Detail = ledger.CallError, report.Detail+"; the reply broke off"
	}
	return r.tool.amend(report)
}

type buffer [32 << 10]byte

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if kept, ok := b.pool.Get().(*buffer); ok {
		return kept[:]
	}
	return new(buffer)[:]
}

func (b *buffers) Put(used []byte) { b.pool.Put((*buffer)(used)) }
