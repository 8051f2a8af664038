package web

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

const welcomePath = "/welcome"

// joinPage is for someone who came by single sign-on and is not registered.
type joinPage struct {
	Who, Ticket string
	Waiting     bool
}

func (v *visit) offerToJoin(offer *review.NewcomerError) error {
	return v.retry(offer, func(v *visit) error {
		return v.draw("join", frame{Title: "Ask to join", Page: joinPage{Who: offer.Newcomer.Name, Ticket: offer.Ticket, Waiting: offer.Waiting}})
	})
}

func askToJoin(v *visit) error {
	if err := v.readForm(); err != nil {
		return err
	}
	if _, err := v.engine.AskToJoinByTicket(v.ctx, v.posted("ticket")); err != nil {
		return v.retry(err, showSignIn)
	}
	return v.draw("join", frame{Title: "Ask to join", Page: joinPage{Waiting: true}})
}

type invitationPage struct {
	Name string
	// Present is who this browser is signed in as, if anyone.
	Present *identity.Person
}

// present is who this browser is signed in as, or nil.
func (v *visit) present() (*identity.Person, error) {
	actor, err := v.engine.Identity().AuthenticateSession(v.ctx, v.jar.get(v.r, sessionCookie))
	if refuse.CodeOf(err) == refuse.CodeUnauthorized {
		return nil, nil
	}
	return actor.Person, err
}

// showInvitation only offers a button, so that a link preview uses nothing up.
func showInvitation(v *visit) error {
	present, err := v.present()
	if err != nil {
		return err
	}
	name, err := v.engine.Identity().PeekInvitation(v.ctx, v.r.PathValue("token"))
	if err != nil && present != nil {
		return v.done("/", "That invitation does not work now, and you are signed in already.")
	} else if err != nil {
		return v.retry(err, showSignIn)
	}
	return v.draw("invitation", frame{Title: "Your invitation", Page: invitationPage{name, present}})
}

// acceptInvitation switches a browser that is signed in only by the button that says so.
func acceptInvitation(v *visit) error {
	if err := v.readForm(); err != nil {
		return err
	}
	present, err := v.present()
	if err != nil {
		return err
	}
	if present != nil && v.posted("instead-of") != present.ID {
		return showInvitation(v)
	}
	session, err := v.engine.Identity().RedeemInvitation(v.ctx, v.r.PathValue("token"), v.r.UserAgent())
	if err == nil && present != nil {
		// The invitation is used up, so a session that fails to end must not cost the new one.
		if err := v.engine.Identity().SignOut(v.ctx, v.jar.get(v.r, sessionCookie)); err != nil {
			v.log.Warn("a browser's earlier session was not ended", "error", err)
		}
	}
	return v.startSession(session, err)
}

// isFirstVisit reports whether a new session is that of the first admin, who has no name yet.
func (v *visit) isFirstVisit(session string) bool {
	actor, err := v.engine.Identity().AuthenticateSession(v.ctx, session)
	return err == nil && actor.Person.Placeholder
}

func showWelcome(v *visit) error {
	if !v.actor.Person.Placeholder {
		return v.done("/", "")
	}
	return v.draw("welcome", frame{Title: "Who are you?", Page: v.postedPerson("")})
}

func introduce(v *visit) error {
	a, err := v.engine.Introduce(v.ctx, v.actor, v.posted("name"), v.personEdit())
	if err != nil {
		return v.retry(err, showWelcome)
	}
	return v.applied(a, localPath(v.jar.take(v.w, v.r, returnCookie)), "Welcome. Bring in your colleagues under Settings → People.")
}
