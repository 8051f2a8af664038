package delivery

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
)

// progress is a chat delivery's State.
type progress struct {
	// Surface is the adapter's own record, which it may begin before it posts.
	Surface json.RawMessage `json:"surface,omitempty"`
	// Posted says that all of the card has been shown at least once.
	Posted bool `json:"posted,omitempty"`
	// Shown is a hash of the card as it stands, or empty when that is in doubt.
	Shown string `json:"shown,omitempty"`
	// Reposts counts how often the card was found deleted.
	Reposts     int       `json:"reposts,omitempty"`
	UnsureSince time.Time `json:"unsure_since,omitzero"`
	// NoFiles says that the card goes without its attachments, since they could not be uploaded.
	NoFiles bool `json:"no_files,omitempty"`
	// CountedAt is when a head or a gathering last took a call.
	CountedAt time.Time `json:"counted_at,omitzero"`
	placement
}

func (p progress) mayBePosted() bool { return p.Surface != nil || !p.UnsureSince.IsZero() }

// placement is where on its route a message was sent. The zero value is the channel itself.
type placement struct {
	Thread    json.RawMessage `json:"thread,omitempty"`
	Broadcast bool            `json:"broadcast,omitempty"`
}

func (p placement) equal(other placement) bool {
	return bytes.Equal(p.Thread, other.Thread) && p.Broadcast == other.Broadcast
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

// A trip is one attempt at a chat delivery.
type trip struct {
	chatCourier
	job      *lease
	delivery *review.Delivery
	progress progress
}

// A showing is a message as it should stand.
type showing struct {
	Message
	// needed has it posted if it never was, or was deleted. Otherwise it is only kept up to date.
	needed bool
	thread threading
}

// show edits a message unless it is up to date, or posts it if it is needed.
func (t *trip) show(ctx context.Context, s showing) (Result, error) {
	result, err := t.showOnce(ctx, s)
	if failure, ok := errors.AsType[*Failure](err); !ok || !failure.Gone {
		return result, err
	}
	t.progress = progress{Reposts: t.progress.Reposts + 1, NoFiles: t.progress.NoFiles}
	if err := t.record(); err != nil || !s.needed {
		return Delivered, err
	}
	return t.showOnce(ctx, s)
}

func (t *trip) showOnce(ctx context.Context, s showing) (Result, error) {
	switch p := t.progress; {
	case p.Shown == card.Fingerprint(s.Card):
		return Skipped, nil
	case p.Posted:
		return Delivered, t.send(ctx, s.Message)
	case s.needed:
		return Delivered, t.post(ctx, s)
	case p.mayBePosted():
		return Delivered, t.lookFor(ctx, s.Message)
	}
	return Skipped, nil
}

func (t *trip) post(ctx context.Context, s showing) error {
	p := &t.progress
	at, err := t.place(ctx, s.thread)
	if err != nil {
		return err
	}
	if !p.UnsureSince.IsZero() && !at.equal(p.placement) {
		// The adapter would look for an earlier attempt's post in the new place.
		if err := t.lookFor(ctx, s.Message); err != nil || p.Posted {
			return err
		}
	}
	p.placement = at
	if err := t.send(ctx, s.Message); err != nil {
		return err
	}
	return t.noteSurfaced(ctx, s.thread)
}

// lookFor settles whether a failed attempt posted a message, and brings it up to date if so.
func (t *trip) lookFor(ctx context.Context, m Message) error {
	m.OnlyIfPosted = true
	return t.send(ctx, m)
}

// send notes that it is about to post before it calls the platform. After a crash, the next
// attempt then looks for that post instead of making a second one.
func (t *trip) send(ctx context.Context, m Message) error {
	p := &t.progress
	m.Key = card.Fingerprint(fmt.Sprint(t.delivery.ID, "#", p.Reposts))
	m.Route, m.State, m.UnsureSince, m.Thread, m.Broadcast = t.delivery.Route, p.Surface, p.UnsureSince, p.Thread, p.Broadcast
	found := !m.OnlyIfPosted
	m.Save = func(ctx context.Context, state json.RawMessage) error {
		p.Surface, found = state, true
		return t.save(ctx)
	}
	p.Shown = ""
	if p.UnsureSince.IsZero() {
		p.UnsureSince = time.Now() // It is compared with the platform's clock, not the engine's.
	}
	if err := t.save(ctx); err != nil {
		return err
	}
	if err := t.surface.Show(ctx, m); err != nil {
		return err
	}
	if p.UnsureSince = (time.Time{}); found {
		p.Posted, p.Shown = true, card.Fingerprint(m.Card)
	}
	return t.record()
}

// save stores the progress now.
func (t *trip) save(ctx context.Context) error {
	state, err := json.Marshal(t.progress)
	if err != nil {
		return err
	}
	return t.job.renew(ctx, state)
}

// record has the progress stored when the delivery is released.
func (t *trip) record() error {
	state, err := json.Marshal(t.progress)
	if err == nil {
		t.job.record(state)
	}
	return err
}
