package pause

import (
	"cmp"
	"strings"

	"github.com/countersign-bot/countersign/review/plural"
)

// maxNamed bounds the pauses that one reply spells out.
const maxNamed = 5

// Whom names an agent, or all of them.
func Whom(agent string) string { return cmp.Or(agent, "all agents") }

// Headline says who paused whom, as in "ana paused support".
func (p Pause) Headline() string {
	if p.Rank == Owner {
		return p.By + " paused " + p.Agent + ", as its owner"
	}
	return p.By + " paused " + Whom(p.Agent)
}

// String is the headline with the reason, as a sentence. It holds text from people.
func (p Pause) String() string {
	if p.Reason == "" {
		return p.Headline() + "."
	}
	return p.Headline() + ": “" + p.Reason + "”."
}

// Denial is what a paused agent is told. A model that took it for a passing failure would try again and again.
func (p Pause) Denial() string {
	return "This agent is paused. " + p.String() + " Nothing is allowed until a person resumes it. " +
		"Stop now, and tell the user: don't retry, and don't try another way."
}

// String tells whoever paused or resumed what came of it, and what still holds.
func (c Change) String() string {
	whom := Whom(c.Agent)
	switch {
	case c.Repeated:
		return "Already paused. " + c.Set.String()
	case c.Set != nil && c.Set.Reason != "":
		return "Paused " + whom + ", with the reason “" + c.Set.Reason + "”. Nothing is allowed until someone resumes."
	case c.Set != nil:
		return "Paused " + whom + ". Nothing is allowed until someone resumes."
	}
	var done string
	switch {
	case c.Lifted == nil && c.Agent == "":
		done = "No pause of all agents held."
	case c.Lifted == nil && len(c.Holding) == 0:
		done = whom + " was not paused."
	case c.Lifted == nil:
		done = whom + " has no pause of its own to lift."
	case c.Agent == "" && len(c.Holding) > 0:
		done = "Lifted the pause of all agents."
	case len(c.Holding) > 0:
		done = "Lifted a pause of " + whom + ", but it stays paused."
	default:
		done = "Resumed " + whom + "."
	}
	return strings.TrimSpace(done + " " + c.Holding.StillHolding())
}

// StillHolding spells out the pauses that are left. It is empty if there are none.
func (l List) StillHolding() string {
	if len(l) == 0 {
		return ""
	}
	text := "Still in force:"
	for _, p := range l[:min(len(l), maxNamed)] {
		text += " " + p.String()
	}
	if len(l) > maxNamed {
		text += " And " + plural.Count(len(l)-maxNamed, "more pause") + "."
	}
	return text
}
