package gate

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/bodyscan"
	"github.com/countersign-bot/countersign/review/policy"
)

// lookahead is how much of a stream is read before the upstream is dialled. Most of what holds a body back is there.
const lookahead = 64 << 10

var (
	errHeldBack = forbidden("Something in the body's JSON keeps the rule from allowing it, so no whole request was sent. It is decided anew.")
	errStalled  = errors.New("it stopped taking the body")
)

// stream is a large body that goes upstream as it arrives. Each piece is read for risks first, so the upstream never
// gets the end of a field that the rules would have held. JSON is kept on disk too, in case people must decide after all.
type stream struct {
	ahead  *bufio.Reader
	body   *largeBody
	fields bodyscan.Fields
	// allows says whether the rules allow the request with these risks. It has said so of the first few.
	allows  func([]action.Risk) (bool, error)
	allowed int
	// began says that the upstream may have its start.
	began bool
	stall *time.Timer
	// ended holds the error that ended it early. Once it is set, the stream touches the body no more.
	ended atomic.Pointer[error]
}

func (g *Gate) newStream(ctx context.Context, who caller, req request) *stream {
	s := &stream{body: req.large, fields: bodyscan.Fields{NamesCall: rpc.NamesCall}}
	s.allows = func(risks []action.Risk) (bool, error) {
		submitted, err := g.submission(ctx, who, req)
		if err != nil {
			return false, err
		}
		submitted.Action.LargeBody = &action.LargeBody{Risks: risks}
		return g.engine.Rulebook().Allows(ctx, policy.Input{Agent: who.actor.Name(), Workspace: who.session.Workspace, Action: submitted.Action})
	}
	s.ahead = bufio.NewReaderSize(s, lookahead)
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	if ended := s.ended.Load(); ended != nil {
		return 0, *ended
	}
	s.stall.Stop()
	n, err := s.body.rest.Read(p)
	if _, _ = s.fields.Write(p[:n]); s.fields.Over() && s.settled() {
		s.body.kept.Close()
	} else {
		_, _ = s.body.kept.Write(p[:n]) // A failure comes back if the content is wanted.
	}
	if err == nil || errors.Is(err, io.EOF) {
		if why := s.objection(); why != nil {
			err = why
		}
	}
	switch {
	case err == nil:
		s.stall.Reset(idleTimeout)
	case !errors.Is(err, io.EOF):
		s.ended.Store(&err)
		return 0, err
	}
	return n, err
}

// settled reports whether all that was found so far is allowed.
func (s *stream) settled() bool {
	_, isCall := s.fields.Call()
	return !isCall && len(s.fields.Risks()) == s.allowed
}

func (s *stream) objection() error {
	if s.settled() {
		return nil
	}
	if _, isCall := s.fields.Call(); isCall {
		return errHeldBack
	}
	// A doubt holds it back too. If the database is down, the decision that follows says so.
	if allowed, err := s.allows(s.fields.Risks()); err != nil || !allowed {
		return errHeldBack
	}
	s.allowed = len(s.fields.Risks())
	return nil
}

// send is upstream.send for a body that is still arriving.
func (s *stream) send(u *upstream, w http.ResponseWriter, r *http.Request, req request, result *result) {
	// An agent's hang-up goes unnoticed while the upstream takes nothing, since nobody reads from the agent.
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	s.stall = time.AfterFunc(idleTimeout, func() { cancel(errStalled) })
	defer s.stall.Stop()
	if _, err := s.ahead.Peek(lookahead); err != nil {
		result.failure = err
		return
	}
	// The upstream may reply before the body has ended, and what is left of that is no next request.
	_ = http.NewResponseController(w).EnableFullDuplex() // It can't fail for HTTP/1.
	w.Header().Set("Connection", "close")
	s.began = true
	u.send(w, r.WithContext(ctx), req, false, result)
	if ended := s.ended.Load(); result.failure != nil && ended != nil {
		result.failure = *ended
	} else if result.failure != nil && errors.Is(context.Cause(ctx), errStalled) {
		result.failure = errStalled
	}
}
