package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

func approval() review.Choice {
	return review.Choice{Label: review.ChoiceApprove, Outcome: review.Approved}
}

// mayApprove refuses, with the reason, someone who could not approve the open review now.
func (v visit) mayApprove(ctx context.Context) error {
	_, err := v.approverStanding(ctx)
	return err
}

func (v visit) approverStanding(ctx context.Context) (review.Standing, error) {
	standing, err := v.engine.Standing(ctx, v.actor, v.review.Review)
	if err == nil && !standing.CanApprove {
		err = &refuse.Error{Code: refuse.CodeNotEligible, Detail: standing.Why}
	}
	return standing, err
}

// offerGrant shows a scope, and only below it the buttons that grant it.
func (v visit) offerGrant(ctx context.Context) (Reply, error) {
	r := v.review.Review
	if !r.Open() {
		return standingAnswer(r), nil
	}
	standing, err := v.approverStanding(ctx)
	if err != nil {
		return Reply{}, err
	}
	if !standing.CanGrant {
		why := "This can only be approved once, with no grant."
		if r.Held != nil && r.Held.Scope != nil {
			why = "Only the agent's owner can give a grant. You can approve this once."
		}
		return v.show(ctx, 0, why)
	}
	return Reply{Card: v.review.GrantOffer(v.control, standing)}, nil
}

func (v visit) grant(ctx context.Context) (Reply, error) {
	spans := card.GrantSpans()
	if v.control.Index >= len(spans) {
		return Reply{}, errUnknownControl()
	}
	return v.answer(ctx, approval(), review.Ballot{Grant: spans[v.control.Index], Wide: v.control.Verb == card.VerbGrantWide})
}

func (v visit) revoke(ctx context.Context) (Reply, error) {
	h := v.review.Held
	if h == nil || h.GrantID == "" {
		return Reply{}, errUnknownControl()
	}
	grant, err := v.engine.RevokeGrant(ctx, v.actor, h.GrantID)
	if err != nil {
		return Reply{}, err
	}
	return Reply{Card: card.GrantEnded(grant.EndReason)}, nil
}

// clickInGrants turns a page of the list of grants, or revokes one and shows that page again.
func (b *Bot) clickInGrants(ctx context.Context, user identity.ChatUser, c card.Control) (Reply, error) {
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return Reply{}, err
	}
	var notice string
	if c.Verb == card.VerbRevokeListed {
		if _, err := b.engine.RevokeGrant(ctx, actor, c.ID); err != nil {
			return Reply{}, err
		}
		notice = "That grant has ended."
	}
	return b.grants(ctx, actor, c.Index, notice)
}

func (b *Bot) grants(ctx context.Context, actor identity.Actor, page int, notice string) (Reply, error) {
	grants, err := b.engine.Grants(ctx, actor, "", "")
	if err != nil {
		return Reply{}, err
	}
	return Reply{Card: card.Grants(grants, actor.Ref().ID, page, notice)}, nil
}
