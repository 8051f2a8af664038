package upkeep

import (
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

// whyNeeded says why a closed review still matters, if it does.
func (p *pruning) whyNeeded(r *review.Review) (string, error) {
	for _, use := range []struct {
		why   string
		holds func(*review.Review) (bool, error)
	}{
		{"a card or callback has not gone out", p.undelivered},
		{"its answer waits for a pause to end", func(r *review.Review) (bool, error) { return r.Withheld(), nil }},
		{"its action's next try depends on it", p.decidesNextTry},
		{"its grant has not ended", p.grants},
		{"it is the plan of a live session, or the one that an open plan revises", p.livePlan},
		{"it is the last decision on its artifact", p.lastOnArtifact},
	} {
		if holds, err := use.holds(r); holds || err != nil {
			return use.why, err
		}
	}
	return "", nil
}

func (p *pruning) undelivered(r *review.Review) (bool, error) {
	deliveries, err := p.Deliveries().OfReview(r.ID)
	return slices.ContainsFunc(deliveries, func(d review.Delivery) bool { return !d.Delivered() }), err
}

// decidesNextTry reports whether the review would affect a retry of its action. It does if its permit is still valid, if the
// agent has yet to hear that it expired, or if a person refused it, so that only people may allow it.
func (p *pruning) decidesNextTry(r *review.Review) (bool, error) {
	h := r.Held
	switch {
	case h == nil || h.Test():
		return false, nil
	case r.Outcome() == review.Approved:
		return p.config.Now().Before(p.config.PermitExpiry(r)), nil
	}
	unheard := r.Status == review.StatusExpired && (h.CollectedAt.IsZero() || p.config.Now().Sub(h.CollectedAt) < p.config.PermitTTL)
	if !unheard && r.Answer == nil && !h.Contested {
		return false, nil
	}
	latest, err := p.Actions().Latest(h.Digest)
	return latest == r.ID, err
}

func (p *pruning) grants(r *review.Review) (bool, error) {
	if r.Held == nil || r.Held.GrantID == "" {
		return false, nil
	}
	g, err := refuse.OrNil(p.Grants().Get(r.Held.GrantID))
	return g != nil && g.EndedAt.IsZero(), err
}

func (p *pruning) livePlan(r *review.Review) (bool, error) {
	if r.Kind != review.KindPlan {
		return false, nil
	}
	if revisions, err := p.Reviews().List(review.Query{Status: review.StatusOpen, Revises: r.ID, Limit: 1}); len(revisions) > 0 || err != nil {
		return true, err
	}
	s, err := refuse.OrNil(p.Sessions().Get(r.Agent, r.Session.ID))
	if s == nil || p.over(s) {
		return false, err
	}
	plan, err := s.ApprovedPlan(p.Reviews())
	return plan != nil && plan.ID == r.ID, err
}

// lastOnArtifact reports whether the review is the latest decision on its artifact. A denial
// counts too: if it were removed, an earlier approval would apply again.
func (p *pruning) lastOnArtifact(r *review.Review) (bool, error) {
	if r.Link == nil || r.Outcome() == "" {
		return false, nil
	}
	if a, err := refuse.OrNil(p.Artifacts().Get(r.Link.Type, r.Link.ID)); a == nil || a.Agent != r.Agent {
		return false, err
	}
	for other, err := range review.AllReviews(p.Reviews(), review.Query{Agent: r.Agent, LinkType: r.Link.Type, LinkID: r.Link.ID}) {
		if err != nil || other.Outcome() != "" && other.ClosedAt.After(r.ClosedAt) {
			return false, err
		}
	}
	return true, nil
}
