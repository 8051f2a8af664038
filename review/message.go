package review

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// MaxWaitingMessages bounds the messages that a session has not collected.
const MaxWaitingMessages = 20

// maxHandedOver bounds the tries whose messages a session keeps. Each costs its calls one lookup.
const maxHandedOver = 5

// Message is what a person wrote to a running session.
type Message struct {
	ID   string    `json:"id"`
	From string    `json:"from"`
	Text string    `json:"text"`
	At   time.Time `json:"at"`
	// Private lists who alone may read it, besides the agent.
	Private privacy.Circle `json:"private,omitempty"`
}

// HandedOver is the messages that one try was given. They are kept for tryMemory, in case its reply is lost.
type HandedOver struct {
	// Try is the keyed hash of its idempotency key.
	Try      string    `json:"try"`
	At       time.Time `json:"at"`
	Messages []Message `json:"messages"`
}

// MayMessage says why someone can't write to a session now. It is nil when they can.
func (e *Engine) MayMessage(ctx context.Context, actor identity.Actor, agent, sessionID string) error {
	_, err := e.writableSession(e.store.Reader(ctx), actor, agent, sessionID)
	return err
}

// SendMessage leaves a message for a session's next verdict. Without an agent, the newest session of that ID is meant.
func (e *Engine) SendMessage(ctx context.Context, actor identity.Actor, agent, sessionID, text string) (Message, error) {
	if err := cmp.Or(mustBeWriter(actor), input.Required(input.Text("text", text, MaxComment))); err != nil {
		return Message{}, err
	}
	m := Message{ID: identity.NewID("msg"), From: actor.Name(), Text: mask.Text(strings.TrimSpace(text))}
	return produce(ctx, e, actor, func(c *commit) (Message, error) {
		s, err := e.findSession(c.Reader(), actor, agent, sessionID)
		if err != nil {
			return m, err
		}
		if err := c.lockAgentNamed(s.Agent); err != nil {
			return m, err
		}
		if s, err = e.writableSession(c.Reader(), actor, s.Agent, sessionID); err != nil {
			return m, err
		}
		if m.Private, err = c.readersOfMessage(s); err != nil {
			return m, err
		}
		m.At = c.now
		s.Messages = append(s.Messages, m)
		c.record(ledger.Event{Type: ledger.EventMessageSent, Agent: s.Agent, Session: s.ID, Subject: m.ID, Summary: clip.Line(m.Text, 200), Detail: m.Text, Private: m.Private})
		return m, c.Sessions().Save(s)
	})
}

func mustBeWriter(actor identity.Actor) error {
	if actor.Person == nil || actor.IsVisitor() {
		return refuse.With(refuse.CodeNotEligible, "Only registered people can write to an agent. Use a person's token, or ask an admin to add you.")
	}
	return nil
}

func (e *Engine) writableSession(tx Reader, actor identity.Actor, agent, id string) (*Session, error) {
	if err := mustBeWriter(actor); err != nil {
		return nil, err
	}
	s, err := e.findSession(tx, actor, agent, id)
	if err != nil {
		return nil, err
	}
	v, err := e.voterOf(tx, actor)
	if err != nil {
		return nil, err
	}
	switch may, err := steers(tx, v, s); {
	case err != nil:
		return nil, err
	case !may:
		return nil, refuse.With(refuse.CodeNotEligible, "Only the owner of %s, and those who decide on this session's reviews, can write to it.", s.Agent)
	case !s.EndedAt.IsZero():
		return nil, refuse.With(refuse.CodeNotOpen, "This session has ended, so no agent would read a message.")
	case len(s.Messages) >= MaxWaitingMessages:
		return nil, refuse.TooOften(time.Minute, "%d messages already wait for this session, which is the limit. It collects them with its next call.", MaxWaitingMessages)
	}
	return s, nil
}

// steers reports whether someone owns a session's agent, or could decide one of its latest reviews.
func steers(tx Reader, v voter, s *Session) (bool, error) {
	keys, err := identity.LiveKeys(tx.Keys(), s.Agent)
	if err != nil || len(keys) > 0 && keys[0].OwnerID == v.ID {
		return err == nil, err
	}
	latest, err := tx.Reviews().List(Query{For: new(v.viewer()), Agent: s.Agent, Session: s.ID, Limit: MaxPageSize})
	return slices.ContainsFunc(latest, func(r *Review) bool {
		unvoted := *r
		unvoted.Votes = nil
		return unvoted.barred(v, true) == nil
	}), err
}

// CollectMessages hands an agent the messages that wait for its session, once. A repeat of the idempotency key gets them again.
func (e *Engine) CollectMessages(ctx context.Context, actor identity.Actor, sessionID, idempotencyKey string) ([]Message, error) {
	if err := cmp.Or(actor.MustBeAgent(), input.Identifier("session.id", sessionID), input.Identifier("Idempotency-Key", idempotencyKey)); err != nil {
		return nil, err
	}
	return e.collectMessages(ctx, actor, sessionID, e.tryKey(idempotencyKey))
}

func (e *Engine) collectMessages(ctx context.Context, actor identity.Actor, sessionID, try string) ([]Message, error) {
	if sessionID == "" {
		return nil, nil
	}
	s, err := refuse.OrNil(e.store.Reader(ctx).Sessions().Get(actor.Key.Agent, sessionID))
	if !s.mayHaveMessages() {
		return nil, err
	}
	return produce(ctx, e, actor, func(c *commit) ([]Message, error) {
		if err := c.lockAgent(); err != nil {
			return nil, err
		}
		s, err := refuse.OrNil(c.Sessions().Get(actor.Key.Agent, sessionID))
		if s == nil {
			return nil, err
		}
		return c.handOver(s, try)
	})
}

// mayHaveMessages counts those that were handed over, since their try may have been given back.
func (s *Session) mayHaveMessages() bool { return s != nil && len(s.Messages)+len(s.HandedOver) > 0 }

// handOver takes a session's messages for one try. Those that an earlier try was given come again
// if this repeats that try, or if that try was given back.
func (c *commit) handOver(s *Session, try string) ([]Message, error) {
	var messages []Message
	var kept []HandedOver
	for _, earlier := range s.HandedOver {
		switch givenBack, err := c.Claims().Claimed(c.givenBack(earlier.Try)); {
		case err != nil:
			return nil, err
		case givenBack || earlier.Try == try:
			messages = append(messages, earlier.Messages...)
		case c.now.Sub(earlier.At) < tryMemory:
			kept = append(kept, earlier)
		}
	}
	if len(s.Messages) == 0 && len(kept) == len(s.HandedOver) {
		return nil, nil
	}
	public := len(s.MessagesFor(privacy.Viewer{}))
	c.recordCollected(s, public, nil)
	c.recordCollected(s, len(s.Messages)-public, ownerAndKey(c.actor.Key))
	slices.SortStableFunc(messages, func(a, b Message) int { return a.At.Compare(b.At) })
	messages = append(messages, s.Messages...)
	if try != "" && len(messages) > 0 {
		kept = append(kept, HandedOver{Try: try, At: c.now, Messages: newest(messages, 2*MaxWaitingMessages)})
	}
	s.Messages, s.HandedOver = nil, newest(kept, maxHandedOver)
	return messages, c.Sessions().Save(s)
}

func (c *commit) recordCollected(s *Session, count int, readers privacy.Circle) {
	if count > 0 {
		c.record(ledger.Event{Type: ledger.EventMessageRead, Agent: s.Agent, Session: s.ID, Summary: "Collected " + plural.Count(count, "message"), Private: readers})
	}
}
