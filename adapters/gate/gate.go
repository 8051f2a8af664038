// Package gate is the egress proxy. It reads each HTTP and HTTPS request of an agent, puts it to
// the engine, and sends upstream only what was allowed.
//
// It is built on net/http alone: the requests inside a tunnel are served by the same http.Server
// as all others, so one parser, one set of limits and one shutdown cover both.
package gate

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/adapters/gate/credential"
	"github.com/countersign-bot/countersign/adapters/gate/spool"
	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/bodyscan"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = time.Minute
	idleTimeout   = 2 * time.Minute
)

// Config is what a gate needs. All but Engine is optional.
type Config struct {
	Engine *review.Engine
	// AllowPrivate holds the ranges off the public internet that agents may reach.
	AllowPrivate []netip.Prefix
	// Wait is how long a held request waits for people before it gets its 403.
	Wait time.Duration
	// Roots verify upstream servers. By default they are the system's.
	Roots *x509.CertPool
	// Credentials are put in for agents' placeholders.
	Credentials []credential.Credential
	Log         *slog.Logger
	// Capacity is the node's, which other adapters share.
	Capacity *intake.Capacity
}

// Gate is one node's proxy.
type Gate struct {
	engine    *review.Engine
	wait      time.Duration
	log       *slog.Logger
	capacity  *intake.Capacity
	authority *authority
	digestKey []byte
	upstream  *upstream
	outcomes  *outcomes
	server    *http.Server
	tunnels   *tunnels
	sockets   *sockets
	openCalls openCalls
	spool     *spool.Store
	searched  bodyscan.Memo
	brokenOff brokenOff
	pushes    *heldPushes

	// stopping ends when Shutdown begins.
	stopping context.Context
	stop     context.CancelFunc
	// serving is held for reading by each request, so that Shutdown can wait for those that it cut off.
	serving sync.RWMutex
}

// New makes a gate. Call Serve next.
func New(config Config) (*Gate, error) {
	authority, err := newAuthority(config.Engine.Ledger().GateSeed())
	if err != nil {
		return nil, err
	}
	g := &Gate{engine: config.Engine, wait: config.Wait, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), authority: authority}
	g.capacity = cmp.Or(config.Capacity, intake.NewCapacity())
	if g.digestKey, err = hkdf.Expand(sha256.New, config.Engine.Ledger().GateSeed(), "gzip digest", sha256.Size); err != nil {
		return nil, err
	}
	vault, err := credential.Open(config.Credentials)
	if err != nil {
		return nil, err
	}
	g.stopping, g.stop = context.WithCancel(context.Background())
	// net/http's own log is about faults of agents and their upstreams, and may quote what they sent.
	noise := slog.NewLogLogger(g.log.Handler(), slog.LevelDebug)
	g.upstream, g.tunnels = newUpstream(config.AllowPrivate, config.Roots, vault, g.log), newTunnels()
	g.sockets = newSockets(g.stopping, g.engine)
	g.spool, g.pushes = spool.NewStore(spoolLimits), newHeldPushes()
	g.outcomes = newOutcomes(g.stopping, g.engine, g.log)
	g.server = &http.Server{
		Handler: http.HandlerFunc(g.serve), ConnContext: withConnection, ErrorLog: noise, DisableGeneralOptionsHandler: true,
		// net/http lifts the read deadline once the body has ended, so it cuts no wait or download short.
		ReadTimeout: bodyTimeout, WriteTimeout: idleTimeout,
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 64 << 10,
	}
	return g, nil
}

// Serve takes agents' connections until Shutdown, and then returns http.ErrServerClosed.
func (g *Gate) Serve(listener net.Listener) error {
	var inside sync.WaitGroup
	inside.Go(func() { _ = g.server.Serve(g.tunnels) }) // It ends only when closed.
	err := g.server.Serve(listener)
	_ = g.tunnels.Close()
	inside.Wait()
	return err
}

// Shutdown lets requests under way finish until ctx ends, and cuts the rest off. It returns once
// every outcome is on record. End the engine's waits first.
func (g *Gate) Shutdown(ctx context.Context) error {
	g.stop()
	var err error
	if g.server.Shutdown(ctx) != nil {
		err = g.server.Close()
	}
	g.serving.Lock()
	defer g.serving.Unlock()
	g.sockets.checking.Wait()
	g.outcomes.writing.Wait()
	g.pushes.forgetAll()
	g.upstream.pooled.CloseIdleConnections()
	return err
}

func (g *Gate) serve(w http.ResponseWriter, r *http.Request) {
	g.serving.RLock()
	defer g.serving.RUnlock()
	stream := intake.Stream{ResponseWriter: w, Stall: idleTimeout}
	defer stream.Extend()
	w = stream
	conn := connectionOf(r)
	switch {
	case g.stopping.Err() != nil:
		g.refuse(w, r, errStopping)
	case conn.tunnel == nil && r.Method != http.MethodConnect && !r.URL.IsAbs():
		g.serveDirect(w, r)
	default:
		if err := g.proxy(w, r, conn); err != nil {
			g.refuseUnread(w, r, err)
		}
	}
}

