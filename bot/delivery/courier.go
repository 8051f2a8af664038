package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// chatCourier renders messages from our own record, and has a surface show them.
type chatCourier struct {
	engine  *review.Engine
	site    card.Site
	surface Chat
}

func (c chatCourier) pace() time.Duration { return c.surface.Pace() }

func (c chatCourier) carry(ctx context.Context, job *lease) (Result, error) {
	t := &trip{chatCourier: c, job: job, delivery: job.delivery}
	var err error
	if t.progress, err = progressOf(job.delivery); err != nil {
		return Failed, err
	}
	if err := t.giveWay(ctx); err != nil {
		return Failed, err
	}
	switch t.delivery.Kind {
	case review.DeliverNotice:
		return t.carryNotice(ctx)
	case review.DeliverHead:
		return t.carryHead(ctx)
	case review.DeliverBurst:
		return t.carryBurst(ctx)
	case review.DeliverSummary:
		return t.carrySummary(ctx)
	case review.DeliverWarnings:
		return t.carryWarnings(ctx)
	default:
		return t.carryCard(ctx)
	}
}

func (t *trip) carryCard(ctx context.Context) (Result, error) {
	r, err := t.engine.Subject(ctx, t.delivery)
	if err != nil {
		return skippedIfRemoved(err)
	}
	// A closed card that someone deleted stays away. One that was taken back is never posted, or a looping agent could flood the channel.
	needed := r.Open() || !t.progress.Posted && t.progress.Reposts == 0 && !r.TakenBack()
	if needed || t.delivery.GatheredIn != "" {
		gathered, err := t.gathered(ctx, r)
		if err != nil {
			return Failed, err
		}
		needed = needed && (!gathered || r.NeedsOwnCard())
	}
	if err := t.touchHead(ctx, r.Session.ID); err != nil {
		return Failed, err
	}
	if !needed && !t.progress.Posted && !t.progress.mayBePosted() {
		return Skipped, nil
	}
	audience, err := t.engine.Audience(ctx, r)
	if err != nil {
		return Failed, err
	}
	result, err := t.show(ctx, t.cardOf(r, audience, needed))
	if failure, ok := errors.AsType[*Failure](err); ok && failure.NoFiles && !t.progress.NoFiles {
		t.progress.NoFiles = true
		return t.show(ctx, t.cardOf(r, audience, needed))
	}
	return result, err
}

func (t *trip) cardOf(r *review.Review, audience review.Audience, needed bool) showing {
	reading := card.Read(r, t.site)
	if t.progress.NoFiles {
		reading = reading.WithoutFiles()
	}
	s := showing{Message: Message{Card: reading.Card()}, needed: needed, thread: threading{session: r.Session.ID}}
	s.Attachment = func(ctx context.Context, i int) ([]byte, error) {
		file, err := t.engine.Attachment(ctx, identity.Operator(), r.ID, i)
		return file.Data, err
	}
	if r.Open() {
		s.Card.Mentions = mentions(t.delivery.Route, audience.Teams, asked(audience))
		s.thread = waitingIn(r.Session.ID, s.Card)
	}
	return s
}

// skippedIfRemoved ends a delivery whose subject is no longer kept.
func skippedIfRemoved(err error) (Result, error) {
	if refuse.CodeOf(err) == refuse.CodeNotFound {
		return Skipped, nil
	}
	return Failed, err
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
