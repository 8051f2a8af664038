package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/bot/delivery"
)

// Discord resets the token of a bot that identifies 1,000 times in a day, over all its nodes.
const (
	identifyEvery = 10 * time.Minute
	identifyBurst = 20
)

const (
	closeBadToken = 4004
	// The codes from an invalid shard to disallowed intents say that the same Identify will never work.
	closeFirstFinal, closeLastFinal = 4010, 4014
)

// superviseGateway keeps a connection open until ctx ends, or until Discord says that trying again is useless.
func (s *Surface) superviseGateway(ctx context.Context) {
	identifies := rate.NewLimiter(rate.Every(identifyEvery), identifyBurst)
	for tries := 0; ; tries++ {
		c := &connection{surface: s}
		failure := c.run(ctx)
		if ctx.Err() != nil {
			return
		}
		if s.note(&s.connection, failure); failure.Lasting {
			return
		}
		if c.ready.Load() {
			tries = 0
		}
		wait := s.retryAfter(failure, tries)
		if c.identified.Load() {
			wait = max(wait, identifies.Reserve().Delay())
		}
		if !pause(ctx, wait) {
			return
		}
	}
}

// connection is one discordgo session, used once. Its Open has no deadline and can deadlock, and its Close can hang,
// so the connection is ended by closing the socket under it, and a session that is stuck is abandoned.
type connection struct {
	surface *Surface
	// identified is set if an Identify may have gone out, and ready once one was accepted.
	identified, ready atomic.Bool
}

// run returns why the connection ended.
func (c *connection) run(ctx context.Context) *delivery.Failure {
	s := c.surface
	ctx, end := context.WithCancel(ctx)
	defer end()
	broken, breakOff := context.WithCancel(ctx)
	defer breakOff()

	session := newSession("Bot " + s.config.Token)
	session.Client = &http.Client{Transport: s.api.redirect(ctx)}
	session.Dialer = &websocket.Dialer{Proxy: http.ProxyFromEnvironment, NetDial: func(network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c.identified.Store(true)
		context.AfterFunc(ctx, func() { _ = socket.Close() })
		return watchedSocket{socket, breakOff}, nil
	}}
	session.AddHandler(c.receive)
	session.AddHandler(func(*discordgo.Session, *discordgo.Disconnect) { breakOff() })

	if failure := c.open(ctx, session); failure != nil {
		return failure
	}
	s.note(&s.connection, nil)
	s.log.Info("Connected to Discord's Gateway")
	<-broken.Done()
	return &delivery.Failure{Problem: "The connection to Discord's Gateway ended, and is being made again."}
}

func (c *connection) open(ctx context.Context, session *discordgo.Session) *delivery.Failure {
	opened := make(chan error, 1)
	go func() { opened <- session.Open() }()
	select {
	case err := <-opened:
		if errors.Is(err, websocket.ErrBadHandshake) {
			c.identified.Store(false)
		}
		if err != nil {
			return explainOpening(err)
		}
		if !c.ready.Load() {
			// Left alone, discordgo would answer each refusal with another Identify at once.
			return &delivery.Failure{Problem: "Discord's Gateway declined the session for now."}
		}
		return nil
	case <-time.After(c.surface.timing.handshake):
	case <-ctx.Done():
	}
	return &delivery.Failure{Problem: "Discord's Gateway did not finish its handshake."}
}

func explainOpening(err error) *delivery.Failure {
	var closed *websocket.CloseError
	switch {
	case !errors.As(err, &closed):
	case closed.Code == closeBadToken:
		return lasting("Discord refused the bot token.", fixToken)
	case closed.Code >= closeFirstFinal && closed.Code <= closeLastFinal:
		return lasting(fmt.Sprintf("Discord's Gateway refused the connection for good, with code %d.", closed.Code),
			"Upgrade Countersign, or take clicks over HTTP with COUNTERSIGN_DISCORD_PUBLIC_KEY.")
	}
	return unreachable(err)
}

// receive takes raw events: discordgo hands its typed handlers an empty interaction for a click on a V2 message.
func (c *connection) receive(_ *discordgo.Session, event *discordgo.Event) {
	s := c.surface
	switch event.Type {
	case "READY":
		c.ready.Store(true)
	case "INTERACTION_CREATE":
		var in interaction
		if err := json.Unmarshal(event.RawData, &in); err != nil || !in.fromPerson() {
			s.log.Warn("Ignored an interaction that is not a click, a form or our command", "interaction", in.ID, "error", err)
			return
		}
		s.work.start(func(ctx context.Context) {
			defer s.survive()
			s.respond(ctx, exchange{api: s.api, in: in, answered: func(json.RawMessage) {}})
		})
	}
}

// watchedSocket reports a broken connection a second sooner than discordgo does.
type watchedSocket struct {
	net.Conn
	broke func()
}

func (w watchedSocket) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if err != nil {
		w.broke()
	}
	return n, err
}

// redirect sends the one request that Open makes, for the Gateway's address, to our API URL in place of a fixed one.
func (a *api) redirect(ctx context.Context) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		target, err := url.Parse(a.url(route(r.Method, path.Base(r.URL.Path))))
		if err != nil {
			return nil, err
		}
		r = r.Clone(ctx)
		r.URL, r.Host = target, target.Host
		r.Header.Del("Authorization") // None is needed, and a bad token is then refused by the Gateway's close code alone.
		return a.transport.RoundTrip(r)
	})
}
