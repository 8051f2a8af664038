package review

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
)

// Sweep does what time has made due: it expires reviews and grants, adds further teams, sends warnings and reminders, and puts
// waiting reviews to a new policy, to who is there and to who holds keys. Any number of nodes may sweep at once; each thing happens once.
func (e *Engine) Sweep(ctx context.Context) error {
	return errors.Join(e.sweepStanding(ctx), e.backfillCards(ctx), e.sweepReviews(ctx), e.sweepPolicy(ctx), e.sweepPeople(ctx), e.sweepGrants(ctx, server), e.sweepPauses(ctx), e.sweepTotals(ctx), e.sweepReleases(ctx),
		e.write(ctx, server, func(c *commit) error {
			return errors.Join(c.Credentials().DeleteExpired(c.now), c.Claims().DeleteExpired(c.now), c.forgetOldCalls(), c.forgetOldCharges())
		}))
}

// sweepStanding catches up with revoked keys and new owners. Once per start, it also looks at all keys and votes, whatever wrote them.
func (e *Engine) sweepStanding(ctx context.Context) error {
	var err error
	if !e.standingSwept.Swap(true) {
		if err = errors.Join(e.sweepKeys(ctx), e.recountVotes(ctx, server, "", "")); err != nil {
			e.standingSwept.Store(false)
		}
	}
	return errors.Join(err, e.sweepChangedKeys(ctx))
}

// sweepKeys ends what agents with no key and former owners have left behind, and finds the makers of older keys.
func (e *Engine) sweepKeys(ctx context.Context) error {
	keys, err := e.store.Reader(ctx).Keys().All()
	hasKey := map[string]bool{}
	for _, key := range keys {
		hasKey[key.Agent] = hasKey[key.Agent] || !key.Revoked()
	}
	for agent, live := range hasKey {
		if !live {
			err = errors.Join(err, e.endKeyless(ctx, agent, noKeyLeft))
		}
	}
	return errors.Join(err, e.putToOwners(ctx, server, "", keys), e.findKeyMakers(ctx, keys))
}

// warningsHeldFor is how long warnings wait in case the sweep that holds them back never ends.
const warningsHeldFor = time.Minute

// sweepReviews holds warnings back until it ends if there may be many, so that chat finds them all at once and gathers them.
func (e *Engine) sweepReviews(ctx context.Context) (err error) {
	var delay time.Duration
	for more := true; more && err == nil; {
		var ids []string
		ids, err = e.store.Reader(ctx).Reviews().Due(e.Now(), e.config.EscalateAfter, MaxPageSize)
		if more = len(ids) == MaxPageSize; len(ids) > FewToGather {
			delay = warningsHeldFor
		}
		for _, id := range ids {
			err = errors.Join(err, e.write(ctx, server, func(c *commit) error {
				return c.ifOpen(id, func(r *Review) error { return c.attend(r, delay) })
			}))
		}
	}
	if delay == 0 {
		return err
	}
	return errors.Join(err, e.write(ctx, server, func(c *commit) error { return c.Deliveries().HastenWarnings(c.now) }))
}

// attend warns or reminds under the review's lock, which makes each fire once. It never answers.
// Where several are due, as after downtime, the most pressing stands for all.
func (c *commit) attend(r *Review, delay time.Duration) error {
	n := r.warning()
	for _, threshold := range c.engine.config.EscalateAfter {
		if threshold > r.Warned && c.now.Sub(r.CreatedAt) >= threshold {
			r.Warned = threshold
			n.Kind, n.Title = NotificationEscalation, "Still waiting for an answer after "+phrase.Span(threshold)
		}
	}
	if !r.RemindAt.IsZero() && !c.now.Before(r.RemindAt) {
		r.RemindAt = time.Time{}
		n.Kind, n.Title = NotificationReminder, fmt.Sprintf("Reminder: this expires at %s, and then counts as denied", r.ExpiresAt.Format("2006-01-02 15:04 MST"))
	}
	if err := c.Reviews().Update(r); err != nil || n.Kind == "" {
		return err
	}
	event := r.Event(ledger.EventEscalated)
	event.Subject, event.Detail = n.ID, n.Title
	c.record(event)
	return c.notifyAfter(delay, n, r.Cards)
}

// backfillCards shows waiting reviews on a chat platform that was set up after they were asked. Once per start is enough.
func (e *Engine) backfillCards(ctx context.Context) error {
	if len(e.config.Surfaces) == 0 || e.backfilled.Load() {
		return nil
	}
	for listed, err := range AllReviews(e.store.Reader(ctx).Reviews(), Query{Status: StatusOpen}) {
		if err == nil && !e.shownEverywhere(listed) {
			err = e.write(ctx, server, func(c *commit) error { return c.ifOpen(listed.ID, c.backfill) })
		}
		if err != nil {
			return err
		}
	}
	e.backfilled.Store(true)
	return nil
}

// sweepPolicy puts the waiting actions to the policy in force. Once per version is enough, since each vote checks too.
func (e *Engine) sweepPolicy(ctx context.Context) error {
	version, err := e.store.Reader(ctx).Policies().Newest()
	if err != nil || e.policySwept.Load() == int64(version) {
		return err
	}
	err = e.putToPolicy(ctx, server, version, func(*Review) bool { return true })
	if err == nil {
		e.policySwept.Store(int64(version))
	}
	return err
}

func (e *Engine) shownEverywhere(r *Review) bool {
	shown := map[string]bool{}
	for _, route := range r.Cards {
		shown[route.Surface] = true
	}
	for _, surface := range e.config.Surfaces {
		if !shown[string(surface)] {
			return false
		}
	}
	return true
}

func (c *commit) backfill(r *Review) error {
	if c.engine.shownEverywhere(r) {
		return nil
	}
	shown := len(r.Cards)
	// A private review may have no reader on a surface.
	if err := c.route(r); err != nil || len(r.Cards) == shown {
		return err
	}
	return c.amend(r, "It is now shown in chat.")
}
