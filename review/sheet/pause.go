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
