package sheet

import (
	"cmp"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/budget"
	"github.com/countersign-bot/countersign/review/platform"
)

func reasons(s *entries, r *review.Review) {
	s.readers(r)
	if r.Open() {
		s.paused(r)
		s.shortfall(r)
	}
	h := r.Held
	if h == nil {
		return
	}
	if h.Boundary != "" {
		s.note(Entry{Tone: Bad, Label: "Needs care.", Text: h.Boundary})
	}
	for _, over := range h.Overruns {
		s.note(Entry{Tone: Warning, Label: overrunLabel(over) + ".", Text: over.String()})
	}
	s.text(Entry{Form: Prose, Tone: Warning, Label: "Returned to manual review", Text: h.ReturnedBecause})
	if h.Contested {
		s.note(Entry{Tone: Warning, Label: "A person refused or changed this very action before."})
	}
	s.text(Entry{Form: Prose, Label: "Why the agent asks · a summary of its own account, which can be wrong", Text: h.Why})
	s.text(Entry{Form: Prose, Label: "The agent's own account, which can be wrong", Text: h.Action.Explanation, Aside: h.Why != ""})
	for _, rule := range h.Rules {
		s.text(Entry{Form: Fact, Label: "Rule", Text: rule, Ref: Ref{Rule: rule}, Aside: h.Reason != h.Boundary && strings.Contains(h.Reason, `"`+rule+`"`)})
	}
	if h.Reason != h.Boundary {
		s.note(Entry{Label: "Why it was held:", Text: h.Reason, Lead: true})
	}
	if h.PlanID != "" {
		s.note(Entry{Label: "The session has an approved plan, which does not approve this action.", Ref: Ref{Review: h.PlanID}, Aside: true})
	}
	s.senders(r)
}

func overrunLabel(over budget.Overrun) string {
	if over.Problem != "" {
		return "Outside its budget"
	}
	return "Over budget"
}

func (s *entries) senders(r *review.Review) {
	h := r.Held
	switch {
	case h.Test():
		s.note(Entry{Name: h.TestBy, Label: "sent this as a test. No agent waits, and no permit is made."})
		return
	case r.Starter.Name == "":
		s.note(Entry{Label: "The agent's key has no owner.", Aside: true})
	default:
		s.note(Entry{Label: "Started by", Text: r.Starter.Name, Aside: true})
	}
	if len(h.Waiters) == 1 {
		w := h.Waiters[0]
		s.text(Entry{Form: Fact, Label: "Reported session", Text: w.Session, Ref: Ref{Session: w.Session}, Aside: true})
		s.text(Entry{Form: Fact, Label: "OS user", Text: w.OSUser, Aside: true})
		s.text(Entry{Form: Fact, Label: "Started as", Text: w.StartedAs, Aside: true})
	} else {
		s.waiters(h, r.Open())
	}
	if abandoned(r) {
		s.note(Entry{Tone: Warning, Label: "The agent no longer waits. It gets the answer if it tries again."})
	}
}

func (s *entries) waiters(h *review.Held, open bool) {
	var all []string
	for _, w := range h.Waiters {
		report := []string{"Session " + cmp.Or(w.Session, "with no name")}
		switch {
		case w.Released:
			report[0] = "(covered by a grant) " + report[0]
		case w.Left && open:
			report[0] = "(no longer waits) " + report[0]
		}
		if w.OSUser != "" {
			report = append(report, "OS user "+w.OSUser)
		}
		if w.StartedAs != "" {
			report = append(report, "Started as "+w.StartedAs)
		}
		all = append(all, strings.Join(report, " · "))
	}
	if h.MoreWaiters {
		all = append(all, "and more")
	}
	if open && len(h.Waiters) > 1 {
		s.note(Entry{Label: "Several sessions sent this. An approval lets one of them run it."})
	}
	s.text(Entry{Form: Code, Label: "The sessions that sent this, as they reported themselves", Text: lines(all), Aside: true})
}

func details(s *entries, r *review.Review, platforms platform.List) {
	session := r.Session
	s.text(Entry{Form: Fact, Label: "Agent", Text: r.Agent, Ref: Ref{Agent: r.Agent}})
	// An action names its senders among its reasons.
	if r.Held == nil {
		if r.Change == nil {
			s.fact("Started by", r.Starter.Name)
		}
		s.text(Entry{Form: Fact, Label: "Session", Text: session.ID, Ref: Ref{Session: session.ID}})
		s.fact("OS user", session.OSUser)
		s.fact("Started as", session.StartedAs)
	}
	s.fact("Turn", session.Turn)
	s.fact("Mode", string(session.Mode))
	s.fact("ID", r.ID)
	s.note(Entry{Label: "Asked", At: r.CreatedAt})
	if r.Answer != nil && len(r.Votes) > 0 {
		s.note(Entry{Label: strings.TrimSpace("Decided " + Channel(r.Votes[len(r.Votes)-1].Via, platforms)), At: r.ClosedAt})
	}
	s.offers(r)
	label := "What it was asked to do, by the agent's own account"
	if session.IntentVouched {
		label = "What the user asked for, as the host reported it"
	}
	s.text(Entry{Form: Prose, Label: label, Text: session.Intent})
	for i := range *s {
		(*s)[i].Aside = true
	}
}
