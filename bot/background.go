package bot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
)

// maxVoteLines is how many answers get a line each. More of them make one list.
const maxVoteLines = 4

// pages gives the addresses of web pages. It is zero where the web inbox is withheld.
type pages struct {
	review   func(id string) string
	artifact func(artifactType, id string) string
}

func (p pages) reviewLink(text, id string) Span {
	if p.review == nil {
		return Span{}
	}
	return link(text, p.review(id))
}

// background is what helps people decide, and how the review stands.
func (p pages) background(r *review.Review) sheet {
	var s sheet
	if r.Revises != "" {
		s.add(smallPrint(words("This revises "), cmp.Or(p.reviewLink("an earlier plan", r.Revises), words("an earlier plan")), words(".")))
		s.text(Diff, medium, r.PlanDiff, bold(words("What changed")))
	}
	s.add(p.artifactLine(r.Link))
	if h := r.Held; h != nil {
		s.account(h)
		s.rule(h)
		if h.PlanID != "" {
			s.add(smallPrint(words("The session has "), cmp.Or(p.reviewLink("an approved plan", h.PlanID), words("an approved plan")),
				words(", which does not approve this action.")))
		}
		s.starter(r)
		s.add(p.quorum(r))
	}
	s.votes(r)
	s.outcome(r, whole)
	return s
}

// artifactLine names the host that a link leads to, since an agent chose it.
func (p pages) artifactLine(l *review.Link) Block {
	if l == nil {
		return Block{}
	}
	spans := []Span{words("About the "), name(l.Type), words(" "), untrusted(cmp.Or(l.Title, l.ID), 2*maxName)}
	if _, host := safeURL(l.URL); host != "" {
		spans = append(spans, words(" · "), link("open at "+host, l.URL))
	} else if l.Version > 0 && p.artifact != nil {
		spans = dotted(line(spans...), line(link("open it", p.artifact(l.Type, l.ID))))
	}
	if l.Edited {
		spans = append(spans, bold(words(" It was edited since, and an approval does not cover the edit.")))
	}
	return paragraph(spans...)
}

func (s *sheet) account(h *review.Held) {
	if h.Why != "" {
		s.text(Quote, medium, h.Why, bold(words("Why the agent asks")), words(" · a summary of its own account, which can be wrong"))
	} else {
		s.text(Quote, small, h.Action.Explanation, words("The agent's own account, which can be wrong"))
	}
}

func (s *sheet) rule(h *review.Held) {
	matched := line(words("No rule matched"))
	if len(h.Rules) > 0 {
		matched = line(words("Rule "), literal(strings.Join(h.Rules, ", "), 200))
	}
	if h.Reason != h.Boundary {
		matched = dotted(matched, line(remark(h.Reason)))
	}
	s.add(smallPrint(matched...))
	if h.Boundary != "" {
		s.add(paragraph(bold(words("Needs a person: ")), remark(h.Boundary)))
	}
	s.text(Quote, small, h.ReturnedBecause, bold(words("Returned to manual review")))
}

func (s *sheet) starter(r *review.Review) {
	h := r.Held
	if h.Test() {
		s.add(smallPrint(words("Sent as a test by "), name(h.TestBy), words(". No agent waits, and no permit is made.")))
		return
	}
	owner := line(words("The agent's key has no owner"))
	if r.Starter.Name != "" {
		owner = line(words("Started by "), name(r.Starter.Name))
	}
	if len(h.Waiters) == 1 {
		if reported := reportOf(h.Waiters[0]); len(reported) > 0 {
			owner = slices.Concat(owner, line(words(" · as reported: ")), reported)
		}
	}
	s.add(smallPrint(owner...))
	if len(h.Waiters) > 1 {
		s.waiters(h, r.Open())
	}
	stillWaits := func(w review.Waiter) bool { return !w.Left }
	if r.Open() && len(h.Waiters) > 0 && !h.MoreWaiters && !slices.ContainsFunc(h.Waiters, stillWaits) {
		s.add(paragraph(bold(words("The agent no longer waits.")), words(" It gets the answer if it tries again.")))
	}
}

