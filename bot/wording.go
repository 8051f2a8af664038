package bot

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
)

// TestMark stands on every rule test.
const TestMark = "TEST · nothing will run"

// State says in a word or two how a review stands.
func State(r *review.Review) string {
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

// ChoiceLabel is a choice as people see it: our words for a fixed one, and a question's own label.
func ChoiceLabel(r *review.Review, choice review.Choice) string {
	if r.Kind == review.KindQuestion {
		return choice.Label
	}
	switch choice.Label {
	case review.ChoiceApprove:
		return "Approve"
	case review.ChoiceDeny:
		return "Deny"
	case review.ChoiceReject:
		return "Reject"
	case review.ChoiceFeedback:
		return "Submit feedback"
	}
	return choice.Label
}

func toneOf(r *review.Review) Tone {
	switch {
	case r.Open():
		return Waiting
	case r.Held != nil && r.Held.Void != "", r.Outcome() == review.ChangesRequested:
		return Warning
	case r.Outcome() == review.Approved:
		return Good
	case r.Outcome() == review.Denied:
		return Bad
	}
	return Neutral
}

// headline says who wants what.
func headline(r *review.Review) Line {
	if r.Held != nil && r.Held.Test() {
		return line(words(TestMark))
	}
	who, now, then := r.Agent, "asks", "asked"
	switch {
	case r.Kind == review.KindClarification:
		now, then = "asks for a clarification", "asked for a clarification"
	case r.Kind == review.KindPlan && r.Revises != "":
		now, then = "proposes a revised plan", "proposed a revised plan"
	case r.Kind == review.KindPlan:
		now, then = "proposes a plan", "proposed a plan"
	case r.Kind == review.KindAdminChange:
		who, now, then = r.Starter.Name, "proposes an admin change", "proposed an admin change"
	case r.Held != nil:
		now, then = "wants to "+deed(r.Held.Action.Kind), "asked to "+deed(r.Held.Action.Kind)
	}
	if !r.Open() {
		now = then
	}
	return line(name(who), words(" %s", now))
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

func titleOf(r *review.Review) Line {
	if r.Open() {
		return headline(r)
	}
	return dotted(line(words("%s", State(r))), headline(r))
}
