package sheet

import "github.com/countersign-bot/countersign/review"

// GrantOffer is what someone reads before giving a grant. It is empty if the review offers none.
func GrantOffer(r *review.Review) []Entry { return part(Subject, grantOffer, r) }

func grantOffer(s *entries, r *review.Review) {
	if !r.Open() || r.Held == nil || r.Held.Scope == nil {
		return
	}
	s.text(Entry{Form: Code, Label: "The grant covers exactly", Text: r.Held.Scope.String()})
	s.fact("Only for the agent", r.Agent)
	s.fact("Session", r.Session.ID)
	s.fact("Device", r.Session.Device)
	s.fact("Workspace", r.Session.Workspace)
	s.note(Entry{Label: "Destructive, private and uncertain actions still ask. The grant ends early if it is revoked, " +
		"the session ends or the policy changes. A fork does not inherit it."})
}
