package gate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	maxSockets        = 1024
	maxSocketsOfAgent = 64
	// standingBeat is how often a key with open sockets is checked, however many it has.
	standingBeat    = 500 * time.Millisecond
	standingTimeout = 5 * time.Second
)

var errTooManySockets = &refusal{Status: http.StatusTooManyRequests, Code: refuse.CodeRateLimited,
	Detail: fmt.Sprintf("A node carries at most %d WebSockets for one agent, and %d in all. Nothing was sent. Close some first.", maxSocketsOfAgent, maxSockets)}

// Why the gate ends a socket. Each reads on from "until".
var (
	errNodeStopped = errors.New("the node stopped")
	errPaused      = errors.New("its agent was paused")
	errKeyRevoked  = errors.New("its key was revoked")
	errUnchecked   = errors.New("its key could not be checked")
)

// sockets counts a node's WebSockets, and tells when their agents may no longer act.
type sockets struct {
	engine   *review.Engine
	stopping context.Context
	checking sync.WaitGroup

	mu      sync.Mutex
	total   int
	ofAgent map[string]int
	ofKey   map[string]*standing
}

// standing lasts while a key may act.
type standing struct {
	ctx     context.Context
	end     context.CancelCauseFunc
	sockets int
}

func newSockets(stopping context.Context, engine *review.Engine) *sockets {
	return &sockets{engine: engine, stopping: stopping, ofAgent: map[string]int{}, ofKey: map[string]*standing{}}
}

// reserve comes before the verdict, so that no approval is spent on a socket that has no room.
func (s *sockets) reserve(agent string) (release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.total >= maxSockets || s.ofAgent[agent] >= maxSocketsOfAgent {
		return nil, errTooManySockets
	}
	s.total++
	s.ofAgent[agent]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.total--
		if s.ofAgent[agent]--; s.ofAgent[agent] == 0 {
			delete(s.ofAgent, agent)
		}
	}, nil
}

// watch returns a context that ends, with the cause, once the agent may no longer act.
func (s *sockets) watch(agent identity.Actor) (_ context.Context, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := agent.Key.ID
	shared := s.ofKey[id]
	if shared == nil || shared.ctx.Err() != nil {
		shared = &standing{}
		shared.ctx, shared.end = context.WithCancelCause(context.Background())
		s.ofKey[id] = shared
		s.checking.Go(func() { s.follow(shared, agent) })
	}
	shared.sockets++
	return shared.ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if shared.sockets--; shared.sockets == 0 {
			if shared.end(nil); s.ofKey[id] == shared {
				delete(s.ofKey, id)
			}
		}
	}
}

func (s *sockets) follow(shared *standing, agent identity.Actor) {
	defer context.AfterFunc(s.stopping, func() { shared.end(errNodeStopped) })()
	for backoff.Sleep(shared.ctx, standingBeat) == nil {
		if err := s.check(shared.ctx, agent); err != nil {
			shared.end(err)
		}
	}
}

func (s *sockets) check(ctx context.Context, agent identity.Actor) error {
	ctx, cancel := context.WithTimeout(ctx, standingTimeout)
	defer cancel()
	if _, err := s.engine.Identity().Reauthenticate(ctx, agent); refuse.CodeOf(err) == refuse.CodeUnauthorized {
		return errKeyRevoked
	} else if err != nil {
		return errUnchecked
	}
	if pauses, err := s.engine.Pauses(ctx, agent); err != nil {
		return errUnchecked
	} else if len(pauses) > 0 {
		return errPaused
	}
	return nil
}
