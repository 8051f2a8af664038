package card

import (
	"cmp"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/plural"
)

const (
	// WaitingShown is how many waiting reviews a head or a gathering offers to open.
	WaitingShown  = 3
	maxThreadName = 100
	maxIntent     = 200
)

// Head is the message at the top of a session's thread. It mentions nobody, since the cards inside do.
func Head(t review.Thread) Card {
	whose := line(words("Session of "), name(t.Agent))
	if t.Owner != "" {
		whose = append(whose, words(", for "), name(t.Owner))
	}
	head := Card{Summary: ThreadName(t), Title: dotted(whose, line(words("%s", threadState(t)))), Items: waitingItems(t.Waiting, false)}

	var about body
	if intent := clip.Runes(strings.Join(strings.Fields(t.Session.Intent), " "), maxIntent); t.Session.IntentVouched {
		about.text(Quote, whole, intent, words("It was asked"))
	} else {
		about.text(Quote, whole, intent, words("Its task, by its own account"))
	}
	about.add(smallPrint(dotted(line(literal(t.Session.Device, maxName)), line(literal(t.Session.Workspace, 2*maxName)), line(literal(t.Session.ID, maxName)))...))
	head.Blocks, _ = about.preview()

	session := Control{ID: t.SubjectID, Version: 1}
	if t.Waiting.Count > 0 {
		head.Tone, head.Buttons = Waiting, []Button{session.as(VerbSessionQueue, 0).button(labelList)}
	}
	if t.Running && t.SubjectID != "" {
		head.Buttons = append(head.Buttons, session.as(VerbMessage, 0).button(labelMessage))
	}
	if t.Waiting.Count <= 1 {
		head.Buttons, head.Menu = nil, head.Buttons // A head with little to do takes little room.
	}
	return head
}

// ThreadName names a session's thread after its agent and what it is for.
func ThreadName(t review.Thread) string {
	return clip.Runes(summary(t.Agent+": "+cmp.Or(strings.TrimSpace(t.Session.Intent), "session "+t.Session.ID)), maxThreadName)
}

func threadState(t review.Thread) string {
	waiting := plural.Phrase(t.Waiting.Count, "ask waits", "asks wait")
	switch {
	case t.Ended && t.Waiting.Count > 0:
		return "ended, and " + waiting
	case t.Ended:
		return "ended"
	case t.Waiting.Count == 0:
		return "nothing waits"
	case len(t.Waiting.Oldest) > 0 && t.Waiting.Oldest[0].Paused != nil:
		return "paused, and " + waiting
	}
	return waiting
}
