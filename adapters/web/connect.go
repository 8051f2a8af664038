package web

import (
	"net/http"

	"github.com/countersign-bot/countersign/review/pairing"
	"github.com/countersign-bot/countersign/review/refuse"
)

const connectPath = "/connect"

// connectPage asks for a code or, with Pairing, whether to give that command a key.
type connectPage struct {
	*pairing.Pairing
	Typed, Agent string
	// InUse says that Agent is one of the person's agents already.
	InUse bool
}

func showConnect(v *visit) (err error) {
	if v.pairings == nil {
		return notFound(v)
	}
	page := connectPage{Typed: v.query("code")}
	if page.Typed != "" {
		if page.Pairing, err = v.pairings.Waiting(v.ctx, v.actor, page.Typed); err != nil {
			v.refused = refuse.OnPage(err)
		}
	}
	if page.Pairing != nil {
		if page.Agent = page.AgentFor(v.actor.Person.Name); v.r.Method == http.MethodPost {
			page.Agent = v.posted("agent")
		}
		page.InUse, err = v.pairings.InUse(v.ctx, v.actor, page.Agent)
	}
	if refuse.CodeOf(err) == refuse.CodeUnavailable {
		return err
	}
	return v.show("connect", frame{Title: "Connect an agent", Section: "account", Still: true, Page: page})
}

func answerConnect(v *visit) error {
	if v.pairings == nil {
		return notFound(v)
	}
	if v.r.PostForm.Has("decline") {
		if err := v.pairings.Decline(v.ctx, v.actor, v.query("code")); err != nil {
			return v.retry(err, showConnect)
		}
		return v.done(accountPath, "Declined. No key was made.")
	}
	if err := v.pairings.Confirm(v.ctx, v.actor, v.query("code"), v.posted("agent"), v.posted("reuse") != ""); err != nil {
		return v.retry(err, showConnect)
	}
	return v.done(accountPath, "Confirmed. Go back to your terminal, where the install goes on.")
}
