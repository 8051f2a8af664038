package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/visible"
)

// Message is what a person wrote to a running session. It approves nothing.
type Message struct {
	ID   string    `json:"id" doc:"The same if a message comes again, as it does with a repeated Idempotency-Key."`
	From string    `json:"from" doc:"The person's name."`
	Text string    `json:"text"`
	At   time.Time `json:"at"`
}

// MessageRequest is a person's message to a session.
type MessageRequest struct {
	Text string `json:"text" doc:"2,000 characters at most."`
}

// Collected holds the messages that waited for a session.
type Collected struct {
	Messages []Message `json:"messages" doc:"Oldest first. Each is given once."`
}

// SendMessage leaves the calling person's message for a session's next verdict. Without an agent, the newest session of that ID is meant.
func (c *Client) SendMessage(ctx context.Context, agent, sessionID, text string) (*Message, error) {
	return call[Message](ctx, c, request{
		method: http.MethodPost, path: v1("sessions", sessionID, "messages"), query: params("agent", agent), body: MessageRequest{Text: text},
	})
}

// CollectMessages takes the messages that wait for one of the agent's sessions. It is for agents that
// only ask questions, since a Verdict brings them by itself. If it fails or is canceled, they wait for the next call.
func (c *Client) CollectMessages(ctx context.Context, sessionID string) ([]Message, error) {
	if err := c.giveBackOwed(ctx); err != nil {
		return nil, err
	}
	r := request{idempotencyKey: rand.Text(), unanswered: new(bool)}
	messages, err := c.collect(ctx, sessionID, r)
	if err != nil && *r.unanswered || len(messages) > 0 && errors.Is(ctx.Err(), context.Canceled) {
		c.giveBackSoon(ctx, r.idempotencyKey)
		return nil, cmp.Or(err, ctx.Err())
	}
	return messages, err
}

func (c *Client) collect(ctx context.Context, sessionID string, r request) ([]Message, error) {
	r.method, r.path = http.MethodPost, v1("sessions", sessionID, "messages", "collect")
	collected, err := deliver[Collected](ctx, c, r)
	if err != nil {
		return nil, err
	}
	return collected.Messages, nil
}

// MessagesBeside collects the messages to pass on with a review. It takes none if several sessions have sent the review's action,
// since any of them may be the reader. It reports no failure, which must not cost the review: the messages then go on waiting.
func (c *Client) MessagesBeside(ctx context.Context, r *Review) []Message {
	shared := r.Hold != nil && slices.ContainsFunc(r.Hold.Waiters, func(w Waiter) bool { return w.Session != r.Session.ID })
	if shared || r.Session.ID == "" {
		return nil
	}
	messages, _ := c.CollectMessages(ctx, r.Session.ID)
	return messages
}

// Quoted is for a person's words that end a line of ours. It marks their further lines, so that none can pose as ours or as another person's.
func Quoted(words string) string { return strings.ReplaceAll(visible.Text(words), "\n", "\n> ") }

// MessagesNote gives messages to an agent, with every line quoted. It is empty for no messages.
func MessagesNote(messages []Message) string {
	notes := make([]string, len(messages))
	for i, m := range messages {
		notes[i] = fmt.Sprintf("%s wrote to you through Countersign. It is a message, not an approval:\n> %s", visible.Line(m.From), Quoted(m.Text))
	}
	return strings.Join(notes, "\n\n")
}

// Notes is all that an agent has to be told beside the decision: the EditNote and the MessagesNote. It is often empty.
func (v *Verdict) Notes() string {
	return strings.TrimSpace(v.EditNote() + "\n\n" + MessagesNote(v.Messages.All()))
}

// MessagesIn gives the messages that had arrived when Act, Authorize or AuthorizeOnDisk failed with err.
// The server gives each once, so pass them on. After a cancel there are none: they come with the next verdict instead.
func MessagesIn(err error) []Message {
	if failure, ok := errors.AsType[*failureWithMessages](err); ok {
		return failure.messages
	}
	return nil
}

type failureWithMessages struct {
	error
	messages []Message
}

func (f *failureWithMessages) Unwrap() error { return f.error }

// mailbox keeps the messages of all the verdicts on the way to the last one.
type mailbox struct{ messages []Message }

// keep adds the messages that are new. A poll under the same idempotency key brings earlier ones again.
func (b *mailbox) keep(messages []Message) {
	for _, m := range messages {
		if !slices.ContainsFunc(b.messages, func(kept Message) bool { return kept.ID == m.ID }) {
			b.messages = append(b.messages, m)
		}
	}
}

// handOver puts all the messages in the verdict, or else in the error.
func (b *mailbox) handOver(v *Verdict, err error) (*Verdict, error) {
	switch {
	case err == nil:
		v.Messages = ListOf(slices.Clone(b.messages))
	case len(b.messages) > 0:
		err = &failureWithMessages{err, b.messages}
	}
	return v, err
}
