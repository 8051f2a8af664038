package review

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// server is the actor of what the engine does by itself.
var server = identity.Server()

// commit is one transaction: its state, events and deliveries are stored together, and only then is anyone told.
type commit struct {
	Tx
	engine *Engine
	keys   ledger.Keyring
	actor  identity.Actor
	now    time.Time

	events      []ledger.Event
	closed      []*Review
	marked      []string
	lanes       []Lane
	revocations []revocation
	followUps   []func(context.Context) error
	judged      *judgement
	// compiled is a policy version that this transaction was the first to see. It may yet be rolled
	// back and its number used again, so others get it only after the commit.
	compiled *policyInForce
}

// commitReader reads within a commit. It lets the rulebook tell that what it reads may yet be rolled back.
type commitReader struct {
	Reader
	commit *commit
}

func (c *commit) Reader() Reader { return commitReader{c.Tx.Reader(), c} }

// recorded wraps a refusal that must not roll its transaction back, so that the event about it is kept.
type recorded struct{ error }

func (e *Engine) write(ctx context.Context, actor identity.Actor, fn func(*commit) error) error {
	var c *commit
	var refusal error
	err := e.store.Write(ctx, func(tx Tx) error {
		c, refusal = &commit{Tx: tx, engine: e, keys: e.keys, actor: actor, now: e.Now()}, nil
		err := fn(c)
		if kept, ok := errors.AsType[recorded](err); ok {
			refusal = kept.error
		} else if err != nil {
			return err
		}
		return c.keys.Enqueue(c.Chain(), c.events)
	})
	if err != nil {
		return err
	}
	if c.compiled != nil {
		e.rulebook.compiled.Store(c.compiled)
	}
	e.announce(c)
	e.afterRevoking(ctx, c.revocations)
	e.followUp(ctx, c.followUps)
	return refusal
}

// produce is write for a change with a result. A recorded refusal comes with its result.
func produce[T any](ctx context.Context, e *Engine, actor identity.Actor, fn func(*commit) (T, error)) (T, error) {
	var result, none T
	err := e.write(ctx, actor, func(c *commit) (err error) {
		result, err = fn(c)
		return err
	})
	if refuse.CodeOf(err) == refuse.CodeUnavailable {
		return none, err
	}
	return result, err
}

// maxKeptWhole is how many of the reviews that a commit closes it keeps whole for their waiters. A rotation may close gigabytes of them.
const maxKeptWhole = 4

// noteClosed has a review announced after the commit.
func (c *commit) noteClosed(r *Review) {
	if len(c.closed) >= maxKeptWhole {
		r = &Review{ID: r.ID, Kind: r.Kind, Status: r.Status, Private: r.Private, Answer: r.Answer, CreatedAt: r.CreatedAt, ClosedAt: r.ClosedAt}
	}
	c.closed = append(c.closed, r)
}

func (e *Engine) announce(c *commit) {
	for _, lane := range c.lanes {
		e.signalQueued(lane)
	}
	if len(c.events) == 0 {
		return
	}
	// Other nodes get a hint only where an agent may be waiting on them. Their poll tells them the rest.
	var elsewhere []string
	for i, r := range c.closed {
		whole := r
		if i >= maxKeptWhole {
			whole = nil // Its waiters read it themselves.
		}
		if !e.hub.wake(r.ID, whole) {
			elsewhere = append(elsewhere, r.ID)
		}
		if e.config.OnClosed != nil {
			e.config.OnClosed(r)
		}
	}
	for _, id := range c.marked {
		e.hub.wake(id, nil)
	}
	revoked := false
	for _, event := range c.events {
		if event.Type == ledger.EventKeyRevoked {
			e.keyRevoked(event.Agent)
			revoked = true
		}
	}
	if revoked || len(elsewhere) > 0 {
		e.store.Hint(elsewhere)
	}
	nudge(e.unsealed)
}

// record adds an event, by this commit's actor unless it names one.
func (c *commit) record(event ledger.Event) {
	event.At = c.now
	if event.Actor == "" {
		event.Actor, event.Via = c.actor.Name(), string(c.actor.Via)
	}
	c.events = append(c.events, event)
}

// lock takes a named lock. The wait for it may have been long, so it reads the clock again.
func (c *commit) lock(name string) error {
	err := c.Lock(name)
	c.now = c.engine.Now()
	return err
}

func (c *commit) lockAgentNamed(agent string) error {
	err := c.LockAgent(agent)
	c.now = c.engine.Now()
	return err
}

// lockAgent also stops a request whose agent lost its last key while it was on its way.
func (c *commit) lockAgent() error {
	if err := c.lockAgentNamed(c.actor.Key.Agent); err != nil || !c.engine.identity.MayBeRevoked(c.actor) {
		return err
	}
	keys, err := identity.LiveKeys(c.Keys(), c.actor.Key.Agent)
	if err == nil && len(keys) == 0 {
		return identity.ErrKeyRevoked()
	}
	return err
}
