package sheet

import "github.com/countersign-bot/countersign/review"

// paused says who paused the agent, and what that means for an answer.
func (s *entries) paused(r *review.Review) {
	if stopped := r.Open() || r.Withheld() || r.Spendable() && !r.Lapsed; r.Paused == nil || !stopped {
		return
	}
	var label string
	switch {
	case r.Withheld():
		label = "The agent is paused, and gets this answer once it is resumed."
	case r.Held == nil:
		label = "The agent is paused. A refusal reaches it now, and any other answer once it is resumed."
	case r.Open():
		label = "The agent is paused, so approving runs nothing now."
	default:
		label = "The agent is paused, so this has not run. It can once the agent is resumed, unless the approval lapses first."
	}
	s.note(Entry{Tone: Warning, Label: label, Text: r.Paused.String()})
}

// despitePause keeps the note of an approval true while the agent is paused. A question's notes are the agent's own.
func despitePause(r *review.Review, choice review.Choice) review.Choice {
	switch {
	case r.Paused == nil || !r.Open() || choice.Outcome != review.Approved:
	case r.Kind == review.KindAction:
		choice.Note = "It can run once, exactly as shown, if the agent is resumed before the approval lapses."
	case r.Kind == review.KindPlan:
		choice.Note = "The agent can start on it once it is resumed."
	}
	return choice
}
