package delivery

import (
	"context"
	"encoding/json"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

// Chat is the side of a chat platform that shows cards.
type Chat interface {
	Name() identity.Via
	// Show makes one attempt to have a route show a card: it posts what m.State does not record
	// yet, edits what it does, and removes parts that are no longer needed. It neither retries
	// nor waits out a rate limit. An error that is not a *Failure is retried with backoff.
	Show(ctx context.Context, m Message) error
	// Pace is the least time between two attempts on one channel.
	Pace() time.Duration
}

// Message is one card on one route.
type Message struct {
	// Key is 20 letters and digits that stay the same on every attempt, and change when a deleted
	// card is posted again. With a part's number it makes a nonce, or a mark to find the post by.
	Key   string
	Route review.Route
	Card  card.Card
	// State is what Save last stored: the adapter's own record of posted messages. It is nil at first.
	State json.RawMessage
	// Save stores State durably. Call it after each part that is posted, and stop if it fails.
	Save func(ctx context.Context, state json.RawMessage) error
	// UnsureSince is set when an attempt, at or after this time, may have posted a part that State
	// does not record, because it crashed or failed. Look for that part before posting it again.
	UnsureSince time.Time
	// OnlyIfPosted asks to go on as usual only if State records a part, or the look that UnsureSince calls for finds one.
	// Then call Save at least once, which tells the worker so. Otherwise, or if the bot may not look, post and save nothing and return nil.
	// If looking fails, return that failure.
	OnlyIfPosted bool
	// Under is the State of a card on the same route, under which this one is a reply. It is nil
	// for a card that stands alone. If that card is gone, post this one alone.
	Under json.RawMessage
	// ThreadName is set on the head of a session's thread: one untrusted line of 100 at most. Where a thread has to be
	// made, make it and record it in State. If it can't be made, that is no failure: later cards go in the channel.
	ThreadName string
	// Thread is the State of the head in whose thread this belongs, if any. Where there is no thread to post in, post in the
	// channel. State must record where each part went, since Thread may be nil or another's on a later attempt.
	Thread json.RawMessage
	// Broadcast has a message of a thread show in the channel too, or instead.
	Broadcast bool
	// Attachment reads the content of Card.Attachments[i]. Upload each once, and record it in State.
	Attachment func(ctx context.Context, i int) ([]byte, error)
}

// Failure is why an attempt failed, and whether and when another is worthwhile.
// It reaches logs and agents, so it holds no secret.
type Failure struct {
	// Problem and Fix are sentences. Fix may be empty for a passing fault.
	Problem, Fix string
	// Lasting marks a failure that needs an operator. It is retried rarely.
	Lasting bool
	// RetryAfter is how long the other side asked us to wait. Everywhere applies it to all channels.
	RetryAfter time.Duration
	Everywhere bool
	// Gone says that a message which State records was deleted.
	Gone bool
	// NoFiles says that the bot may not upload files there, and that no button was posted. The card is then sent without them.
	NoFiles bool
}

func (f *Failure) Error() string {
	if f.Fix == "" {
		return f.Problem
	}
	return f.Problem + " " + f.Fix
}

// Callbacks posts closed reviews to their callback URLs.
type Callbacks interface {
	// Send makes one attempt. The id is the same on every attempt for one review.
	// An error that is not a *Failure is retried with backoff.
	Send(ctx context.Context, id string, r *review.Review) error
}
