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

const (
	// fileTries is how often a card may fail with its attachments before it is tried without them.
	fileTries = 3
	// lastUploadTimeout leaves the rest of an attempt for that.
	lastUploadTimeout = attemptTimeout - 15*time.Second
)

func (t *trip) carryCard(ctx context.Context) (Result, error) {
	r, err := t.engine.Subject(ctx, t.delivery)
	if err != nil {
		return skippedIfRemoved(err)
	}
	if may, err := t.engine.MayShow(ctx, r, t.delivery.Route); err != nil {
		return Failed, err
	} else if !may {
		return t.retract(ctx, r)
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
	if err := t.touchHeads(ctx, r.Sessions()...); err != nil {
		return Failed, err
	}
	if !needed && !t.progress.Posted && !t.progress.mayBePosted() {
		return Skipped, nil
	}
	audience, err := t.engine.Audience(ctx, r)
	if err != nil {
		return Failed, err
	}
	if len(r.Attachments) == 0 || t.progress.NoFiles {
		return t.show(ctx, t.cardOf(r, audience, needed, t.progress.NoFiles))
	}
	return t.showWithFiles(ctx, t.cardOf(r, audience, needed, false), t.cardOf(r, audience, needed, true))
}

// retract blanks a card that its route may no longer show, and takes it out of the counts there. It posts nothing new.
func (t *trip) retract(ctx context.Context, r *review.Review) (Result, error) {
	if t.delivery.GatheredIn != "" {
		if _, err := refuse.OrNil(t.engine.Outbox().Touch(ctx, t.delivery.GatheredIn, t.engine.Now())); err != nil {
			return Failed, err
		}
	}
	if err := t.touchHeads(ctx, r.Sessions()...); err != nil {
		return Failed, err
	}
	return t.show(ctx, showing{Message: Message{Card: card.Retracted()}})
}

// threadOf is the session in whose thread a review's messages go. A private one's stand alone.
func threadOf(r *review.Review) string {
	if r.Private {
		return ""
	}
	return r.Session.ID
}

// showWithFiles shows the bare card if the files are refused, or keep failing. An outage fails that too, so it costs no files.
func (t *trip) showWithFiles(ctx context.Context, whole, bare showing) (Result, error) {
	overdue, uploading := !t.progress.Posted && t.delivery.Attempts+1 >= fileTries, ctx
	if overdue {
		var cancel context.CancelFunc
		uploading, cancel = context.WithTimeout(ctx, lastUploadTimeout)
		defer cancel()
	}
	result, err := t.show(uploading, whole)
	failure, explained := errors.AsType[*Failure](err)
	_, waits := errors.AsType[postponement](err)
	switch {
	case explained && failure.NoFiles:
		t.progress.NoFiles = true
		return t.show(ctx, bare)
	case err == nil, !overdue, waits, t.progress.Posted, explained && (failure.Lasting || failure.RetryAfter > 0):
		return result, err
	}
	if result, err = t.show(ctx, bare); err != nil {
		return result, err
	}
	t.progress.NoFiles = true
	return result, t.record()
}

func (t *trip) cardOf(r *review.Review, audience review.Audience, needed, noFiles bool) showing {
	reading := card.Read(r, t.site)
	if noFiles {
		reading = reading.WithoutFiles()
	}
	s := showing{Message: Message{Card: reading.Card()}, needed: needed, thread: threading{session: threadOf(r)}}
	s.Attachment = func(ctx context.Context, i int) ([]byte, error) {
		file, err := t.engine.Attachment(ctx, identity.Operator(), r.ID, i)
		return file.Data, err
	}
	if r.Open() {
		audience = audience.OnCard(r, t.delivery.Route)
		s.Card.Mentions = mentions(t.delivery.Route, audience.Teams, asked(audience))
		s.thread = waitingIn(threadOf(r), s.Card)
	}
	return s
}
