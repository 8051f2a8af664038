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

func (v *visit) mailbox(status *review.SessionStatus, target string) (mailbox, error) {
	m := mailbox{Typed: v.posted(messageField)}
	if status == nil {
		return m, nil
	}
	m.Agent, m.Session, m.Waiting = status.Agent, status.ID, status.Messages
	if v.live() {
		return m, nil // The form is never replaced.
	}
	switch err := v.engine.MayMessage(v.ctx, v.actor, m.Agent, m.Session); refuse.CodeOf(err) {
	case "":
		m.Target = target
	case refuse.CodeUnavailable:
		return m, err
	}
	return m, nil
}

func (p *reviewPage) readMailbox(v *visit) (err error) {
	var status *review.SessionStatus
	if p.Session.ID != "" {
		if status, err = v.engine.Session(v.ctx, v.actor, p.Agent, p.Session.ID); err != nil && refuse.CodeOf(err) != refuse.CodeNotFound {
			return err
		}
	}
	p.Mailbox, err = v.mailbox(status, reviewPath(p.ID)+"/message#decision")
	return err
}

func messageFromReview(v *visit) error {
	r, err := v.engine.Get(v.ctx, v.actor, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.sendMessage(r.Agent, r.Session.ID, reviewPath(r.ID), showReview)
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
