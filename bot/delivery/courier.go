package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// progress is a chat delivery's State.
type progress struct {
	// Surface is the adapter's own record.
	Surface json.RawMessage `json:"surface,omitempty"`
	// Posted says that all of the card has been shown at least once.
	Posted bool `json:"posted,omitempty"`
	// Shown is a hash of the card as it stands, or empty when that is in doubt.
	Shown string `json:"shown,omitempty"`
	// Reposts counts how often the card was found deleted.
	Reposts     int       `json:"reposts,omitempty"`
	UnsureSince time.Time `json:"unsure_since,omitzero"`
}

func progressOf(d *review.Delivery) (progress, error) {
	var p progress
	if len(d.State) == 0 {
		return p, nil
	}
	if err := json.Unmarshal(d.State, &p); err != nil {
		return p, fmt.Errorf("read the progress of %s: %w", d.ID, err)
	}
	return p, nil
}

// chatCourier renders cards and notices from our own record, and has a surface show them.
type chatCourier struct {
	engine  *review.Engine
	site    card.Site
	surface Chat
}

func (c chatCourier) pace() time.Duration { return c.surface.Pace() }

func (c chatCourier) carry(ctx context.Context, job *lease) (Result, error) {
	p, err := progressOf(job.delivery)
	if err != nil {
		return Failed, err
	}
	if job.delivery.Kind == review.DeliverNotice {
		return c.carryNotice(ctx, job, p)
	}
	return c.carryCard(ctx, job, p)
}

func (c chatCourier) carryCard(ctx context.Context, job *lease, p progress) (Result, error) {
	r, err := c.engine.Subject(ctx, job.delivery)
	if err != nil {
		return skippedIfRemoved(err)
	}
	// Skip a review that ended before its card was posted, or a looping agent could flood the channel.
	if takenBack := r.Status == review.StatusWithdrawn || r.Status == review.StatusSuperseded; takenBack && !r.RanUnapproved() && len(job.delivery.State) == 0 {
		return Skipped, nil
	}
	audience, err := c.engine.Audience(ctx, r)
	if err != nil {
		return Failed, err
	}
	shown := card.Read(r, c.site).Card()
	if r.Open() {
		shown.Mentions = mentions(job.delivery.Route, audience.Teams, asked(audience))
	}
	return c.show(ctx, job, p, Message{Card: shown}, r.Open())
}

func (c chatCourier) carryNotice(ctx context.Context, job *lease, p progress) (Result, error) {
	d := job.delivery
	n, err := c.engine.Notification(ctx, identity.Operator(), d.NotificationID)
	if err != nil {
		return skippedIfRemoved(err)
	}
	if n.ReviewID == "" {
		return c.show(ctx, job, p, Message{Card: card.Notification(n)}, true)
	}
	r, err := c.engine.Get(ctx, identity.Operator(), n.ReviewID)
	if err != nil || !r.Open() && n.Kind != review.NotificationUnapproved {
		return skippedIfRemoved(err)
	}
	under, err := c.cardAbove(ctx, d)
	if err != nil {
		return Failed, err
	}
	audience, err := c.engine.Audience(ctx, r)
	if err != nil {
		return Failed, err
	}
	shown := card.Escalation(n, r)
	shown.Mentions = mentions(d.Route, audience.Teams, audience.Asked, audience.Eligible)
	return c.show(ctx, job, p, Message{Card: shown, Under: under}, true)
}

// skippedIfRemoved ends a delivery whose subject is no longer kept.
func skippedIfRemoved(err error) (Result, error) {
	if err == nil || refuse.CodeOf(err) == refuse.CodeNotFound {
		return Skipped, nil
	}
	return Failed, err
}

// cardAbove is the state of the card that a notice replies to. The notice waits until that is posted.
func (c chatCourier) cardAbove(ctx context.Context, notice *review.Delivery) (json.RawMessage, error) {
	above, err := c.engine.Outbox().Delivery(ctx, review.DeliveryID(review.DeliverCard, notice.ReviewID, notice.Route))
	if errors.Is(err, refuse.ErrNoRow) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	p, err := progressOf(above)
	if err != nil || p.Posted || above.Delivered() {
		return p.Surface, err
	}
	until := c.engine.Now()
	if above.NextAt.After(until) {
		until = above.NextAt
	}
	return nil, postponement{until: until.Add(time.Second)}
}

// show posts or edits a card, unless it is up to date. If someone deleted it and wanted is set, it is posted again.
func (c chatCourier) show(ctx context.Context, job *lease, p progress, m Message, wanted bool) (Result, error) {
	fingerprint := card.Fingerprint(m.Card)
	if p.Shown == fingerprint {
		return Skipped, nil
	}
	err := c.showOnce(ctx, job, p, m, fingerprint)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Gone {
		if !wanted {
			return Skipped, nil
		}
		err = c.showOnce(ctx, job, progress{Reposts: p.Reposts + 1}, m, fingerprint)
	}
	return Delivered, err
}

// showOnce notes that it is about to post before it calls the platform. After a crash, the next
// attempt then looks for that post instead of making a second one.
func (c chatCourier) showOnce(ctx context.Context, job *lease, p progress, m Message, fingerprint string) error {
	save := func(ctx context.Context) error {
		state, err := json.Marshal(p)
		if err != nil {
			return err
		}
		return job.renew(ctx, state)
	}
	m.Key = card.Fingerprint(fmt.Sprint(job.delivery.ID, "#", p.Reposts))
	m.Route, m.State, m.UnsureSince = job.delivery.Route, p.Surface, p.UnsureSince
	m.Save = func(ctx context.Context, state json.RawMessage) error {
		p.Surface = state
		return save(ctx)
	}
	p.Shown = ""
	if p.UnsureSince.IsZero() {
		p.UnsureSince = time.Now() // It is compared with the platform's clock, not the engine's.
	}
	if err := save(ctx); err != nil {
		return err
	}
	if err := c.surface.Show(ctx, m); err != nil {
		return err
	}
	p.Posted, p.Shown, p.UnsureSince = true, fingerprint, time.Time{}
	state, err := json.Marshal(p)
	if err == nil {
		job.record(state)
	}
	return err
}

type callbackCourier struct {
	engine    *review.Engine
	callbacks Callbacks
}

func (callbackCourier) pace() time.Duration { return 0 }

func (c callbackCourier) carry(ctx context.Context, job *lease) (Result, error) {
	r, err := c.engine.Get(ctx, identity.Operator(), job.delivery.ReviewID)
	if err != nil {
		return skippedIfRemoved(err)
	}
	return Delivered, c.callbacks.Send(ctx, "msg_"+r.ID, r)
}
