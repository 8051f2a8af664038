package gate

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/bodyscan"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// lookahead is how much of a stream is read before it is allowed. Most of what holds a body back is there.
const lookahead = 64 << 10

var (
	errHeldBack = forbidden("Something in the body's JSON keeps the rule from allowing it, so no whole request was sent. It is decided anew.")
	errStalled  = errors.New("it stopped taking the body")
)

// stream is a large body that goes upstream as it arrives. Each piece is read for risks first, so the upstream never
// gets the end of a field that the rules would have held. JSON is kept on disk too, in case people must decide after all.
type stream struct {
	// ahead has what was inspected, and has yet to go upstream.
	ahead  *bufio.Reader
	body   *largeBody
	fields bodyscan.Fields
	// allows says whether the rules allow the request with these risks, and allowedRisks how many they have allowed so far.
	allows       func(...action.Risk) bool
	allowedRisks int
	// standing fails once the agent may no longer act.
	standing  func() error
	checkedAt time.Time
	// began says that the upstream may have its start, and whole that the agent has sent its end.
	began, whole bool
	stall        *time.Timer
	// ended holds the error that ended it early. Once it is set, the stream touches the body no more.
	ended atomic.Pointer[error]
}

// brokenOff remembers the starts of the last streams that were broken off, so that the upstream does not get one with each retry.
type brokenOff [256]atomic.Uint64

var startSeed = maphash.MakeSeed()

func (b *brokenOff) add(start uint64)      { b[start%uint64(len(b))].Store(start) }
func (b *brokenOff) has(start uint64) bool { return b[start%uint64(len(b))].Load() == start }

// carryStream is carry for a body that has not been read. It returns errHeldBack if the whole body has to be read first.
func (g *Gate) carryStream(w http.ResponseWriter, r *http.Request, who caller, to origin, req request, ticket *intake.Ticket) (began bool, err error) {
	s := g.newStream(r.Context(), who, req)
	var start uint64
	// What the rules deny needs no body, and what is held back at its start should leave no record and spend no budget.
	if s.allows() {
		first, err := s.ahead.Peek(lookahead)
		if err != nil {
			if !errors.Is(err, errHeldBack) {
				g.outcomes.refused(who, req.method, to, err)
			}
			return false, err
		}
		start = maphash.Comparable(startSeed, [...]string{who.actor.Name(), req.url.String(), string(first)})
		// A bulk API may act on a list's first items, before a later one holds the request back.
		if g.brokenOff.has(start) || s.fields.InList() {
			return false, errHeldBack
		}
	}
	req.large.stream = s
	defer func() { req.large.stream = nil }()
	if err = g.carry(w, r, who, req, ticket); errors.Is(err, review.ErrBodyWanted) {
		return false, errHeldBack
	} else if errors.Is(err, errHeldBack) {
		g.brokenOff.add(start)
	}
	return s.began, err
}

func (g *Gate) newStream(ctx context.Context, who caller, req request) *stream {
	s := &stream{body: req.large, fields: bodyscan.Fields{NamesCall: rpc.NamesCall}, checkedAt: time.Now()}
	// A doubt is no. If the database is down, the decision that follows says so.
	s.allows = func(risks ...action.Risk) bool {
		submitted, err := g.submission(ctx, who, req)
		if err != nil {
			return false
		}
		submitted.Action.LargeBody = &action.LargeBody{Risks: risks}
		allowed, err := g.engine.Rulebook().Allows(ctx, policy.Input{Agent: who.actor.Name(), Workspace: who.session.Workspace, Action: submitted.Action})
		return allowed && err == nil
	}
	s.standing = func() error { return lostStanding(g.sockets.check(g.engine.ForRequest(ctx, ""), who.actor)) }
	s.ahead = bufio.NewReaderSize(readerFunc(s.inspect), lookahead)
	return s
}

func lostStanding(cause error) error {
	if cause == nil {
		return nil
	}
	f := &refusal{Status: http.StatusServiceUnavailable, Code: refuse.CodeUnavailable,
		Detail: "The gate broke the request off, since " + cause.Error() + ". No whole request was sent."}
	switch {
	case errors.Is(cause, errPaused):
		f.Status, f.Code, f.Verdict = http.StatusForbidden, codeDenied, review.VerdictPaused
	case errors.Is(cause, errKeyRevoked):
		f.Status, f.Code = http.StatusProxyAuthRequired, refuse.CodeUnauthorized
	}
	return f
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

// inspect reads the agent's next piece, and withholds it if the request may not go on.
func (s *stream) inspect(p []byte) (int, error) {
	if s.whole {
		return 0, io.EOF
	}
	n, err := s.body.rest.Read(p)
	if s.whole = errors.Is(err, io.EOF); err != nil && !s.whole {
		return 0, err
	}
	_, _ = s.fields.Write(p[:n])
	_, _ = s.body.kept.Write(p[:n]) // A failure comes back if the content is wanted.
	risks := s.fields.Risks()
	if _, isCall := s.fields.Call(); isCall || len(risks) > s.allowedRisks && !s.allows(risks...) {
		return 0, errHeldBack
	}
	if s.allowedRisks = len(risks); !s.began {
		return n, err
	}
	if s.fields.Over() {
		s.body.kept.Close()
	}
	// Else an agent could keep a request open, and finish it after a pause.
	if s.whole || time.Since(s.checkedAt) > standingBeat {
		if err := s.standing(); err != nil {
			return 0, err
		}
		s.checkedAt = time.Now()
	}
	return n, err
}

// Read gives the upstream its next piece.
func (s *stream) Read(p []byte) (int, error) {
	if ended := s.ended.Load(); ended != nil {
		return 0, *ended
	}
	s.stall.Stop()
	n, err := s.ahead.Read(p)
	if err == nil && s.fields.WellFormed() {
		err = s.awaitEnd()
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

// awaitEnd looks at what follows a whole JSON value, since an upstream may act on that value as soon as it has it.
func (s *stream) awaitEnd() error {
	_, err := s.ahead.Peek(lookahead)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return cmp.Or[error](err, errHeldBack) // Only blank space has followed so far.
}

// send is upstream.send for a body that is still arriving.
func (s *stream) send(u *upstream, w http.ResponseWriter, r *http.Request, req request, result *result) {
	// An agent's hang-up goes unnoticed while the upstream takes nothing, since nobody reads from the agent.
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	s.stall = time.AfterFunc(idleTimeout, func() { cancel(errStalled) })
	defer s.stall.Stop()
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
