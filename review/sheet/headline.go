package sheet

import (
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/visible"
)

// TestMark stands on every rule test.
const TestMark = "TEST · nothing will run"

// Headline says who wants what. Who is a name, and is empty for a rule test.
type Headline struct {
	Who, Deed string
	// Title is what a rule calls the action, and follows the Deed. Its values come from the agent.
	Title []policy.TitlePart
}

// String is one line, with misleading characters escaped.
func (h Headline) String() string {
	text := strings.TrimSpace(h.Who + " " + h.Deed)
	if len(h.Title) > 0 {
		text += ": " + titleText(h.Title)
	}
	return text
}

// titleText puts a value of several words between quotes, so that it can't pass for the rule's own.
func titleText(title []policy.TitlePart) string {
	var text strings.Builder
	for _, piece := range title {
		if piece.Value {
			piece.Text = visible.Code(piece.Text)
		}
		if piece.Value && strings.Contains(piece.Text, " ") {
			piece.Text = "“" + WithoutQuotes(piece.Text) + "”"
		}
		text.WriteString(piece.Text)
	}
	return visible.Line(text.String())
}

// WithoutQuotes is a text that can't close the double quotes around it.
func WithoutQuotes(text string) string {
	return strings.NewReplacer("“", "'", "”", "'", `"`, "'").Replace(text)
}

// HeadlineOf is a sheet's headline, for lists that show no more of it.
func HeadlineOf(r *review.Review) Headline {
	if r.Held != nil && r.Held.Test() {
		return Headline{Deed: TestMark, Title: r.Held.Title}
	}
	who, now, then := r.Agent, "asks", "asked"
	var title []policy.TitlePart
	switch {
	case r.Kind == review.KindClarification:
		now, then = "asks for a clarification", "asked for a clarification"
	case r.Kind == review.KindPlan && r.Revises != "":
		now, then = "proposes a revised plan", "proposed a revised plan"
	case r.Kind == review.KindPlan:
		now, then = "proposes a plan", "proposed a plan"
	case r.AsksToJoin():
		who, now, then = r.Starter.Name, "asks to join", "asked to join"
	case r.Kind == review.KindAdminChange:
		who, now, then = r.Starter.Name, "proposes an admin change", "proposed an admin change"
	case r.Held != nil && len(r.Held.Title) > 0:
		title = r.Held.Title
	case r.Held != nil:
		now, then = "wants to "+deed(r.Held.Action.Kind), "asked to "+deed(r.Held.Action.Kind)
	}
	if !r.Open() {
		now = then
	}
	// The agent did not ask for the values that a person put in.
	if r.Edited() {
		now += " (edited)"
	}
	return Headline{Who: who, Deed: now, Title: title}
}

func deed(kind action.Kind) string {
	switch kind {
	case action.Shell:
		return "run a command"
	case action.HTTP:
		return "send a request"
	case action.Edit:
		return "make an edit"
	default:
		return "use a tool"
	}
}

// State says in a word or two how a review stands.
func State(r *review.Review) string {
	switch {
	case !Overtaken(r):
		return ending(r)
	case r.RanUnapproved():
		return "Ran without approval"
	case r.Held.VoidByLapse:
		return "Approval lapsed"
	case r.Held.Void == "":
		return "Refused by the host"
	}
	return "Approval void"
}

// Overtaken reports whether a review's state is no longer its outcome, but what has happened since.
func Overtaken(r *review.Review) bool {
	return r.RanUnapproved() || r.Held != nil && (r.Held.Void != "" || !r.Held.HostRefusedAt.IsZero())
}

// ending says what became of the review itself.
func ending(r *review.Review) string {
	switch {
	case r.Open():
		return "Waiting"
	case r.Status == review.StatusWithdrawn:
		return "Withdrawn"
	case r.Status == review.StatusExpired:
		return "Expired"
	case r.Answer == nil:
		return "Superseded"
	case r.Answer.Automatic:
		return "Approved automatically"
	case r.Released():
		return "Covered by a grant"
	case r.HostReported():
		return verdict(r) + " at the agent's terminal"
	}
	return verdict(r)
}

// verdict is an answer in a word or two.
func verdict(r *review.Review) string {
	switch {
	case r.Kind == review.KindQuestion || r.Kind == review.KindClarification:
		return "Answered"
	case r.Outcome() == review.Approved:
		return "Approved"
	case r.Outcome() == review.ChangesRequested:
		return "Sent back"
	case r.Kind == review.KindPlan:
		return "Rejected"
	}
	return "Denied"
}

// ChoiceTitle is a choice as people see it: our words for a fixed one, and a question's own label.
func ChoiceTitle(r *review.Review, label string) string {
	if r.Kind == review.KindQuestion {
		return label
	}
	switch label {
	case review.ChoiceApprove:
		return "Approve"
	case review.ChoiceDeny:
		return "Deny"
	case review.ChoiceReject:
		return "Reject"
	case review.ChoiceFeedback:
		return "Submit feedback"
	}
	return label
}
