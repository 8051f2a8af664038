package gate

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// noSession is the proxy user name for clients that insist on one.
const noSession = "-"

// caller is the agent behind a request.
type caller struct {
	actor   identity.Actor
	session review.SessionInfo
	// login is its Proxy-Authorization header.
	login string
}

// identify checks the key on every request, inside a tunnel too, so that revoking it takes effect at once.
func (g *Gate) identify(r *http.Request, conn *connection) (caller, error) {
	login := r.Header.Get("Proxy-Authorization")
	if conn.tunnel != nil {
		login = conn.tunnel.opener.login
	}
	user, key, _ := (&http.Request{Header: http.Header{"Authorization": {login}}}).BasicAuth()
	if key == "" || identity.HoldsPersonCredential(user+" "+key) {
		return caller{}, errNoKey
	}
	actor, err := g.engine.Identity().AuthenticateKey(r.Context(), key, identity.ViaGate)
	if err != nil {
		return caller{}, err
	}
	if conn.known.login != login {
		// A session's ID is stored and shown, so a key given twice must not become one.
		if user == noSession || strings.Contains(user, key) {
			user = ""
		}
		session, err := g.session(r.Context(), actor, user)
		if err != nil {
			return caller{}, err
		}
		conn.known = caller{session: session, login: login}
	}
	return caller{actor: actor, session: conn.known.session, login: login}, nil
}

// session adds what was registered for it, because a proxy's login has room for the ID alone.
func (g *Gate) session(ctx context.Context, actor identity.Actor, id string) (review.SessionInfo, error) {
	if id == "" {
		return review.SessionInfo{}, nil
	}
	if strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return review.SessionInfo{}, malformed("The proxy user name is the session's ID. Use printable ASCII with no spaces, or %q for no session.", noSession)
	}
	s, err := g.engine.Session(ctx, actor, "", id)
	if refuse.CodeOf(err) == refuse.CodeNotFound {
		return review.SessionInfo{ID: id}, nil
	} else if err != nil {
		return review.SessionInfo{}, err
	}
	return review.SessionInfo{ID: id, Device: s.Device, Workspace: s.Workspace, OSUser: s.OSUser, StartedAs: s.StartedAs}, nil
}

func (g *Gate) submission(ctx context.Context, who caller, req request) (review.ActionRequest, error) {
	a := req.asMCP(req.action(g.digestKey))
	declared, err := g.engine.Rulebook().VolatileHeaders(ctx, policy.Input{Agent: who.actor.Name(), Workspace: who.session.Workspace, Action: a})
	for _, name := range declared {
		if !ours(name) {
			delete(a.Headers, name)
		}
	}
	return review.ActionRequest{Action: a, Session: who.session, CallID: rand.Text(), IdempotencyKey: rand.Text()}, err
}

// decide waits in a second step, so that it knows the review even if the agent hangs up.
func (g *Gate) decide(ctx context.Context, who caller, req review.ActionRequest) (review.Verdict, error) {
	held, err := g.engine.Submit(ctx, who.actor, req)
	if err != nil || held.Decision != review.Pending {
		return held, err
	}
	req.Wait = g.wait
	verdict, err := g.engine.Submit(ctx, who.actor, req)
	if refuse.CodeOf(err) == refuse.CodeRateLimited {
		verdict, err = held, nil // It can't wait, but it is held all the same.
	}
	if verdict.Decision == review.Pending || err != nil && ctx.Err() != nil {
		g.stopWaiting(ctx, who, held.ReviewID)
	}
	return verdict, err
}

func (g *Gate) stopWaiting(ctx context.Context, who caller, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if _, err := g.engine.StopWaiting(ctx, who.actor, id, who.session.ID); err != nil {
		g.log.Warn("a card may still say that its agent waits", "review", id, "error", err)
	}
}
