package review

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/refuse"
)

// MaxWait is the longest that one call waits. A longer wait is cut to it.
const MaxWait = 5 * time.Minute

// ForRequest gives the context for one request, from its authentication to its one call of the engine. The credential is then
// read together with what that call starts from. reviewID is the review that it reads, waits on or answers, or else empty.
func (e *Engine) ForRequest(ctx context.Context, reviewID string) context.Context {
	if reviewID != "" {
		ctx = context.WithValue(ctx, wakesKey{}, e.hub.wakesOf(reviewID).Load())
	}
	return e.store.ForRequest(ctx, reviewID)
}

// wakesKey holds a count from before the review was read. If it has risen when the wait begins, the review may have closed since.
type wakesKey struct{}

// Wait is Get that returns as soon as the review is no longer open, or still open after the wait.
// It holds no database connection, and fails with CodeUnauthorized once the agent's key is revoked.
//
// It also returns once a grant has released a held action for the given session, or a pause stops that action.
// Without a session, only a pause that begins during the wait ends it, so that no loop spins.
func (e *Engine) Wait(ctx context.Context, actor identity.Actor, id, sessionID string, wait time.Duration) (*Review, error) {
	if err := checkWait(wait); err != nil {
		return nil, err
	}
	if wait == 0 {
		return e.Get(ctx, actor, id)
	}
	r, _, err := e.await(ctx, actor, awaited{id, sessionID, sessionID != ""}, min(wait, MaxWait))
	if err != nil {
		return nil, err
	}
	r, err = e.completed(ctx, r)
	return r.knownTo(actor), err
}

func checkWait(wait time.Duration) error {
	if wait < 0 {
		return refuse.Invalid("wait is negative. Give a duration such as 30s, up to %s.", phrase.Span(MaxWait))
	}
	return nil
}

// awaited is what a wait is for.
type awaited struct {
	reviewID, sessionID string
	// toRun says that the waiter means to run the action, and so has nothing to wait for while its agent is paused.
	toRun bool
}

// await waits for a review, and returns it with the actor as it then stands. It checks the key again before handing
// over a closed review, because this node may not have heard yet that the key was revoked.
func (e *Engine) await(ctx context.Context, actor identity.Actor, what awaited, wait time.Duration) (*Review, identity.Actor, error) {
	r, err := e.untilClosed(ctx, actor, what, wait)
	if err == nil && (r.overFor(what.sessionID) || r.pausedAction()) && actor.Key != nil {
		actor, err = e.identity.Reauthenticate(ctx, actor)
	}
	return r, actor, err
}

func (e *Engine) untilClosed(ctx context.Context, actor identity.Actor, what awaited, wait time.Duration) (*Review, error) {
	id, endsOnPause := what.reviewID, what.toRun
	// Join before reading, so that no answer falls between the two.
	who := "person/" + actor.Name()
	if actor.Key != nil {
		who = actor.Key.Agent
	}
	w := e.hub.join(id, who, e.config.Limits.Waits)
	if w == nil {
		return nil, refuse.TooOften(time.Second, "%s already has %d waits open, which is the limit (COUNTERSIGN_MAX_WAITS). End some, or poll without wait.", actor.Name(), e.config.Limits.Waits)
	}
	defer e.hub.leave(w)
	if wakes, readEarly := ctx.Value(wakesKey{}).(uint32); readEarly && wakes != e.hub.wakesOf(id).Load() {
		w.notify(nil)
	}

	deadline := time.Now().Add(wait)
	var r *Review
	for {
		var err error
		if actor, err = e.stillAuthorized(ctx, actor); err != nil {
			return nil, err
		}
		if r == nil {
			if r, err = e.read(ctx, actor, id); err != nil {
				return nil, err
			}
		}
		left := time.Until(deadline)
		if r = r.knownTo(actor); r.overFor(what.sessionID) || endsOnPause && r.pausedAction() || left <= 0 {
			return r, nil
		}
		endsOnPause = endsOnPause || actor.Key != nil && r.Paused == nil
		if !r.ExpiresAt.IsZero() {
			left = min(left, r.ExpiresAt.Sub(e.Now()))
		}
		if err := turnOf(ctx).Yield(); err != nil {
			return nil, err
		}
		r = nil // A review can hold megabytes, which thousands of waits must not each keep.
		select {
		case r = <-w.wake:
			if r != nil && r.Private && actor.Key == nil {
				r = nil // They may no longer be among its readers.
			}
		case <-time.After(left):
		case <-e.hub.ending:
			deadline = time.Now()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if err := turnOf(ctx).Reclaim(ctx); err != nil {
			return nil, err
		}
	}
}

// stillAuthorized reads an agent's key again if any key was revoked since it was read.
func (e *Engine) stillAuthorized(ctx context.Context, actor identity.Actor) (identity.Actor, error) {
	if !e.identity.MayBeRevoked(actor) {
		return actor, nil
	}
	return e.identity.Reauthenticate(ctx, actor)
}