func reportOf(w review.Waiter) Line {
	labelled := func(label, value string, most int) Line {
		if value == "" {
			return nil
		}
		return line(words("%s ", label), literal(value, most))
	}
	return dotted(labelled("Session", w.Session, maxName), labelled("OS user", w.OSUser, maxName), labelled("Started as", w.StartedAs, 200))
}

func (s *sheet) waiters(h *review.Held, open bool) {
	var lines []string
	for _, w := range h.Waiters {
		text := cmp.Or(reportOf(w).String(), "A session with no name")
		if w.Left && open {
			text = "(no longer waits) " + text
		}
		lines = append(lines, text)
	}
	if h.MoreWaiters {
		lines = append(lines, "and more")
	}
	s.text(Code, large, strings.Join(lines, "\n"), words("The sessions that sent this, as they reported themselves"))
}

func (p pages) quorum(r *review.Review) Block {
	h := r.Held
	if !r.Open() || len(h.Approvers) == 0 && !h.WebOnly {
		return Block{}
	}
	var seats []string
	for _, needed := range h.Approvers {
		seat := count(max(needed.Count, 1), "person", "people")
		if needed.Team != "" {
			seat += " of " + needed.Team
		}
		seats = append(seats, seat)
	}
	var spans []Span
	if len(seats) > 0 {
		spans = append(spans, bold(words("Needs ")), bold(remark(strings.Join(seats, " and "))), words(". "))
	}
	if len(r.Votes) > 0 {
		spans = append(spans, words("It still waits for %s. ", count(h.StillNeeded, "more approval", "more approvals")))
	}
	if h.WebOnly {
		const page = "the signed-in web page"
		spans = append(spans, words("Approval counts only on "), cmp.Or(p.reviewLink(page, r.ID), words(page)), words("."))
	}
	return paragraph(spans...)
}

// votes lists the approvals so far. The vote that decided is told by the outcome.
func (s *sheet) votes(r *review.Review) {
	votes := r.Votes
	if r.Answer != nil && len(votes) > 0 {
		votes = votes[:len(votes)-1]
	}
	var list []string
	for _, vote := range votes {
		said := line(bold(name(vote.By.Name)), words(" approved · "), when(vote.At))
		switch {
		case len(votes) > maxVoteLines:
			list = append(list, dotted(said, line(untrusted(vote.Comment, review.MaxComment))).String())
		case vote.Comment == "":
			s.add(paragraph(said...))
		default:
			s.text(Quote, small, vote.Comment, said...)
		}
	}
	s.text(Quote, large, strings.Join(list, "\n"), bold(words("Approvals so far")))
}

// outcome says who decided what and when, or why nobody did.
func (s *sheet) outcome(r *review.Review, comment room) {
	switch a := r.Answer; {
	case r.Open():
	case a == nil:
		s.add(paragraph(dotted(line(bold(words("%s", State(r)))), line(when(r.ClosedAt)), line(remark(r.Reason)))...))
		if r.Status == review.StatusExpired && r.Held != nil {
			s.add(smallPrint(words("It counts as denied, though no person said no.")))
		}
	default:
		s.add(paragraph(dotted(verdict(r), line(when(r.ClosedAt)))...))
		if i := slices.Index(r.Labels(), a.Choice); i >= 0 && r.Kind == review.KindQuestion {
			s.add(smallPrint(untrusted(r.Choices[i].Note, maxNoteShown)))
		}
		s.text(Quote, comment, a.Comment)
	}
	if h := r.Held; h != nil {
		if h.Void != "" {
			s.add(paragraph(bold(words("The approval is void. ")), remark(h.Void)))
		}
		if h.GrantNote != "" && h.Scope != nil {
			s.text(Code, small, h.Scope.String(), untrusted(h.GrantNote, 150), words(" Its scope:"))
		}
	}
}

func verdict(r *review.Review) Line {
	a := r.Answer
	switch {
	case a.Automatic:
		return line(bold(words("Approved automatically")), words(" by "), name(a.By))
	case r.Kind == review.KindQuestion:
		return line(bold(name(a.By)), words(" answered "), bold(untrusted(a.Choice, maxLabelShown)))
	}
	return line(bold(words("%s by ", State(r))), bold(name(a.By)))
}
