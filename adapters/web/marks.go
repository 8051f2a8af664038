package web

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/sheet"
)

// mark is a state as a label, an icon and a colour. The label says it all without the others.
type mark struct{ Label, Icon, Tone string }

// The tones, which are CSS classes.
const (
	toneNeutral = "neutral"
	toneAccent  = "accent"
	toneGood    = "good"
	toneBad     = "bad"
	toneWarn    = "warn"
)

func kindMark(r *review.Review) mark {
	switch r.Kind {
	case review.KindAction:
		return actionMark(r.Held.Action.Kind)
	case review.KindPlan:
		return mark{"Plan", "plan", toneAccent}
	case review.KindClarification:
		return mark{"Clarification", "comment", toneAccent}
	case review.KindAdminChange:
		return mark{"Admin change", "shield", toneNeutral}
	default:
		return mark{"Question", "question", toneAccent}
	}
}

func actionMark(kind action.Kind) mark {
	switch kind {
	case action.Shell:
		return mark{"Command", "shell", toneWarn}
	case action.HTTP:
		return mark{"HTTP request", "http", toneWarn}
	case action.Edit:
		return mark{"Edit", "edit", toneWarn}
	default:
		return mark{"Tool call", "tool", toneWarn}
	}
}

// stateView is how a review stands, and who decided it.
type stateView struct {
	mark
	By string
}

func stateMark(r *review.Review) stateView {
	m := stateView{mark: outcomeMark(r.Outcome()), By: sheet.Deciders(r)}
	switch m.Label = sheet.State(r); {
	case r.RanUnapproved():
		m.Icon, m.Tone = "alert", toneBad
	case sheet.Overtaken(r):
		m.Icon, m.Tone = "alert", toneWarn
	case r.Open():
		m.Icon = "clock"
	case r.Status == review.StatusExpired:
		m.Icon, m.Tone = "clock", toneNeutral
	case r.Answer == nil:
		m.Tone = toneNeutral
	case r.Answer.Automatic:
		m.Icon = "spark"
	case r.Released():
		m.Icon = "key"
	case r.HostReported():
		m.Icon = "shell"
	case r.Outcome() == "":
		m.Icon = "comment"
	}
	return m
}

func outcomeMark(outcome review.Outcome) mark {
	switch outcome {
	case review.Approved:
		return mark{"Approved", "check", toneGood}
	case review.Denied:
		return mark{"Denied", "cross", toneBad}
	case review.ChangesRequested:
		return mark{"Sent back", "return", toneWarn}
	default:
		return mark{"Answered", "dot", toneAccent}
	}
}

func artifactMark(state review.ArtifactState) mark {
	switch state {
	case review.ArtifactUnderReview:
		return mark{"Under review", "clock", toneAccent}
	case review.ArtifactApproved:
		return mark{"Approved", "check", toneGood}
	case review.ArtifactDenied:
		return mark{"Denied", "cross", toneBad}
	case review.ArtifactChangesRequested:
		return mark{"Changes requested", "return", toneWarn}
	default:
		return mark{"Not reviewed", "dot", toneNeutral}
	}
}

func levelMark(level review.Level) mark {
	switch level {
	case review.LevelSuccess:
		return mark{"Success", "check", toneGood}
	case review.LevelWarning:
		return mark{"Warning", "alert", toneWarn}
	case review.LevelError:
		return mark{"Error", "alert", toneBad}
	default:
		return mark{"Info", "bell", toneNeutral}
	}
}
