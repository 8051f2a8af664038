package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// headTries is how often a head may fail before what belongs under it stops waiting, and goes in the channel.
	headTries = 3
	// outOfSightAfter is how long after a session last showed in the channel its next waiting card shows there too.
	outOfSightAfter = 4 * time.Hour
	// unnoticedAfter is the same for a card that mentions nobody, and so makes no phone buzz.
	unnoticedAfter = 15 * time.Minute
)

// threading says in whose thread a message belongs. The zero value is the channel.
type threading struct {
	session string
	// alarm has it show in the channel too. It then starts no thread, which would only be one more message there.
	alarm bool
	// resurfaceAfter, if set, has it show in the channel too once the session has not for so long.
	resurfaceAfter time.Duration
}

// waitingIn is the threading of a card that waits for people.
func waitingIn(session string, waiting card.Card) threading {
	if len(waiting.Mentions) == 0 {
		return threading{session: session, resurfaceAfter: unnoticedAfter}
	}
	return threading{session: session, resurfaceAfter: outOfSightAfter}
}

func (t *trip) headID(session string) string {
	return review.HeadID(t.delivery.Agent, session, t.delivery.Route)
}

// place finds the thread for a new message, and has its head posted first if need be.
func (t *trip) place(ctx context.Context, in threading) (placement, error) {
	if in.session == "" {
		return placement{}, nil
	}
	head, err := refuse.OrNil(t.engine.Outbox().Delivery(ctx, t.headID(in.session)))
	if err != nil {
		return placement{}, err
	}
	var p progress
	if head != nil {
		if p, err = progressOf(head); err != nil {
			return placement{}, err
		}
	}
	if !p.Posted && !in.alarm && !t.passedOver(head) {
		if head, err = t.postHead(ctx, in.session); err != nil {
			return placement{}, err
		}
		if p, err = progressOf(head); err != nil {
			return placement{}, err
		}
	}
	if !p.Posted {
		return placement{}, nil
	}
	outOfSight := in.resurfaceAfter > 0 && t.engine.Now().Sub(head.SurfacedAt) >= in.resurfaceAfter
	return placement{Thread: p.Surface, Broadcast: in.alarm || outOfSight}, nil
}

// passedOver reports whether cards should skip a failing head. If one has lately gone out without it, the fault is the head's alone.
func (t *trip) passedOver(head *review.Delivery) bool {
	return head != nil && head.Attempts > 0 && t.engine.Now().Sub(head.SurfacedAt) < longestChatPause
}

// postHead makes an attempt at a head. It postpones this delivery if that is worth waiting for.
func (t *trip) postHead(ctx context.Context, session string) (*review.Delivery, error) {
	d, now := t.delivery, t.engine.Now()
	head, err := t.engine.Outbox().Seize(ctx, review.Delivery{
		ID: t.headID(session), Kind: review.DeliverHead, Route: d.Route, Agent: d.Agent, Session: session,
		ReviewID: d.ReviewID, NotificationID: d.NotificationID, Priority: review.PriorityCounts,
	}, now, now.Add(leaseLength))
	if errors.Is(err, refuse.ErrNoRow) {
		return nil, postponement{until: now.Add(pollInterval)} // Another node is posting it.
	} else if err != nil {
		return nil, err
	}
	if result := t.job.precede(ctx, head); result == RateLimited || result == Failed && head.Attempts < headTries {
		return nil, postponement{until: head.NextAt}
	}
	return head, ctx.Err()
}

// noteSurfaced tells a head that something of its session has just been posted in the channel.
func (t *trip) noteSurfaced(ctx context.Context, in threading) error {
	if in.session == "" || t.progress.Thread != nil && !t.progress.Broadcast {
		return nil
	}
	return t.engine.Outbox().Surfaced(ctx, t.headID(in.session), t.engine.Now())
}

// touchHeads has the heads of sessions brought up to date, where they have one. The worker does this, and not each change
// to a review, so that a session's changes never wait for each other on the head's row.
func (t *trip) touchHeads(ctx context.Context, sessions ...string) error {
	for _, session := range sessions {
		if _, err := refuse.OrNil(t.engine.Outbox().Touch(ctx, t.headID(session), t.engine.Now())); err != nil {
			return err
		}
	}
	return nil
}

func (t *trip) carryHead(ctx context.Context) (Result, error) {
	thread, err := t.engine.Thread(ctx, t.delivery, card.WaitingShown)
	if err != nil {
		return skippedIfRemoved(err)
	}
	head := Message{Card: card.Head(thread), ThreadName: card.ThreadName(thread)}
	return t.showCounts(ctx, showing{Message: head, needed: t.job.precedes || thread.Waiting.Count > 0})
}
