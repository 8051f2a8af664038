package sheet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/policy"
)

func answers(s *entries, r *review.Review, platforms platform.List) {
	if r.Open() {
		s.whoDecides(r)
		s.whoElse(r)
	}
	for i, vote := range r.Votes {
		// The vote that decided is told by the outcome.
		if r.Answer == nil || i < len(r.Votes)-1 || vote.Void != "" {
			s.vote(vote, platforms)
		}
	}
	if h := r.Held; r.Open() && h != nil && len(r.Votes) > 0 {
		s.note(Entry{Label: fmt.Sprintf("It still waits for %s.", plural.Count(h.StillNeeded, "more approval"))})
	}
	if r.Open() && !r.ExpiresAt.IsZero() {
		s.note(Entry{Label: "Expires", At: r.ExpiresAt})
	}
}

func (s *entries) whoDecides(r *review.Review) {
	if r.Team != "" {
		s.note(Entry{Label: "For the team", Text: r.Team})
	}
	h := r.Held
	if h == nil {
		return
	}
	var barred []string
	for _, person := range slices.Concat([]identity.PersonRef{r.Starter}, h.KeyMakers) {
		if person.Name != "" && !slices.Contains(barred, person.Name) {
			barred = append(barred, person.Name)
		}
	}
	for _, needed := range h.Approvers {
		seats := Seats(needed)
		if !needed.SelfApproval && barred != nil {
			seats += ", not counting " + strings.Join(barred, " or ")
		}
		s.note(Entry{Label: "Needs", Text: seats + "."})
	}
	if h.WebOnly {
		s.note(Entry{Label: "Approval counts only on the signed-in web page.", Ref: Ref{Review: r.ID}})
	}
}

// Seats says how many must approve, as in "2 people of ops".
func Seats(needed policy.Approvers) string {
	seats := plural.Phrase(max(needed.Count, 1), "person", "people")
	if teams := needed.Teams(); len(teams) > 0 {
		seats += " of " + phrase.Either(teams)
	}
	return seats
}

func (s *entries) vote(v review.Vote, platforms platform.List) {
	if v.Void != "" {
		s.note(Entry{Tone: Warning, Name: v.By.Name, Label: "gave an approval that is now void.", Text: v.Void})
		s.text(Entry{Form: Prose, Name: v.By.Name, Label: "had written", Text: v.Comment, Aside: true})
		return
	}
	s.note(Entry{Tone: Good, Name: v.By.Name, Label: strings.TrimSpace("approved " + Channel(v.Via, platforms)), At: v.At})
	s.text(Entry{Form: Note, Tone: Warning, Label: "Counted once:", Text: v.CountsOnce})
	s.text(Entry{Form: Prose, Label: "Comment", Text: v.Comment, Lead: true})
}

// Channel says where something was done, as in "on the web". It is empty for what the server did itself.
func Channel(via identity.Via, platforms platform.List) string {
	if p, known := platforms.Named(string(via)); known {
		return "in " + p.Title
	}
	switch via {
	case identity.ViaWeb:
		return "on the web"
	case identity.ViaAPI:
		return "through the API"
	case identity.ViaTerminal:
		return "at the terminal, as the agent's host reported"
	default:
		return ""
	}
}

// outcome opens with a note of who decided and when, or that nobody did.
func outcome(s *entries, r *review.Review) {
	switch {
	case r.Open():
	case r.Answer == nil:
		s.note(Entry{Label: ending(r), At: r.ClosedAt})
		s.text(Entry{Form: Prose, Label: "Reason", Text: r.Reason, Lead: true})
		if r.Status == review.StatusExpired && r.Held != nil {
			s.note(Entry{Label: "It counts as denied, though no person said no."})
		}
	default:
		s.answer(r)
	}
}

