package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

func approval() review.Choice {
	return review.Choice{Label: review.ChoiceApprove, Outcome: review.Approved}
}

// mayApprove refuses, with the reason, someone who could not approve the open review now.
func (v visit) mayApprove(ctx context.Context) error {
	standing, err := v.engine.Standing(ctx, v.actor, v.review.Review)
	if err == nil && !standing.CanApprove {
		return &refuse.Error{Code: refuse.CodeNotEligible, Detail: standing.Why}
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
	return Reply{Card: v.review.GrantOffer(v.control)}, nil
}

func (v visit) grant(ctx context.Context) (Reply, error) {
	spans := review.GrantSpans()
	if v.control.Index >= len(spans) {
		return Reply{}, errUnknownControl()
	}
	return v.answer(ctx, approval(), review.Ballot{Grant: spans[v.control.Index]})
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
