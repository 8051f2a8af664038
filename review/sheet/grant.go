package sheet

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/plural"
)

// Offer is what someone reads before giving a grant: one scope, the bounds, and the terms of the span that they pick.
type Offer struct {
	// Exact is empty if no grant is on offer, and Wide if only the exact one is.
	Exact, Wide []Entry
	Bounds      []Entry
	// Timed are the terms of each span that ends with the session. Always is empty unless this reader may give a standing grant.
	Timed, Always []Entry
}

// GrantOffer is the grants that a reader of this standing can choose from.
func GrantOffer(r *review.Review, standing review.Standing) Offer {
	h := r.Held
	if !r.Open() || h == nil || h.Scope == nil {
		return Offer{}
	}
	offer := Offer{
		Exact:  []Entry{{Part: Subject, Form: Code, Label: "The grant covers exactly", Text: h.Scope.String()}},
		Bounds: part(Subject, grantBounds, r),
		Timed:  part(Subject, timedTerms, r),
	}
	if h.WideScope != nil {
		offer.Wide = []Entry{{Part: Subject, Form: Code, Label: "The wide grant covers", Text: WideScope(h)}}
	}
	if standing.CanGrantAlways {
		offer.Always = part(Subject, standingTerms, r)
	}
	return offer
}

func grantBounds(s *entries, r *review.Review) {
	s.fact("Only for the agent", r.Agent)
	s.fact("Device", r.Session.Device)
	s.fact("Workspace", r.Session.Workspace)
	s.note(Entry{Label: "Destructive, private and uncertain actions still ask."})
}

func timedTerms(s *entries, r *review.Review) {
	s.fact("Session", r.Session.ID)
	s.note(Entry{Label: "A grant for a while holds only in that session, and ends early with it or a change of policy."})
}

func standingTerms(s *entries, r *review.Review) {
	s.note(Entry{Label: "“Always” holds in every session of this agent, on this device and in this workspace. " + lapses()})
	if r.Session.Device == "" {
		s.note(Entry{Tone: Warning, Label: "The agent names no device, so “Always” holds on any machine where it names none."})
	}
	if r.Session.Workspace == "" {
		s.note(Entry{Tone: Warning, Label: "The agent names no workspace, so “Always” holds in any folder where it names none."})
	}
}

func lapses() string {
	return "It lapses after " + phrase.Span(review.StandingGrantLapse) + " unused."
}

// SpanTitle is a span as people pick it.
func SpanTitle(span review.GrantSpan) string {
	if span == review.GrantAlways {
		return "Always"
	}
	return "For " + span.String()
}

// offers names the grants on offer, among a review's details.
func (s *entries) offers(r *review.Review) {
	h := r.Held
	if !r.Open() || h == nil || h.Scope == nil {
		return
	}
	s.text(Entry{Form: Prose, Label: "A grant would cover", Text: h.Scope.String()})
	if h.WideScope != nil {
		s.text(Entry{Form: Prose, Label: "A wide grant would cover", Text: WideScope(h)})
	}
}

// granted tells of the grant that came with the approval.
func (s *entries) granted(r *review.Review) {
	h := r.Held
	if h.GrantNote == "" || h.Scope == nil {
		return
	}
	s.note(Entry{Label: "Grant:", Text: h.GrantNote})
	label := "Its exact scope"
	if h.GrantWide {
		label = "Its wide scope"
	}
	// The note of a grant that has ended no longer says how long it was for.
	if h.GrantEnded && h.GrantSpan != "" {
		label += ", given for " + h.GrantSpan.String()
	}
	s.text(Entry{Form: Code, Label: label, Text: h.GrantedScope()})
	if h.GrantSpan == review.GrantAlways && !h.GrantEnded {
		s.note(Entry{Label: "It holds until it is revoked, or the policy no longer offers it. " + lapses(), Aside: true})
	}
	if released := ReleasedOthers(r); released != "" {
		s.note(Entry{Label: released})
	}
}

// ReleasedOthers says how many waiting actions a grant released. Only the review that Engine.Answer returns has that count.
func ReleasedOthers(r *review.Review) string {
	if r.ReleasedOthers == 0 {
		return ""
	}
	return "The grant also released " + plural.Count(r.ReleasedOthers, "waiting action") + "."
}

// released is the outcome of an action that grants closed. Nobody voted on it.
func (s *entries) released(r *review.Review, tone Tone) {
	const onCard = 2
	grants, label := r.Held.ReleasedBy, "Covered by a grant from"
	if len(grants) > 1 {
		label = "Covered by " + plural.Count(len(grants), "grant") + " from"
	}
	s.note(Entry{Tone: tone, Label: label, Text: r.Answer.By, At: r.ClosedAt})
	for i, g := range grants {
		s.text(Entry{Form: Code, Name: g.By, Label: "granted for " + g.Span.String(), Text: g.Scope, Aside: i >= onCard})
		s.note(Entry{Label: "That grant was given on another review.", Ref: Ref{Review: g.ReviewID}, Aside: true})
	}
}

// Listed is a live grant as a list shows it.
type Listed struct {
	*review.Grant
	// Reach says which scope it has, and Length for how long.
	Reach, Length string
	// Use and End are notes, each with a time if it has one.
	Use, End Entry
}

// ListedGrant words a live grant.
func ListedGrant(g *review.Grant) Listed {
	l := Listed{Grant: g, Reach: "Exact", Length: SpanTitle(g.Span)}
	l.Use, l.End = Entry{Form: Note, Label: "not used yet"}, Entry{Form: Note, Label: "ends", At: g.EndsAt()}
	if g.Wide != nil {
		l.Reach = "Wide"
	}
	if g.Uses > 0 {
		l.Use.Label, l.Use.At = plural.Count(g.Uses, "use")+", the last", g.LastUsedAt
	}
	switch {
	case g.Standing():
		l.End.Label = "if unused, lapses"
	case l.End.At.IsZero():
		l.End.Label = "ends with the session"
	}
	return l
}
