package gate

import (
	"bufio"
	"context"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/refuse"
)

// checkUpgrade passes a WebSocket's handshake on to the rules, and refuses any other change of protocol.
// An offer of h2c is only dropped, since clients make it unasked and do as well without.
func checkUpgrade(r *http.Request) error {
	offered := tokens(r.Header, "Upgrade")
	delete(offered, "h2c")
	switch {
	case len(offered) == 0:
	case len(offered) > 1 || !offered["websocket"]:
		return &refusal{Status: http.StatusNotImplemented, Code: refuse.CodeFeatureNotAvailable,
			Detail: "The gate carries no protocol upgrade but a WebSocket. Send the request without its Upgrade header."}
	case r.Method != http.MethodGet || r.ContentLength != 0 || r.Header.Get(socketKeyHeader) == "" || !tokens(r.Header, "Connection")["upgrade"]:
		return malformed("A WebSocket opens with a GET that has no body, and has the headers Connection: Upgrade and %s.", socketKeyHeader)
	}
	return nil
}

const socketKeyHeader = "Sec-WebSocket-Key"

func opensSocket(r *http.Request) bool { return tokens(r.Header, "Upgrade")["websocket"] }

// checkSwitch makes sure that a server which switches protocols speaks WebSocket, so that no other protocol passes under that name.
func checkSwitch(req request, reply *http.Response) error {
	if !req.websocket {
		return errors.New("it switched protocols unasked")
	}
	// From RFC 6455, section 4.2.2.
	proof := sha1.Sum([]byte(req.header.Get(socketKeyHeader) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	if !strings.EqualFold(reply.Header.Get("Upgrade"), "websocket") || reply.Header.Get("Sec-WebSocket-Accept") != base64.StdEncoding.EncodeToString(proof[:]) {
		return errors.New("it switched protocols, but not to a WebSocket")
	}
	return nil
}

// relay sends an allowed handshake, and carries the WebSocket until either side or the gate ends it.
func (g *Gate) relay(w http.ResponseWriter, r *http.Request, who caller, req request, approved bool, result *result) {
	ctx, end := context.WithCancelCause(r.Context())
	defer end(nil)
	standing, leave := g.sockets.watch(who.actor)
	defer leave()
	defer context.AfterFunc(standing, func() { end(context.Cause(standing)) })()

	opened := time.Now()
	g.upstream.send(socketWriter{w, ctx}, r.WithContext(ctx), req, approved, result)
	if result.status != http.StatusSwitchingProtocols {
		return
	}
	// The connection is no longer HTTP, so no refusal can be written to it.
	result.failure, result.socket = nil, "a WebSocket was open for "+time.Since(opened).Round(time.Second).String()
	if ctx.Err() != nil && standing.Err() != nil {
		result.socket += ", until " + context.Cause(standing).Error()
	}
}

// socketWriter closes the agent's connection when ctx ends, even if the agent has stopped reading.
type socketWriter struct {
	http.ResponseWriter
	ctx context.Context
}

func (w socketWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w socketWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(w.ctx, func() { _ = conn.Close() })
	return peeked{conn, buffered.Reader}, buffered, nil
}