// serveDirect answers those who take the gate for a web server.
func (g *Gate) serveDirect(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && r.URL.Path == CertificatePath {
		g.serveCertificate(w, r)
		return
	}
	g.refuse(w, r, malformed("This is Countersign's gate, a forward proxy. Set HTTPS_PROXY and HTTP_PROXY to it, or use `countersign gate run`. Its certificate is at %s.", CertificatePath))
}

// proxy returns an error only while nothing has been written.
func (g *Gate) proxy(w http.ResponseWriter, r *http.Request, conn *connection) error {
	received := r
	r = r.WithContext(g.engine.ForRequest(r.Context(), ""))
	who, err := g.identify(r, conn)
	if err != nil {
		return err
	}
	if r.Method == http.MethodConnect && conn.tunnel == nil {
		return g.connect(w, r, who)
	}
	if r.ContentLength == 0 {
		return g.exchange(w, r, who, conn.tunnel)
	}
	body := newUpload(w, received)
	defer body.release()
	r.Body = body
	if err := g.exchange(w, r, who, conn.tunnel); err != nil {
		g.refuseUnread(w, r, err)
	}
	body.linger(g.stopping)
	return nil
}

// exchange reads a known agent's request and carries it. Like proxy, it returns an error only while nothing has been written.
func (g *Gate) exchange(w http.ResponseWriter, r *http.Request, who caller, through *tunnel) error {
	to, err := destinationOf(r, through)
	if err == nil {
		err = g.admit(r, to)
	}
	if err != nil {
		g.outcomes.refused(who, r.Method, to, err)
		return err
	}
	ticket := g.capacity.Open(who.actor.Name())
	defer ticket.Close()
	req, err := capture(w, r, to, ticket)
	if err == nil && req.large == nil {
		err = req.readMCP()
	}
	if err == nil {
		err = g.claimCredentials(r, who, &req)
	}
	if err == nil {
		err = g.useFirstTry(r, who, &req, ticket)
	}
	switch {
	case err != nil:
		g.outcomes.refused(who, r.Method, to, err)
	case req.large != nil:
		req.large.kept = g.spool.New(who.actor.Name())
		defer req.large.kept.Close()
		err = g.carryLarge(w, r, who, to, req, ticket)
		req.mcp = req.large.call
		g.pushes.note(r, who, req, err)
	case !req.git.answerProbe(w):
		err = g.carry(w, r, who, req, ticket)
		g.pushes.note(r, who, req, err)
	}
	ticket.EndWork()
	if err != nil && req.git.speaksInBand() {
		req.git.refuse(w, r, g.explain(r, err))
		return nil
	}
	if err != nil && req.mcp != nil {
		g.refuseMCP(w, r, who, req.mcp, err)
		return nil
	}
	return err
}

// admit refuses what no rule and no person can allow.
func (g *Gate) admit(r *http.Request, to origin) error {
	switch {
	case r.Header.Get(markHeader) != "":
		return forbidden("This request has passed a gate already, so it is going round in a loop.")
	case asPerson(r):
		return errAsPerson
	}
	if err := checkUpgrade(r); err != nil {
		return err
	}
	// A name is looked up only once its request is allowed, because a look-up can carry data out.
	if address, err := netip.ParseAddr(to.host); err == nil {
		return g.upstream.reach.check(address)
	}
	return nil
}

// carry puts a request to the engine, and sends it on if it is allowed.
func (g *Gate) carry(w http.ResponseWriter, r *http.Request, who caller, req request, ticket *intake.Ticket) error {
	if req.websocket {
		release, err := g.sockets.reserve(who.actor.Name())
		if err != nil {
			return err
		}
		defer release()
	}
	submitted, err := g.submission(r.Context(), who, req)
	if err != nil {
		return err
	}
	if err := g.skipAudit(r.Context(), who, req, submitted.Action); err != nil {
		return err
	}
	verdict, err := g.decideUnlessCanceled(ticket.Attach(r.Context()), who, req, submitted)
	if refuse.CodeOf(err) == refuse.CodeUnavailable {
		g.outcomes.unsent(who, submitted) // A commit that was cut short may have spent an approval.
	}
	if err != nil {
		return err
	}
	if verdict.Decision != review.Allow {
		return g.notAllowed(verdict)
	}
	_ = ticket.Yield() // Yield fails if too many wait. An allowed request goes out all the same.
	approved := verdict.ReviewID != ""
	submitted.Private = verdict.Private
	reply, done := g.expectReply(r.Context(), who, req, verdict)
	defer done()
	result := result{tool: reply}
	// Deferred, since a reply that breaks off ends the handler with a panic.
	defer func() { g.outcomes.finished(who, submitted, result.report(r.Context()), approved) }()
	switch {
	case req.websocket:
		ticket.Close()
		g.relay(w, r, who, req, approved, &result)
	case req.large != nil && req.large.stream != nil:
		req.large.stream.send(g.upstream, w, r, req, &result)
	default:
		g.upstream.send(w, r, req, approved, &result)
	}
	if result.failure == nil {
		return nil
	}
	if approved && errors.Is(result.failure, errCredentialUnread) {
		g.outcomes.unsent(who, submitted)
	}
	if blocked, ok := errors.AsType[*refusal](result.failure); ok {
		return blocked
	}
	if approved && result.abandoned(r.Context()) {
		g.outcomes.unsent(who, submitted)
		return errAbandoned
	}
	return unreachable(result.failure, approved)
}
