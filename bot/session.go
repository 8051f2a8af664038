package bot

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/unsent"
)

// A sessionVisit is one person's click on something that stands for a whole session.
type sessionVisit struct {
	actor          identity.Actor
	agent, session string
}

// visitSession finds the session of the review or the notification that a control names.
func (b *Bot) visitSession(ctx context.Context, user identity.ChatUser, c card.Control) (v sessionVisit, err error) {
	if v.actor, err = b.engine.Identify(ctx, user, ""); err != nil {
		return v, err
	}
	if strings.HasPrefix(c.ID, "ntf_") {
		n, err := b.engine.Notification(ctx, v.actor, c.ID)
		if err != nil {
			return v, err
		}
		v.agent, v.session = n.Agent, n.Session
	} else {
		r, err := b.engine.Get(ctx, v.actor, c.ID)
		if err != nil {
			return v, err
		}
		v.agent, v.session = r.Agent, r.Session.ID
	}
	if v.agent == "" || v.session == "" {
		return v, refuse.With(refuse.CodeNotFound, "This belongs to no session of an agent.")
	}
	return v, nil
}

func (b *Bot) offerMessage(ctx context.Context, user identity.ChatUser, c card.Control) (Reply, error) {
	v, err := b.visitSession(ctx, user, c)
	if err != nil {
		return Reply{}, err
	}
	// A message that was refused opens in any case, or a second refusal would take the only way to it.
	var kept unsent.Form
	if c.Ticket != "" {
		kept, err = b.openUnsent(ctx, v.actor, c)
	} else {
		err = b.engine.MayMessage(ctx, v.actor, v.agent, v.session)
	}
	if err != nil {
		return Reply{}, err
	}
	c.Ticket = ""
	return Reply{Form: card.MessageForm(c, v.agent, v.session, kept.Typed)}, nil
}

func (b *Bot) sendMessage(ctx context.Context, user identity.ChatUser, c card.Control, typed card.Typed) (Reply, error) {
	v, err := b.visitSession(ctx, user, c)
	if err != nil {
		return Reply{}, err
	}
	switch sent, err := b.engine.SendMessage(ctx, v.actor, v.agent, v.session, typed.Text(card.FieldComment)); refuse.CodeOf(err) {
	case "":
		return Reply{Card: card.MessageSent(v.agent, sent), kept: true}, nil
	case refuse.CodeRateLimited, refuse.CodeInvalidRequest:
		refusal := refuse.OnPage(err)
		if c, err = b.keepUnsent(ctx, v.actor, c, typed); err != nil {
			return Reply{}, refusal
		}
		return Reply{Card: card.MessageRefused(c, refusal), Problems: problemIn(typed, refusal.Detail), kept: true}, nil
	default:
		return Reply{}, err
	}
}

// sessionQueue lists the newest of the session's open reviews, apart from as many that wait for this person.
func (b *Bot) sessionQueue(ctx context.Context, user identity.ChatUser, c card.Control) (Reply, error) {
	v, err := b.visitSession(ctx, user, c)
	if err != nil {
		return Reply{}, err
	}
	filter := review.Filter{Agent: v.agent, Session: v.session, Status: review.StatusOpen, Paging: review.Paging{Limit: review.MaxPageSize}}
	all, err := b.listWithJoined(ctx, v.actor, filter)
	if err != nil {
		return Reply{}, err
	}
	filter.ForMe = true
	mine, err := b.listWithJoined(ctx, v.actor, filter)
	if err != nil {
		return Reply{}, err
	}
	isMine := map[string]bool{}
	for _, r := range mine.Items {
		isMine[r.ID] = true
	}
	others := slices.DeleteFunc(all.Items, func(r *review.Review) bool { return isMine[r.ID] })
	return Reply{Card: card.SessionQueue(c, mine.Items, others, all.Next != "")}, nil
}

// listWithJoined lists a session's reviews, and then the actions of other sessions that it joined.
func (b *Bot) listWithJoined(ctx context.Context, actor identity.Actor, filter review.Filter) (review.Page[*review.Review], error) {
	own, err := b.engine.List(ctx, actor, filter)
	if err != nil {
		return own, err
	}
	session := filter.Session
	filter.Session, filter.Kinds = "", []review.Kind{review.KindAction}
	actions, err := b.engine.List(ctx, actor, filter)
	own.Items = append(own.Items, slices.DeleteFunc(actions.Items, func(r *review.Review) bool { return !r.JoinedBy(session) })...)
	return own, err
}
