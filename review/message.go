package review

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Message is what a person wrote to a running session.
type Message struct {
	From string    `json:"from"`
	Text string    `json:"text"`
	At   time.Time `json:"at"`
}

// MayMessage says why someone can't write to a session now. It is nil when they can.
func (e *Engine) MayMessage(_ context.Context, _ identity.Actor, _, _ string) error {
	return refuse.Invalid("No message can be sent.")
}

// SendMessage leaves a message for a session's next verdict. Without an agent, the newest session of that ID is meant.
func (e *Engine) SendMessage(_ context.Context, _ identity.Actor, _, _, _ string) (Message, error) {
	return Message{}, refuse.Invalid("No message can be sent.")
}

// CollectMessages hands an agent the messages that wait for its session, once.
func (e *Engine) CollectMessages(_ context.Context, _ identity.Actor, _ string) ([]Message, error) {
	return nil, nil
}
