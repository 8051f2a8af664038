package web

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

const messageField = "message"

// mailbox is what people have written to a session that its agent has yet to collect, and the form for more.
type mailbox struct {
	Agent, Session string
	Waiting        []review.Message
	// Target is where the form goes. It is empty if this person can't write now.
	Target string
	// Typed is a message that was refused.
	Typed string
}

func (v *visit) mailbox(agent, session, target string) (m mailbox, err error) {
	m = mailbox{Agent: agent, Session: session, Typed: v.posted(messageField)}
	if session == "" {
		return m, nil
	}
	// A live update never replaces the form.
	if m.Waiting, err = v.feed.WaitingMessages(v.ctx, v.actor, agent, session); err != nil || v.live() {
		return m, err
	}
	switch err := v.engine.MayMessage(v.ctx, v.actor, agent, session); refuse.CodeOf(err) {
	case "", refuse.CodeRateLimited:
		m.Target = target
	case refuse.CodeUnavailable:
		return m, err
	}
	return m, nil
}

func (p *reviewPage) readMailbox(v *visit) (err error) {
	p.Mailbox, err = v.mailbox(p.Agent, p.Session.ID, p.Walk.At(reviewPath(p.ID)+"/message")+"#decision")
	return err
}

func messageFromReview(v *visit) error {
	r, err := v.engine.Get(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.sendMessage(r.Agent, r.Session.ID, v.here(r.ID), showReview)
}

func messageFromSession(v *visit) error {
	agent, id := v.query("agent"), v.r.PathValue("id")
	return v.sendMessage(agent, id, sessionPath(agent, id), showSession)
}

func (v *visit) sendMessage(agent, session, back string, show handler) error {
	if err := v.checkSignIn(); err != nil {
		return v.retry(err, show)
	}
	if _, err := v.engine.SendMessage(v.ctx, v.actor, agent, session, v.posted(messageField)); err != nil {
		return v.retry(err, show)
	}
	return v.done(back, "Your message waits for the agent's next call. It approves nothing.")
}
