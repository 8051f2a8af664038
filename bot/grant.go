package bot

import (
	"context"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/sheet"
)

func approval() review.Choice {
	return review.Choice{Label: review.ChoiceApprove, Outcome: review.Approved}
}

// mayApprove refuses, with the reason, someone who could not approve the open review now.
func (v visit) mayApprove(ctx context.Context) error {
	standing, err := v.engine.Standing(ctx, v.actor, v.review.Review)
	if err == nil && !standing.CanApprove {
		return &review.Error{Code: review.CodeNotEligible, Detail: standing.Why}
	}
	return err
}

// offerGrant shows the exact scope, and only below it the buttons that grant it.
func (v visit) offerGrant(ctx context.Context) (Reply, error) {
	r := v.review.Review
	if !r.Open() {
		return standingAnswer(r), nil
	}
	if err := v.mayApprove(ctx); err != nil {
		return Reply{}, err
	}
	if r.Held == nil || r.Held.Scope == nil {
		return v.show(ctx, 0, "This can only be approved once, with no grant.")
	}
	c, page := v.control, v.control.index
	if c.version != r.Version {
		c.version, page = r.Version, 0
	}
	offer := book{title: line(words("Approve this, and grant its scope")), tone: Waiting, turn: c}
	offer.body.text(Code, whole, r.Question, headline(r)...)
	offer.body = append(offer.body, v.pages.draw(sheet.GrantOffer(r))...)
	for i, span := range review.GrantSpans() {
		offer.buttons = append(offer.buttons, c.as(verbGrant, i).button("For "+span.String()))
	}
	return offer.page(page, ""), nil
}

func (v visit) grant(ctx context.Context) (Reply, error) {
	spans := review.GrantSpans()
	if v.control.index >= len(spans) {
		return Reply{}, errUnknownControl()
	}
	return v.answer(ctx, approval(), review.Ballot{Grant: spans[v.control.index]})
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
	return say(Neutral, "The grant has ended.", paragraph(remark(grant.EndReason), words(" The agent has to ask again."))), nil
}