func (s *entries) answer(r *review.Review) {
	a := r.StandingAnswer()
	tone := map[review.Outcome]Tone{review.Approved: Good, review.Denied: Bad, review.ChangesRequested: Warning}[a.Outcome]
	if Overtaken(r) {
		tone = ""
	}
	switch i := slices.Index(r.Labels(), a.Choice); {
	case r.Released():
		s.released(r, tone)
	case r.HostReported():
		s.answeredAtHost(r, tone)
	case r.Kind == review.KindQuestion && i >= 0:
		s.note(Entry{Tone: tone, Name: a.By, Label: "answered", Text: a.Choice, At: r.ClosedAt})
		s.text(Entry{Form: Note, Label: "Its consequence:", Text: r.Choices[i].Note, Aside: true})
	case a.By == "":
		s.note(Entry{Tone: tone, Label: ending(r), At: r.ClosedAt})
	default:
		s.note(Entry{Tone: tone, Label: ending(r) + " by", Text: a.By, At: r.ClosedAt})
	}
	s.values(r)
	s.text(Entry{Form: Prose, Label: "Comment", Text: a.Comment, Lead: true})
}

// answeredAtHost names nobody: we know only what the host said, and not who sat at that terminal.
func (s *entries) answeredAtHost(r *review.Review, tone Tone) {
	answer, caveat := Entry{Tone: tone, Label: ending(r), At: r.ClosedAt}, "Its host reported this. It is no vote."
	switch r.Kind {
	case review.KindQuestion:
		answer.Label, answer.Text = answer.Label+":", r.Answer.Choice
	case review.KindAction:
		caveat = "Its host reported this. It is no vote, and gives no permit or grant."
	default:
	}
	s.note(answer)
	s.note(Entry{Label: caveat})
}

// Deciders names the people whose votes put a review in its state, leaving out void ones.
func Deciders(r *review.Review) string {
	switch {
	case r.Answer == nil || r.Answer.Automatic || r.HostReported() || r.Released() || Overtaken(r):
		return ""
	case r.Outcome() == review.Approved:
		return strings.Join(r.Approvers(), ", ")
	}
	return r.Answer.By
}

func aftermath(s *entries, r *review.Review) {
	if !r.Open() {
		s.paused(r)
	}
	if r.Held != nil {
		s.permit(r)
		s.granted(r)
	}
	for _, d := range r.Deliveries {
		if d.Error != "" && !d.Delivered() {
			s.note(Entry{Tone: Warning, Label: "Not delivered to " + strings.ToUpper(d.Route.Surface[:1]) + d.Route.Surface[1:] + ".", Text: d.Error, Aside: true})
		}
	}
}

func (s *entries) permit(r *review.Review) {
	switch h := r.Held; {
	case r.RanUnapproved():
		s.note(Entry{Tone: Bad, Label: "It ran without approval, as the agent's host reported.", At: h.RanUnapprovedAt})
	case r.ApprovalLapsed():
		s.note(Entry{Label: "The agent did not come back for this approval in time, so it lapsed.", Aside: true})
	case h.Void != "":
		s.note(Entry{Tone: Warning, Label: "The approval is void.", Text: h.Void})
	case !h.HostRefusedAt.IsZero():
		s.note(Entry{Tone: Warning, Label: "The agent's host reported that it refused to run this, though it was approved.", At: h.HostRefusedAt})
	case r.HostReported():
	case r.Released() && !h.CollectedAt.IsZero():
		s.note(Entry{Label: "The agent used the grant", At: h.CollectedAt, Aside: true})
	case !r.LapsesAt.IsZero() && r.Paused != nil:
		s.note(Entry{Label: "The approval lapses", At: r.LapsesAt})
	case !r.LapsesAt.IsZero():
		s.note(Entry{Label: "The agent can run it once. If it does not, the approval lapses", At: r.LapsesAt, Aside: true})
	case !h.CollectedAt.IsZero() && r.Outcome() == review.Approved:
		s.note(Entry{Label: "The agent used this approval", At: h.CollectedAt, Aside: true})
	case !h.CollectedAt.IsZero():
		s.note(Entry{Label: "The agent got the answer", At: h.CollectedAt, Aside: true})
	}
}
