package gate

import (
	"context"
	"crypto/rand"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// mail takes people's messages for one reply. They are collected only once that is known to have a place for them.
type mail struct {
	gate *Gate
	ctx  context.Context
	who  caller
	// try is set once messages may have been taken, and sent once their reply is written.
	try  string
	sent bool
}

func (g *Gate) mailFor(ctx context.Context, who caller) *mail {
	return &mail{gate: g, ctx: ctx, who: who}
}

// collect words the waiting messages for a model.
func (m *mail) collect() string {
	if m.ctx.Err() != nil {
		return ""
	}
	try := rand.Text()
	collected, err := m.gate.engine.CollectMessages(m.ctx, m.who.actor, m.who.session.ID, try)
	if err != nil {
		m.gate.outcomes.giveBackMessages(m.who, try) // The commit may have been cut short.
		return ""
	}
	messages := make([]client.Message, len(collected))
	for i, message := range collected {
		m.try, messages[i] = try, client.Message{From: message.From, Text: message.Text}
	}
	return client.MessagesNote(messages)
}

func (m *mail) giveBackUnlessSent() {
	if m.try != "" && !m.sent {
		m.gate.outcomes.giveBackMessages(m.who, m.try)
	}
}

func (o *outcomes) giveBackMessages(who caller, try string) {
	o.write(true, func(ctx context.Context) error { return o.engine.GiveBack(ctx, who.actor, try) }, func(err error) {
		o.log.Error("a message may count as collected, though its agent never got it", "agent", who.actor.Name(), "session", who.session.ID, "error", err)
	})
}
